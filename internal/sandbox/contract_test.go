package sandbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = sandbox.Object

const (
	kind       = "ExamplecloudConfig"
	apiVersion = "rke-machine-config.cattle.io/v1"
	local      = "/k8s/clusters/local"
	allConfigs = local + "/apis/" + apiVersion + "/examplecloudconfigs"
	configs    = local + "/apis/" + apiVersion + "/namespaces/team-a/examplecloudconfigs"
)

// contract runs a case on both engines, so that the one in memory cannot drift from the real one.
// The cases run one at a time, and so share one kube-apiserver.
func contract(t *testing.T, run func(t *testing.T, c client)) {
	t.Run("memory", func(t *testing.T) { run(t, client{t, sandboxtest.Memory(t)}) })
	t.Run("real", func(t *testing.T) { run(t, client{t, sandboxtest.Real(t)}) })
}

// client speaks plain HTTP to the front.
type client struct {
	t *testing.T
	*sandbox.Rancher
}

type reply struct {
	code   int
	header http.Header
	text   string
	object object
}

func (c client) request(ctx context.Context, method, uri string, body object) *http.Request {
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body)
	}
	request, _ := http.NewRequestWithContext(ctx, method, c.URL+uri, bytes.NewReader(payload))
	request.Header.Set("Authorization", "Bearer "+c.Token())
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return request
}

func send(request *http.Request) (reply, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	got := reply{code: response.StatusCode, header: response.Header, text: string(data)}
	_ = json.Unmarshal(data, &got.object)
	return got, err
}

// expect sends a request, and stops the test unless the reply has this code and holds these texts.
func (c client) expect(code int, method, uri string, body object, texts ...string) reply {
	c.t.Helper()
	got := must(send(c.request(c.t.Context(), method, uri, body)))(c.t)
	if got.code != code {
		c.t.Fatalf("%s %s: got %d, want %d: %.600s", method, uri, got.code, code, got.text)
	}
	for _, text := range texts {
		if !strings.Contains(got.text, text) && !strings.Contains(at(got.object, "message"), text) {
			c.t.Errorf("%s %s: no %q in %.900s", method, uri, text, got.text)
		}
	}
	return got
}

// seed makes a config past the front, so that Rancher's own later write does not race the case.
func (c client) seed(name string, content object) object {
	c.t.Helper()
	return must(c.Create(kind, "team-a", name, content))(c.t)
}

func (c client) read(name string) object {
	c.t.Helper()
	return c.expect(200, "GET", configs+"/"+name, nil).object
}

func (c client) version() string {
	c.t.Helper()
	return at(c.expect(200, "GET", configs, nil).object, "metadata", "resourceVersion")
}

func config(metadata, fields object) object {
	config := object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
	for name, value := range fields {
		config[name] = value
	}
	return config
}

func named(name string) object { return object{"name": name} }

// at gives a string as it is, a missing value as "absent", and anything else as JSON.
func at(o object, path ...string) string {
	value, found, _ := unstructured.NestedFieldNoCopy(o, path...)
	if text, ok := value.(string); ok {
		return text
	} else if !found {
		return "absent"
	}
	data, _ := json.Marshal(value)
	return string(data)
}

func fieldsOf(config object) string {
	fields := object{}
	for name, value := range config {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			fields[name] = value
		}
	}
	return at(fields)
}

func namesOf(list object) (names string) {
	for _, item := range list["items"].([]any) {
		names += at(item.(object), "metadata", "name") + " "
	}
	return strings.TrimSpace(names)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

type stream struct {
	t      *testing.T
	events chan object
}

func (c client) watch(query string) stream {
	c.t.Helper()
	return c.watchOf(configs, query)
}

func (c client) watchOf(collection, query string) stream {
	c.t.Helper()
	response, err := http.DefaultClient.Do(c.request(c.t.Context(), "GET", collection+"?watch=true&"+query, nil)) //nolint:bodyclose // by the reader below
	ok(c.t, err)
	equal(c.t, "status of the watch", response.StatusCode, 200)
	s := stream{c.t, make(chan object, 100)}
	go func() {
		defer close(s.events)
		defer response.Body.Close()
		for decoder := json.NewDecoder(response.Body); ; {
			var event object
			if decoder.Decode(&event) != nil {
				return
			}
			s.events <- event
		}
	}()
	return s
}

// expect takes events as "ADDED name", "ERROR 410", "BOOKMARK" or "end", and gives the last one's object.
func (s stream) expect(wants ...string) (last object) {
	s.t.Helper()
	for _, want := range wants {
		select {
		case event := <-s.events:
			last, _ = event["object"].(object)
			got := at(event, "type")
			switch got {
			case "absent":
				got = "end"
			case "ERROR":
				got += " " + at(last, "code")
			case "ADDED", "MODIFIED", "DELETED":
				got += " " + at(last, "metadata", "name")
			}
			if got != want {
				s.t.Fatalf("got event %q, want %q: %s", got, want, at(last))
			}
		case <-time.After(2 * time.Minute):
			s.t.Fatalf("got no event, want %q", want)
		}
	}
	return last
}
