package compat

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// contents is what goes with a stored database.
type contents struct {
	Key, Token, Cookie string
	// Request was sent with the Idempotency-Key "first", and made the config Created.
	Request object
	Created string
	// Stored is what the store gave, and Served what the API did.
	Stored, Served any
}

func contentsFile(folder, databaseURL string) string {
	if databaseURL == "" {
		return filepath.Join(folder, "sqlite.json")
	}
	return filepath.Join(folder, "postgres.json")
}

// load makes a copy of a release's database, for a server without a Rancher.
func load(t *testing.T, folder, databaseURL, key string) app.Settings {
	settings := apptest.Settings(t, databaseURL, nil)
	settings.EncryptionKey = key
	if databaseURL == "" {
		check(t, os.WriteFile(filepath.Join(settings.DataDir, store.SQLiteFile), must(os.ReadFile(filepath.Join(folder, store.SQLiteFile))), 0o600))
		return settings
	}
	db := connect(settings)
	defer db.Close()
	must(db.Exec(string(must(os.ReadFile(filepath.Join(folder, dumpFile))))))
	return settings
}

// stored reads every record through the store.
func stored(t *testing.T, settings app.Settings) any {
	ctx, everywhere := t.Context(), core.Scope{All: true}
	s, err := settings.Open(ctx, slog.New(slog.DiscardHandler))
	check(t, err)
	defer s.Close()
	db := connect(settings)
	defer db.Close()

	records := object{
		"installation": s.Installation(), "tokenUses": must(s.TokenUses(ctx)),
		"events": must(s.Events(ctx, core.EventQuery{Scope: everywhere, Administrative: true, Oldest: true})),
	}
	for _, config := range must(s.Find(ctx, machineconfig.Query{Scope: everywhere})) {
		records["config "+config.ID.String()] = object{
			"record": config, "state": config.State(), "revisions": must(s.Revisions(ctx, config.UID, config.Generation, 0)),
		}
	}
	for _, id := range column(t, db, `SELECT id FROM receipts`) {
		records["receipt "+id] = decode[any](t, must(s.Receipt(ctx, id)).Body)
	}
	for _, id := range column(t, db, `SELECT id FROM sessions`) {
		records["session "+id] = must(s.Session(ctx, id))
	}
	for _, kind := range column(t, db, `SELECT DISTINCT kind FROM resources`) {
		for _, resource := range must(s.Resources(ctx)).Of(kind) {
			// What a resource means is checked as it is served. The survey of Rancher alone is large.
			records[kind+" "+resource.Name] = object{"createdAt": resource.CreatedAt, "updatedAt": resource.UpdatedAt}
		}
	}
	for _, staged := range must(s.Changes(ctx, change.Query{})) {
		records["change "+staged.ID] = object{"record": staged, "steps": must(s.Steps(ctx, staged.ID)), "edits": must(s.StepEdits(ctx, staged.ID, 1))}
	}
	for namespace, clusters := range must(s.PoolClusters(ctx)) {
		records["pools "+namespace] = must(s.PoolRecords(ctx, namespace, clusters))
	}
	outbox := must(s.NewOutbox(nil))
	for _, queue := range column(t, db, `SELECT DISTINCT queue FROM river_job`) {
		records["deliveries "+queue] = must(outbox.List(ctx, queue, 0, 1000))
	}
	return decode[any](t, must(json.Marshal(records)))
}

// served reads through the API all that does not change by itself once a server runs.
func served(t *testing.T, server *apptest.Server) any {
	replies := object{}
	get := func(path string) object {
		reply := apptest.Decode[object](server.Do("GET", path, nil).Want(http.StatusOK))
		replies[path] = reply
		return reply
	}
	for _, path := range []string{"/tokens", "/binding-rules", "/policies", "/quotas", "/presets", "/receivers", "/subscriptions"} {
		if len(get(path)["items"].([]any)) == 0 {
			t.Errorf("%s is empty", path)
		}
	}
	get("/rollout-rules")
	get("/changes")
	for _, filter := range []string{"", "labelSelector=team%3Dledger", "field=size%3Dlarge", "q=ready", "driver=examplecloud", "fleetNamespace=team-a"} {
		var ids []any
		for _, config := range server.Do("GET", "/machine-configs?"+filter, nil).Want(http.StatusOK).Configs() {
			ids = append(ids, config.ID)
			reply := get(apptest.Path(config))
			delete(reply, "status")
			delete(reply, "warnings")
			get(apptest.Path(config) + "/revisions")
		}
		if replies["found by "+filter] = ids; len(ids) == 0 {
			t.Errorf("%s finds nothing", filter)
		}
	}
	return replies
}

