package registry_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/store"
)

type locker struct {
	Team   string `json:"team"`
	Secret string `json:"secret,omitempty"`
	Puts   int    `json:"puts,omitempty"`
}

// lockers keep their secret when the mask is sent back, and are readable by their team.
var lockers = registry.Kind[locker]{
	Name: "locker",
	Check: func(_ context.Context, _ string, next, old *locker) error {
		if next.Secret == "(secret)" && old == nil {
			return core.Refuse(wire.CodeInvalid, wire.Fault{Detail: "There is no secret to keep."})
		} else if next.Secret == "(secret)" {
			next.Secret = old.Secret
		}
		return nil
	},
	Show:     func(l locker) locker { return locker{Team: l.Team, Secret: "(secret)"} },
	Readable: func(caller core.Caller, l locker) bool { return caller.Can(wire.RoleViewer, l.Team) },
}

func as(role wire.Role, namespace string) core.Caller {
	return core.Caller{Actor: wire.Actor{Name: string(role)}, Grants: []wire.Grant{{Role: role, FleetNamespace: namespace}}}
}

var admin = as(wire.RoleAdmin, "*")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T) *store.Store {
	db := must(store.Open(t.Context(), store.Options{Dir: t.TempDir(), Keys: must(seal.ParseKeys(seal.GenerateKey()))}))
	t.Cleanup(func() { db.Close() })
	return db
}

func wantCode(t *testing.T, err error, want wire.Code) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && core.AsError(err).Code != want {
		t.Errorf("got %v, want the code %q", err, want)
	}
}

func TestOnlyRealChangesAreStoredAndAudited(t *testing.T) {
	ctx, db := t.Context(), open(t)
	c := registry.New(db, lockers)
	for i, step := range []struct {
		value           locker
		dryRun, created bool
	}{
		{locker{Team: "a", Secret: "planted"}, true, true},
		{locker{Team: "a", Secret: "planted"}, false, true},
		{locker{Team: "a", Secret: "(secret)"}, false, false},
		{locker{Team: "b", Secret: "(secret)"}, false, false},
	} {
		entry, created, err := c.Put(ctx, admin, "one", step.value, step.dryRun)
		if err != nil || created != step.created || entry.Value != (locker{Team: step.value.Team, Secret: "(secret)"}) {
			t.Fatalf("step %d gives %+v, %v, %v", i, entry, created, err)
		}
	}
	if all := must(c.All(must(db.Resources(ctx)))); len(all) != 1 || all[0].Value != (locker{Team: "b", Secret: "planted"}) {
		t.Errorf("stored is %+v", all)
	}
	rotate := func(l *locker) error { l.Secret = "planted again"; return nil }
	wantCode(t, c.Update(ctx, wire.Actor{Name: "paddock"}, "one", rotate), "")
	wantCode(t, c.Delete(ctx, admin, "one", true), "")
	wantCode(t, c.Delete(ctx, admin, "one", false), "")
	wantCode(t, c.Delete(ctx, admin, "one", false), wire.CodeNotFound)
	wantCode(t, c.Update(ctx, admin.Actor, "one", rotate), wire.CodeNotFound)

	var got []string
	for _, event := range must(db.Events(ctx, core.EventQuery{Administrative: true, Oldest: true})) {
		got = append(got, strings.TrimSpace(event.Actor.Name+" "+string(event.Type)+" "+event.Message))
	}
	if want := []string{"admin locker.created", "admin locker.updated Changed team.", "paddock locker.updated Changed secret.", "admin locker.deleted"}; !slices.Equal(got, want) {
		t.Errorf("the events are %q", got)
	}
}

func TestOthersThanAdminsOnlyReadWhatIsReadable(t *testing.T) {
	ctx, db, operator := t.Context(), open(t), as(wire.RoleOperator, "a")
	c := registry.New(db, lockers)
	for _, team := range []string{"a", "b"} {
		_, _, err := c.Put(ctx, admin, team, locker{Team: team, Secret: "planted"}, false)
		wantCode(t, err, "")
	}
	if list := must(c.List(ctx, operator)); len(list) != 1 || list[0] != must(c.Get(ctx, operator, "a")) || list[0].Value.Secret != "(secret)" {
		t.Errorf("the list is %+v", list)
	}
	_, err := c.Get(ctx, operator, "b")
	wantCode(t, err, wire.CodeNotFound)
	_, _, err = c.Put(ctx, operator, "a", locker{}, true)
	wantCode(t, err, wire.CodeForbidden)
	wantCode(t, c.Delete(ctx, operator, "a", true), wire.CodeForbidden)
	_, err = registry.New(db, registry.Kind[locker]{Name: "locker"}).List(ctx, operator)
	wantCode(t, err, wire.CodeForbidden)
}

func TestAFaultyNameOrValueIsRefused(t *testing.T) {
	c := registry.New(open(t), lockers)
	for _, name := range []string{"", "..", "a/b", "a b", "a\n", "a\x00", "é", strings.Repeat("a", 64)} {
		_, _, err := c.Put(t.Context(), admin, name, locker{}, false)
		wantCode(t, err, wire.CodeInvalid)
	}
	_, _, err := c.Put(t.Context(), admin, "one", locker{Secret: "(secret)"}, false)
	wantCode(t, err, wire.CodeInvalid)
}

func TestCheckSeesTheValueThatIsReallyReplaced(t *testing.T) {
	c := registry.New(open(t), registry.Kind[locker]{Name: "locker", Check: func(_ context.Context, _ string, next, old *locker) error {
		if old != nil {
			next.Puts += old.Puts
		}
		return nil
	}})
	var putting sync.WaitGroup
	for range 20 {
		putting.Go(func() {
			_, _, err := c.Put(t.Context(), admin, "one", locker{Puts: 1}, false)
			wantCode(t, err, "")
		})
	}
	putting.Wait()
	if puts := must(c.Get(t.Context(), admin, "one")).Value.Puts; puts != 20 {
		t.Errorf("20 puts add up to %d", puts)
	}
}

func TestAnEntryIsFlatInJSON(t *testing.T) {
	entry := registry.Entry[locker]{Name: "one", Value: locker{Team: "a"}}
	text := must(json.Marshal(entry))
	var back registry.Entry[locker]
	if err := json.Unmarshal(text, &back); err != nil || back != entry || !strings.HasSuffix(string(text), `Z","team":"a"}`) {
		t.Errorf("%s reads back as %+v (%v)", text, back, err)
	}
	if _, err := json.Marshal(registry.Entry[struct{}]{}); err != nil {
		t.Error(err)
	}
}
