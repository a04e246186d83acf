package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/testenv"
)

const creator = "field.cattle.io/creatorId"

func annotated(annotations object) object {
	return object{"metadata": object{"annotations": annotations}}
}

func TestOnlyTheCurrentTokenGetsIn(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		old := c.Token()
		c.SetToken("token-new:secret")
		for uri, refusal := range map[string]string{configs: `"kind":"Status"`, "/v3": `"status":"401"`} {
			request := c.request(t.Context(), "GET", uri, nil)
			request.SetBasicAuth("token-new", "secret")
			equal(t, "basic auth", must(send(request))(t).code, 200)
			for _, header := range []string{"Bearer " + old, "token-new:secret", ""} {
				request.Header.Set("Authorization", header)
				got := must(send(request))(t)
				equal(t, fmt.Sprintf("%s refuses %q", uri, header), got.code == 401 && strings.Contains(got.text, refusal), true)
			}
		}
	})
}

func TestRancherStampsTheCreatorAndWritesAgain(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		created := c.expect(201, "POST", configs, config(object{"name": "a", "annotations": object{creator: "u-other"}}, nil)).object
		equal(t, "at first", at(created, "metadata", "annotations"), `{"`+creator+`":"u-sandbox"}`)
		c.expect(201, "POST", configs, config(object{"name": "b", "annotations": object{"field.cattle.io/no-creator-rbac": ""}}, nil))
		c.Settle()
		equal(t, "later", at(c.read("a"), "metadata", "annotations", "ownerBindingsCreated"), "true")
		equal(t, "opted out", at(c.read("b"), "metadata", "annotations"), `{"field.cattle.io/no-creator-rbac":""}`)
		c.expect(409, "PUT", configs+"/a", created)

		c.expect(422, "PATCH", configs+"/a", annotated(object{creator: "u-other"}), "creatorId")
		c.expect(200, "PATCH", configs+"/a", annotated(object{creator: "u-sandbox"}))
		c.expect(200, "PATCH", configs+"/a", annotated(object{creator: nil}))
		c.expect(422, "PATCH", configs+"/a", annotated(object{creator: "u-sandbox"}), "creatorId")
	})
}

func TestBodiesAreLimitedToOneMebibyte(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.expect(201, "POST", configs, config(named("a"), object{"apiToken": strings.Repeat("x", 1<<20-200)}))
		c.expect(500, "POST", configs, config(named("b"), object{"apiToken": strings.Repeat("x", 1<<20)}), "http: request body too large")
	})
}

func TestTheJournalHoldsClientsWritesAndNoControls(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("quiet", nil)
		c.expect(201, "POST", configs, config(named("a"), nil))
		c.expect(200, "PATCH", configs+"/a", object{"serverType": "large"})
		c.expect(404, "DELETE", configs+"/b", nil)
		c.read("a")
		var lines []string
		for _, w := range c.Journal() {
			lines = append(lines, fmt.Sprintln(w.Method, w.Kind, w.Namespace, w.Name, w.Status, at(w.Body, "metadata"), fieldsOf(w.Body)))
		}
		equal(t, "journal", strings.Join(lines, ""), `POST ExamplecloudConfig team-a a 201 {"name":"a"} {}
PATCH ExamplecloudConfig team-a a 200 absent {"serverType":"large"}
DELETE ExamplecloudConfig team-a b 404 absent {}
`)
		equal(t, "stats", c.Stats(), sandbox.Stats{Requests: 4, Writes: 3})
	})
}

func TestFaultsRefuseClientsButNotControls(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for fault, want := range map[sandbox.Fault]struct {
			code int
			text string
		}{
			sandbox.Down:         {503, "<html>"},
			sandbox.Unauthorized: {401, "Unauthorized"},
			sandbox.Forbidden:    {403, "Forbidden"},
			sandbox.PageNotFound: {404, "404 page not found"},
			sandbox.ServerError:  {500, "failure"},
			sandbox.Throttle:     {429, "TooManyRequests"},
		} {
			c.SetFault(fault)
			refusal := c.expect(want.code, "POST", configs, config(named("a"), nil), want.text)
			equal(t, string(fault)+" asks for a pause", refusal.header.Get("Retry-After") == "1", fault == sandbox.Throttle)
			c.expect(want.code, "GET", "/v3/nodedrivers", nil, want.text)
			equal(t, "configs", len(must(c.List(kind, ""))(t)), 0)
		}
		c.SetFault(sandbox.EmptyLists)
		c.expect(200, "GET", "/v3/nodedrivers", nil, `"data":[]`)

		c.SetFault(sandbox.LoseReplies)
		c.expect(502, "POST", configs, config(named("a"), nil))
		c.read("a")
		equal(t, "journal", len(c.Journal()) == 1 && c.Journal()[0].Status == 201, true)
	})
}

// postLater sends a create, and gives its status or 0 once it has ended.
func (c client) postLater(ctx context.Context, name string) <-chan int {
	code := make(chan int, 1)
	go func() {
		got, _ := send(c.request(ctx, "POST", configs, config(named(name), nil)))
		code <- got.code
	}()
	return code
}

func TestAStalledRequestWaitsForTheNextFault(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.SetFault(sandbox.Stall)
		code := c.postLater(t.Context(), "a")
		testenv.Eventually(t, "the request to arrive", func() bool { return c.Stats().Writes == 1 })
		equal(t, "configs meanwhile", len(must(c.List(kind, ""))(t)), 0)
		c.SetFault(sandbox.Healthy)
		equal(t, "status", <-code, 201)
	})
}

func TestAPausedWriteLandsAfterItsClientHasGone(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		c.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			leave()
			<-r.Context().Done()
			next.ServeHTTP(w, r)
		})
		equal(t, "status", <-c.postLater(ctx, "a"), 0)
		testenv.Eventually(t, "the write to land", func() bool { return len(must(c.List(kind, ""))(t)) == 1 })

		c.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
		equal(t, "a dropped write", <-c.postLater(t.Context(), "b"), 0)
		c.Intercept(nil)
		c.expect(404, "GET", configs+"/b", nil)
	})
}

func TestCloseEndsWatchesAndStalledRequests(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		events := c.watch("")
		c.SetFault(sandbox.Stall)
		code := c.postLater(t.Context(), "a")
		testenv.Eventually(t, "the request to arrive", func() bool { return c.Stats().Writes == 1 })
		c.Close()
		events.expect("end")
		equal(t, "status", <-code, 0)
		if _, err := send(c.request(t.Context(), "GET", "/v3", nil)); err == nil || errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a refused connection", err)
		}
	})
}