// lost says what got lacks of want. A later release may add members to an object, and nothing else.
func lost(at string, want, got any) (losses []string) {
	switch want := want.(type) {
	case object:
		if got, ok := got.(object); ok {
			for _, name := range slices.Sorted(maps.Keys(want)) {
				losses = append(losses, lost(at+"/"+name, want[name], got[name])...)
			}
			return losses
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				losses = append(losses, lost(fmt.Sprint(at, "/", i), want[i], got[i])...)
			}
			return losses
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.200s and is %.200s", at, fmt.Sprint(want), fmt.Sprint(got))}
}

func TestLossesAreFoundAndAdditionsAllowed(t *testing.T) {
	want := decode[any](t, []byte(`{"a": [{"b": 1}], "c": "x"}`))
	for got, losses := range map[string]int{
		`{"a": [{"b": 1, "new": 2}], "c": "x"}`: 0, `{"a": [{"b": 2}], "c": "x"}`: 1, `{"a": [{"renamed": 1}]}`: 2,
		`{"a": [], "c": ["x"]}`: 2, `{"a": [{"b": 1}, {"b": 1}], "c": "x"}`: 1, `null`: 1,
	} {
		if found := lost("", want, decode[any](t, []byte(got))); len(found) != losses {
			t.Errorf("%s: found %q, want %d losses", got, found, losses)
		}
	}
}

func TestEveryReleasesDatabaseOpensWholeAndStillWorks(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		testenv.Databases(t, func(t *testing.T, databaseURL string) {
			want := decode[contents](t, must(os.ReadFile(contentsFile(folder, databaseURL))))
			settings := load(t, folder, databaseURL, want.Key)
			losses := lost("stored", want.Stored, stored(t, settings))
			// No network is allowed for deliveries, so the pending ones go nowhere.
			server := apptest.Start(t, settings)
			if losses = append(losses, lost("served", want.Served, served(t, server))...); len(losses) > 0 {
				t.Errorf("this release reads the database differently:\n%s", strings.Join(losses, "\n"))
			}
			stillWorks(t, server, want)
		})
	})
}

// A server's start indexes and masks what a release stored. That may give a config other terms, in one more save.
func TestUpgradingAReleasesDatabaseChangesOnlyItsIndex(t *testing.T) {
	eachRelease(t, func(t *testing.T, folder string) {
		testenv.Databases(t, func(t *testing.T, databaseURL string) {
			want := decode[contents](t, must(os.ReadFile(contentsFile(folder, databaseURL))))
			settings := load(t, folder, databaseURL, want.Key)
			s := must(settings.Open(t.Context(), slog.New(slog.DiscardHandler)))
			check(t, s.Upgrade(t.Context(), must(rancher.NewSurveyor(s, nil).Known(t.Context())).Catalog))
			check(t, s.Close())
			got := stored(t, settings)
			for name, before := range want.Stored.(object) {
				if !strings.HasPrefix(name, "config ") {
					continue
				}
				was, is := before.(object)["record"].(object), got.(object)[name].(object)["record"].(object)
				if !reflect.DeepEqual(was["terms"], is["terms"]) {
					was["terms"], was["version"] = is["terms"], was["version"].(float64)+1
				}
			}
			if losses := lost("stored", want.Stored, got); len(losses) > 0 {
				t.Errorf("the upgrade changed more than the index:\n%s", strings.Join(losses, "\n"))
			}
			server := apptest.Start(t, settings)
			for _, filter := range []string{"field=size%3Dhuge", "q=HUGE"} {
				if found := server.Do("GET", "/machine-configs?"+filter, nil).Configs(); len(found) != 1 || found[0].GenerateName != "drifted" {
					t.Errorf("%s finds %v, want the config that has drifted to it", filter, found)
				}
			}
		})
	})
}

// stillWorks uses what no reply shows: hashes, secrets and locks.
func stillWorks(t *testing.T, server *apptest.Server, want contents) {
	holder := server.As(want.Token)
	if repeated := holder.Do("POST", "/machine-configs", want.Request, "Idempotency-Key", "first").Want(http.StatusCreated).Config(); repeated.ID != want.Created {
		t.Errorf("repeating the create of %s made %s", want.Created, repeated.ID)
	}
	browser := httptest.NewRequest("GET", "/", nil)
	browser.Header.Set("Cookie", want.Cookie)
	if caller, err := server.App.Access.Sessions.Caller(browser); err != nil || caller.Name != "portal" {
		t.Errorf("the session is that of %q: %v", caller.Name, err)
	}
	if reply := callReceiver(server); !strings.Contains(string(reply.Body), `"repeated"`) {
		t.Errorf("repeating the receiver's call gave %d: %s", reply.Status, reply.Body)
	}
	holder.Do("POST", "/machine-configs", droplet("denied", object{"region": "nyc3"})).Refused(http.StatusUnprocessableEntity, wire.CodePolicyDenied)
	holder.Do("POST", "/machine-configs", `{generateName: more, fleetNamespace: team-a, preset: standard}`).
		Refused(http.StatusUnprocessableEntity, wire.CodeQuotaExceeded)
	holder.Do("PATCH", "/machine-configs/"+want.Created, object{"labels": object{"upgraded": "yes"}}).Want(http.StatusOK)
}
