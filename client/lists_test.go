package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

func TestAListAsksForEachPageWhenItIsNeeded(t *testing.T) {
	const total = wire.MaxLimit + 5
	w := start(t)
	var file client.Raw
	for i := range total {
		file = fmt.Appendf(file, "---\n{generateName: pool-%d, suspended: true, digitaloceanConfig: {}}\n", i)
	}
	must(w.Apply(t.Context(), file, plainly))(t)
	list, seen := w.Configs(wire.Filter{}), map[string]bool{}
	w.next()
	for config, err := range list.All(t.Context()) {
		if seen[must(config, err)(t).ID] = true; len(seen) == wire.MaxLimit {
			equal(t, "the requests for the first page", len(w.requests()), 1)
		}
	}
	equal(t, "the configs seen", len(seen), total)

	first := must(list.Take(t.Context(), "", total-2))(t)
	rest := must(list.Take(t.Context(), first.NextCursor, 0))(t)
	equal(t, "the two parts", []any{len(first.Items), len(rest.Items), rest.NextCursor}, []any{total - 2, 2, ""})

	var errs []error
	for _, err := range w.Configs(wire.Filter{State: "Nonsense"}).All(t.Context()) {
		errs = append(errs, err)
	}
	equal(t, "what a refused list gives", len(errs), 1)
	_ = failsWith[*client.Error](t, errs[0])
}

func TestFollowResumesAfterEachKindOfBreak(t *testing.T) {
	w := start(t)
	w.create("before")
	position := must(w.LastSequence(t.Context()))(t)
	follower := w.another(client.WithTimeout(time.Second))
	next, stop := iter.Pull2(follower.Follow(t.Context(), wire.EventFilter{Type: string(wire.EventCreated)}, position))
	defer stop()
	silent := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "id: 999\ndata: {\"sequence\": 999, \"name\": \"cut off\"}\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	for i, mishaps := range [][]mishap{nil, {answer(502, "")}, {silent}} {
		w.next(mishaps...)
		w.front.CloseClientConnections()
		made := w.server.Create(droplet(fmt.Sprint("web", i)))
		event, err, _ := next()
		equal(t, "the next event's name", must(event, err)(t).Name, made.Name)
	}
}

func TestFollowEndsWithItsTokenOrItsContext(t *testing.T) {
	w := start(t)
	w.next(answer(401, `{"code": "unauthorized"}`))
	next, stop := iter.Pull2(w.Follow(t.Context(), wire.EventFilter{}, 0))
	defer stop()
	_, err, _ := next()
	equal(t, "the code", failsWith[*client.Error](t, err).Code, wire.CodeUnauthorized)

	w.create("web")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, err = range w.Follow(ctx, wire.EventFilter{}, 0) {
		cancel()
	}
	equal(t, "whether the last error is the context's", errors.Is(err, context.Canceled), true)
}
