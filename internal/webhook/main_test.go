package webhook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

// Both suit every scheme.
var (
	secret    = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the first key of these tests...."))
	newSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the second key of these tests..."))
)

var allSchemes = []webhook.Scheme{webhook.Standard, webhook.GitHub, webhook.GitLab, webhook.Port}

func settings(t testing.TB, databaseURL string, rancher *sandbox.Rancher) app.Settings {
	settings := apptest.Settings(t, databaseURL, rancher)
	settings.WebhookAllowedNetworks = "127.0.0.1/32"
	return settings
}

// start gives a server on SQLite without a Rancher, so that the test causes every event.
func start(t *testing.T) *apptest.Server {
	t.Parallel()
	return apptest.Start(t, settings(t, "", nil))
}

func startWithRancher(t *testing.T) (*apptest.Server, *sandbox.Rancher) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	return apptest.Start(t, settings(t, "", rancher)), rancher
}

func onBothDatabases(t *testing.T, test func(*testing.T, *apptest.Server)) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) { test(t, apptest.Start(t, settings(t, databaseURL, nil))) })
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lacks(t testing.TB, what, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Fatalf("%s shows %q: %.2000s", what, secret, text)
		}
	}
}

// with gives a copy of an object with pairs of key and value put over it.
func with(base object, pairs ...any) object {
	changed := object{}
	for key, value := range base {
		changed[key] = value
	}
	for i := 0; i < len(pairs); i += 2 {
		changed[pairs[i].(string)] = pairs[i+1]
	}
	return changed
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

var ec2Block = object{"ami": "ami-1", "region": "eu-west-1", "zone": "b", "vpcId": "vpc-1", "subnetId": "subnet-1", "securityGroups": []string{"nodes"}}

// ec2 gives a valid request, with pairs of label and value.
func ec2(generateName string, labels ...any) object {
	return object{"generateName": generateName, "labels": with(nil, labels...), "amazonec2Config": ec2Block}
}

func store(c apptest.Client, request object) *wire.MachineConfig {
	c.T.Helper()
	return c.Do("POST", "/machine-configs", request).Want(201).Config()
}

// storeMany makes configs in one apply.
func storeMany(c apptest.Client, count int, query string, request object) []*wire.MachineConfig {
	c.T.Helper()
	requests := make([]object, count)
	for i := range requests {
		requests[i] = with(request, "generateName", request["generateName"].(string)+strconv.Itoa(i))
	}
	return c.Do("POST", "/apply"+query, requests).Want(200).Configs()
}

func configs(c apptest.Client, query string) []*wire.MachineConfig {
	c.T.Helper()
	return c.Do("GET", "/machine-configs?limit=1000&"+query, nil).Want(200).Configs()
}

func grants(role wire.Role) []wire.Grant {
	return []wire.Grant{{Role: role, FleetNamespace: wire.DefaultNamespace}}
}

func receiver(scheme webhook.Scheme, action webhook.Action, pairs ...any) object {
	return with(object{"scheme": scheme, "secret": secret, "grants": grants(wire.RoleEditor), "action": action}, pairs...)
}

// The signatures of these tests are made from each sender's description, not by the code under test.
func digest(key []byte, text string) []byte {
	sum := hmac.New(sha256.New, key)
	sum.Write([]byte(text))
	return sum.Sum(nil)
}

func standardSignature(secret, id, timestamp, body string) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	return "v1," + base64.StdEncoding.EncodeToString(digest(key, id+"."+timestamp+"."+body))
}

// signed gives a sender's headers, as pairs of name and value.
func signed(scheme webhook.Scheme, secret, id string, at time.Time, body string) []string {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	switch scheme {
	case webhook.GitHub:
		return []string{"X-GitHub-Delivery", id, "X-Hub-Signature-256", "sha256=" + hex.EncodeToString(digest([]byte(secret), body))}
	case webhook.GitLab:
		return []string{"Idempotency-Key", id, "X-Gitlab-Token", secret}
	case webhook.Port:
		return []string{"x-port-timestamp", timestamp, "x-port-signature", "v1," + base64.StdEncoding.EncodeToString(digest([]byte(secret), timestamp+"."+body))}
	default:
		return []string{"webhook-id", id, "webhook-timestamp", timestamp, "webhook-signature", standardSignature(secret, id, timestamp, body)}
	}
}

