package demo_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/cmd/server/internal/demo"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// visit is a running demo, with the addresses that it has printed.
type visit struct {
	apptest.Client
	t       *testing.T
	printed string
	stage   string
}

func start(t *testing.T, change func(*demo.Settings)) visit {
	t.Helper()
	t.Parallel()
	settings := demo.Settings{Listen: "127.0.0.1:0", AccessSettings: app.DefaultSettings().AccessSettings}
	change(&settings)
	ctx, stop := context.WithCancel(context.Background())
	var out apptest.Log
	ended := make(chan error, 1)
	go func() { ended <- demo.Run(ctx, settings, &out, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	testenv.Eventually(t, "the welcome", func() bool { return strings.Contains(out.String(), "Ctrl-C") || len(ended) > 0 })
	v := visit{t: t, printed: out.String()}
	v.Client = apptest.Client{T: t, URL: v.find(v.printed, `Address +(\S+)`), Token: v.find(v.printed, `Token +(\S+)`)}
	v.stage = v.find(v.printed, `(http://127\.0\.0\.1:\d+/rancher-\S+)`)
	return v
}

func byDefault(*demo.Settings) {}

func (v visit) find(text, pattern string) string {
	v.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		v.t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[1]
}

// open gets a page of the stage or, given a form, posts it and follows the redirect.
func (v visit) open(status int, path string, form url.Values, headers ...string) string {
	v.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(v.t.Context(), method, v.stage+path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		v.t.Fatalf("%s %s: got %d, want %d: %.2000s", method, path, response.StatusCode, status, page)
	}
	return string(page)
}

func (v visit) awaitPools(pattern string) {
	v.t.Helper()
	wanted := regexp.MustCompile("(?s)" + pattern)
	testenv.Eventually(v.t, "the pools to show "+pattern, func() bool { return wanted.MatchString(v.open(200, "pools", nil)) })
}

func (v visit) configs(query string) []*wire.MachineConfig {
	return v.Do("GET", "/machine-configs?"+query, nil).Want(200).Configs()
}

func (v visit) run(pattern string) string {
	v.t.Helper()
	reply, err := exec.Command("sh", "-c", v.find(v.printed, pattern)+" --noproxy '*'").Output()
	if err != nil {
		v.t.Fatal(err)
	}
	return string(reply)
}

func TestTheDemoShowsItsFleetAndItsCurlLinesWork(t *testing.T) {
	testenv.Require(t, "sh", "curl")
	v := start(t, byDefault)
	for query, want := range map[string]int{
		"": 28, "state=Ready": 27, "state=Drifted": 1, "labelSelector=image=ubuntu": 11, "labelSelector=image=ubuntu,env=staging,pool=workers": 3,
	} {
		if got := len(v.configs(query)); got != want {
			t.Errorf("%d configs match %q, want %d", got, query, want)
		}
	}
	if unmanaged := apptest.Decode[wire.UnmanagedList](v.Do("GET", "/unmanaged", nil)).Items; len(unmanaged) != 1 || len(unmanaged[0].UsedBy) != 1 {
		t.Errorf("unmanaged: %+v, want one in use", unmanaged)
	}
	v.find(v.open(200, "pools", nil), "(All 24 pools are at rest)")
	v.find(v.run(`(curl -H .*)`), `("state":"Ready")`)

	v.run(`(curl -X PATCH .*)`)
	v.awaitPools(`ledger-staging / workers.*class="state bad">[1-9]`)
	v.open(200, "image", url.Values{"imageField": {"ami"}, "image": {v.find(v.printed, `"ami": "(.*?)"`)}, "outcome": {""}})
	v.awaitPools(">current<")
}

func TestTheWaitingProposalsPassTheirCanaryOrAreUndone(t *testing.T) {
	v := start(t, byDefault)
	proposals := apptest.Decode[wire.List[wire.StagedChange]](v.Do("GET", "/changes?state=Proposed", nil).Want(200)).Items
	if len(proposals) != 2 {
		t.Fatalf("the proposals are %+v, want two", proposals)
	}
	for _, proposal := range proposals {
		v.Do("POST", "/changes/"+proposal.ID+"/approve", nil).Want(200)
	}
	for _, proposal := range proposals {
		want := map[string]wire.StepState{"Ubuntu 24.04.3": wire.StepSucceeded, "Debian nightly": wire.StepUndone}[proposal.Title]
		testenv.Eventually(t, "the first step of "+proposal.Title+" to be "+string(want), func() bool {
			return apptest.Decode[wire.List[wire.Step]](v.Do("GET", "/changes/"+proposal.ID+"/steps", nil).Want(200)).Items[0].State == want
		})
	}
}

func TestTheStageMakesDriftAHangAndAnOutage(t *testing.T) {
	v := start(t, byDefault)
	const image = "ami-0aaaaaaaaaaaaaaaa"
	config := v.configs("labelSelector=team=search,env=staging,pool=workers")[0]
	v.open(200, "image", url.Values{"imageField": {"ami"}, "image": {image}, "outcome": {"hang"}})
	v.open(200, "edit", url.Values{"config": {config.Kind + "/" + config.ID}, "field": {"ami"}, "value": {image}})
	v.AwaitState(config, wire.StateDrifted, "")
	v.awaitPools("search-staging / workers.*>hung<")
	v.open(200, "image", url.Values{"imageField": {"ami"}, "image": {image}, "outcome": {""}})
	v.awaitPools(">deleting<")

	v.find(v.open(200, "outage", url.Values{"rancher": {"down"}}), "(Bring it back)")
	waiting := v.Do("POST", "/machine-configs", `{"generateName": "a", "digitaloceanConfig": {"region": "ams3"}}`).Config()
	v.AwaitState(waiting, wire.StatePending, "server error")
	v.open(200, "outage", url.Values{"rancher": {"up"}})
	v.AwaitState(waiting, wire.StateReady, "")
}

func TestTheStageRefusesOtherSitesAndBadInputAndEscapesText(t *testing.T) {
	v := start(t, byDefault)
	v.open(403, "outage", url.Values{"rancher": {"down"}}, "Sec-Fetch-Site", "cross-site")
	v.open(403, "outage", url.Values{"rancher": {"down"}}, "Sec-Fetch-Site", "same-site")
	v.open(403, "outage", url.Values{"rancher": {"down"}}, "Origin", "https://example.com")
	v.find(v.open(200, "", nil), "(Rancher is up)")
	unprefixed := v
	unprefixed.stage = v.find(v.stage, `(http://.*?/)`)
	unprefixed.open(404, "", nil)

	const markup, secret = `"><script>alert(1)</script>`, "planted-secret-0123"
	config := v.Create(`{"generateName": "a", "digitaloceanConfig": {"region": "ams3", "accessToken": "` + secret + `"}}`)
	key := config.Kind + "/" + config.ID
	for _, page := range []string{
		v.open(200, "edit", url.Values{"config": {key}, "field": {"tags"}, "value": {markup}}),
		v.open(200, "image", url.Values{"imageField": {"ami"}, "image": {markup}, "outcome": {"refuse"}}),
		v.open(422, "edit", url.Values{"config": {key}, "field": {"accessToken"}, "value": {markup}}),
		v.open(422, "edit", url.Values{"config": {markup}}),
		v.open(422, "image", url.Values{"imageField": {markup}, "image": {"a"}}),
		v.open(422, "image", url.Values{"imageField": {"ami"}, "image": {"a"}, "outcome": {markup}}),
	} {
		if strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script") || strings.Contains(page, secret) {
			t.Errorf("want the markup as text, and no secret, in:\n%s", page)
		}
	}
}

func TestTheDemoHonoursItsSettingsAndKeepsAGivenTokenToItself(t *testing.T) {
	v := start(t, func(settings *demo.Settings) {
		settings.WebhookAllowedNetworks, settings.AdminToken = "127.0.0.0/8", apptest.AdminToken
	})
	if strings.Contains(v.printed, apptest.AdminToken) {
		t.Errorf("the token is printed:\n%s", v.printed)
	}
	v.Client = v.As(apptest.AdminToken)
	var received apptest.Log
	subscriber := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
	defer subscriber.Close()
	v.Do("PUT", "/subscriptions/local", map[string]any{"url": subscriber.URL, "secret": "whsec_b25seS1mb3ItdGhlLXRlc3RzLW9mLXRoZS1kZW1v"}).Want(200)
	v.Create(`{"generateName": "a", "digitaloceanConfig": {"region": "ams3"}}`)
	testenv.Eventually(t, "a delivery", func() bool { return strings.Contains(received.String(), "machineconfig.created") })
}