// outside sends a request to a path that is not under /api/v1, without a token.
func outside(c apptest.Client, method, path, body string, headers ...string) *apptest.Reply {
	c.T.Helper()
	// The client adds /api/v1, which as a fragment is not sent.
	c.URL += path + "#"
	return c.As("").Do(method, "", body, headers...)
}

// hook is a receiver and its sender.
type hook struct {
	apptest.Client
	name   string
	scheme webhook.Scheme
}

func newHook(c apptest.Client, name string, receiver object) hook {
	c.T.Helper()
	c.Do("PUT", "/receivers/"+name, receiver).Want(200)
	return hook{c, name, receiver["scheme"].(webhook.Scheme)}
}

func (h hook) post(body string, headers ...string) *apptest.Reply {
	h.T.Helper()
	return outside(h.Client, "POST", "/hooks/"+h.name, body, headers...)
}

// call sends a new delivery. The body is text, or a value to send as JSON.
func (h hook) call(body any, headers ...string) *apptest.Reply {
	h.T.Helper()
	text, isText := body.(string)
	if !isText {
		text = encode(body)
	}
	return h.post(text, append(signed(h.scheme, secret, core.NewID(), time.Now(), text), headers...)...)
}

func answer(reply *apptest.Reply, status int) webhook.Answer {
	return apptest.Decode[webhook.Answer](reply.Want(status))
}

// arrival is one request to an endpoint.
type arrival struct {
	at     time.Time
	url    string
	header http.Header
	body   string
	status int

	Type      wire.EventType
	Timestamp time.Time
	Data      wire.Event
	Truncated bool
}

func (a arrival) signedWith(secret string) bool {
	want := standardSignature(secret, a.header.Get("webhook-id"), a.header.Get("webhook-timestamp"), a.body)
	return slices.Contains(strings.Split(a.header.Get("webhook-signature"), " "), want)
}

// hang as an endpoint's status makes it keep each request until the caller gives up.
const hang = -1

// endpoint is a subscriber.
type endpoint struct {
	t   testing.TB
	url string

	mu       sync.Mutex
	status   int
	headers  []string
	arrivals []arrival
}

func newEndpoint(t testing.TB, status int) *endpoint {
	e := &endpoint{t: t, status: status}
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	e.mu.Lock()
	got := arrival{at: time.Now(), url: r.URL.String(), header: r.Header, body: string(body), status: e.status}
	_ = json.Unmarshal(body, &got)
	e.arrivals = append(e.arrivals, got)
	for i := 0; i < len(e.headers); i += 2 {
		w.Header().Set(e.headers[i], e.headers[i+1])
	}
	e.mu.Unlock()
	if got.status != hang {
		w.WriteHeader(got.status)
		return
	}
	select {
	case <-r.Context().Done():
	case <-e.t.Context().Done():
	}
}

func (e *endpoint) answer(status int, headers ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status, e.headers = status, headers
}

func (e *endpoint) seen() []arrival {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.arrivals)
}

func (e *endpoint) await(count int) []arrival {
	e.t.Helper()
	testenv.Eventually(e.t, strconv.Itoa(count)+" requests to the endpoint", func() bool { return len(e.seen()) >= count })
	return e.seen()
}

func subscribe(c apptest.Client, name, url string, pairs ...any) {
	c.T.Helper()
	c.Do("PUT", "/subscriptions/"+name, with(object{"url": url, "secret": secret}, pairs...)).Want(200)
}

func deliveries(c apptest.Client, name, query string) wire.List[webhook.Delivery] {
	c.T.Helper()
	return apptest.Decode[wire.List[webhook.Delivery]](c.Do("GET", "/subscriptions/"+name+"/deliveries"+query, nil).Want(200))
}

// awaitDelivery waits until the newest delivery has been attempted and is in the state.
func awaitDelivery(c apptest.Client, name, state string) (newest webhook.Delivery) {
	c.T.Helper()
	testenv.Eventually(c.T, "a delivery to "+name+" to be "+state, func() bool {
		if items := deliveries(c, name, "").Items; len(items) > 0 {
			newest = items[0]
		}
		return string(newest.State) == state && (newest.Attempts > 0 || newest.LastError != "")
	})
	return newest
}
