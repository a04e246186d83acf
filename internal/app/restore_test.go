package app_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// timeline is a server whose database can be taken back to a backup, while Rancher goes on.
type timeline struct {
	*apptest.Server
	t       *testing.T
	rancher *sandbox.Rancher
	backup  string
}

func newTimeline(t *testing.T) *timeline {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	return &timeline{apptest.Start(t, apptest.Settings(t, "", rancher)), t, rancher, t.TempDir()}
}

func (l *timeline) inUse(name string, policy wire.DriftPolicy) *wire.MachineConfig {
	request := droplet(name)
	request["driftPolicy"] = policy
	return l.Use(l.rancher, l.Create(request), name, 3)
}

func (l *timeline) backUp() {
	check(l.t, store.Backup(l.t.Context(), l.Settings.DataDir, filepath.Join(l.backup, store.SQLiteFile)))
}

// whileRancherTakesNoWrite ends with a restart, which ends the writes that are under way.
func whileRancherTakesNoWrite(server *apptest.Server, rancher *sandbox.Rancher, do func()) {
	rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
	do()
	server.Stop()
	rancher.Intercept(nil)
	server.Restart()
}

func (l *timeline) rollOut(config *wire.MachineConfig, size string) {
	l.t.Helper()
	l.Do("PATCH", apptest.Path(config)+"?allowRollout=true&wait=60s", resize(size)).Want(http.StatusOK)
	if got := liveSize(l.t, l.rancher, config); got != size {
		l.t.Fatalf("Rancher holds the size %v, want %s", got, size)
	}
}

// restore fails the test if, once the restored server has looked at each of its configs, an object in
// Rancher is gone, is new or has other fields.
func (l *timeline) restore() {
	l.t.Helper()
	l.Stop()
	// Kubernetes raises the generation with any change of a field, which is what replaces machines.
	generations := func() map[any]any {
		l.rancher.Settle()
		all := map[any]any{}
		for _, live := range must(l.rancher.List(dropletKind, "")) {
			metadata := live["metadata"].(object)
			all[metadata["name"].(string)+" "+metadata["uid"].(string)] = metadata["generation"]
		}
		return all
	}
	before := generations()
	l.Settings.DataDir = l.backup
	l.Restart()
	// The sync comes as early as it can, since a request must not hide the restore.
	for _, config := range l.Do("GET", "/machine-configs", nil).Configs() {
		l.Do("POST", apptest.Path(config)+"/sync?wait=60s", nil)
		testenv.Eventually(l.t, config.ID+" to settle or go", func() bool {
			reply := l.Do("GET", apptest.Path(config), nil)
			return reply.Status == http.StatusNotFound || reply.Config().Status.State.Settled()
		})
	}
	if after := generations(); !reflect.DeepEqual(after, before) {
		l.t.Fatalf("the restore changed Rancher's objects and their generations\nfrom %v\n  to %v", before, after)
	}
}

func TestARestoreLeavesLaterConfigsInRancherToBeAdopted(t *testing.T) {
	l := newTimeline(t)
	earlier := l.inUse("earlier", wire.DriftAuto)
	l.backUp()
	used, unused := l.inUse("used", wire.DriftAuto), l.Create(droplet("unused"))
	l.restore()

	l.AwaitState(earlier, wire.StateReady, "")
	unmanaged := string(l.Do("GET", "/unmanaged", nil).Want(http.StatusOK).Body)
	if !strings.Contains(unmanaged, used.Name) || !strings.Contains(unmanaged, unused.Name) || strings.Contains(unmanaged, earlier.Name) {
		t.Errorf("the unmanaged configs are %s", unmanaged)
	}
	l.Do("POST", "/adopt?wait=60s", object{"items": []object{{"fleetNamespace": used.FleetNamespace, "kind": used.Kind, "name": used.Name}}})
	l.AwaitState(used, wire.StateReady, "")
}

func TestARestoreDoesNotRevertLaterChangesWhateverTheDriftPolicy(t *testing.T) {
	for _, policy := range []wire.DriftPolicy{wire.DriftAuto, wire.DriftReport, wire.DriftEnforce} {
		t.Run(string(policy), func(t *testing.T) {
			l := newTimeline(t)
			config := l.inUse("web", policy)
			l.backUp()
			l.rollOut(config, "large")
			l.restore()

			l.AwaitState(config, wire.StateDrifted, "backup")
			l.Do("POST", apptest.Path(config)+"/accept-drift?wait=60s", nil).Want(http.StatusOK)
			l.AwaitState(config, wire.StateReady, "")
			if size := liveSize(t, l.rancher, config); size != "large" {
				t.Errorf("after accepting the drift Rancher holds the size %v", size)
			}
		})
	}
}

func TestAWriteJustAfterARestoreIsNotTakenForOneThatRancherHasHad(t *testing.T) {
	l := newTimeline(t)
	config := l.inUse("web", wire.DriftAuto)
	l.backUp()
	l.rollOut(config, "large")
	l.rancher.SetFault(sandbox.Down)
	l.Stop()
	l.Settings.DataDir = l.backup
	l.Restart()
	l.Do("PATCH", apptest.Path(config)+"?allowRollout=true", resize("huge")).Want(http.StatusOK)
	l.rancher.SetFault(sandbox.Healthy)
	l.AwaitState(config, wire.StateReady, "")
	if size := liveSize(t, l.rancher, config); size != "huge" {
		t.Errorf("Rancher holds the size %v", size)
	}
}

// A snapshot that shows no sign of being one is known by the later writes in Rancher.
func TestARestoreFromASnapshotDoesNotRevertLaterChanges(t *testing.T) {
	l := newTimeline(t)
	config := l.inUse("web", wire.DriftEnforce)
	l.Stop()
	check(t, os.CopyFS(l.backup, os.DirFS(l.Settings.DataDir)))
	l.Restart()
	l.rollOut(config, "large")
	l.Settings.DataDir = l.backup
	must(connect(t, l.Settings).Exec(`DELETE FROM origin`))
	l.Restart()
	l.AwaitState(config, wire.StateDrifted, "backup")
	l.Do("POST", apptest.Path(config)+"/sync?wait=60s", nil).Want(http.StatusOK)
	if size := liveSize(t, l.rancher, config); size != "large" {
		t.Errorf("Rancher holds the size %v", size)
	}
}

func TestEnforcingGoesOnAfterARestoreAndARestartIsNoRestore(t *testing.T) {
	l := newTimeline(t)
	config := l.inUse("web", wire.DriftEnforce)
	l.backUp()
	l.restore()
	l.Stop()
	must(l.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, object{"size": "large"}))
	l.Restart()
	testenv.Eventually(t, "the repair", func() bool { return liveSize(t, l.rancher, config) == "small" })
}

func TestAConsentPendingInABackupIsNotSpentAgain(t *testing.T) {
	for name, afterwards := range map[string]func(*timeline, *wire.MachineConfig){
		"it was spent": func(l *timeline, config *wire.MachineConfig) { l.AwaitState(config, wire.StateReady, "") },
		"another change followed": func(l *timeline, config *wire.MachineConfig) {
			l.AwaitState(config, wire.StateReady, "")
			l.rollOut(config, "huge")
		},
		"the change was undone": func(l *timeline, config *wire.MachineConfig) {
			l.AwaitState(config, wire.StateReady, "")
			l.rollOut(config, "small")
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTimeline(t)
			config := l.inUse("web", wire.DriftEnforce)
			whileRancherTakesNoWrite(l.Server, l.rancher, func() {
				l.Do("PATCH", apptest.Path(config)+"?allowRollout=true", resize("large")).Want(http.StatusOK)
				l.backUp()
			})
			afterwards(l, config)
			l.restore()
		})
	}
}

func TestAConsentPendingInABackupAndWithdrawnBeforeItWasSpentStaysWithdrawn(t *testing.T) {
	l := newTimeline(t)
	config := l.inUse("web", wire.DriftAuto)
	whileRancherTakesNoWrite(l.Server, l.rancher, func() {
		l.Do("PATCH", apptest.Path(config)+"?allowRollout=true", resize("large")).Want(http.StatusOK)
		l.backUp()
		l.Do("PATCH", apptest.Path(config)+"?allowRollout=true", resize("small")).Want(http.StatusOK)
	})
	l.AwaitState(config, wire.StateReady, "")
	l.restore()
}

func TestADeletionPendingInABackupSparesAnObjectThatWasReleasedInstead(t *testing.T) {
	l := newTimeline(t)
	config := l.Create(droplet("web"))
	whileRancherTakesNoWrite(l.Server, l.rancher, func() {
		l.Do("DELETE", apptest.Path(config), nil).Want(http.StatusAccepted)
		l.backUp()
		l.Do("DELETE", apptest.Path(config)+"?orphan=true", nil).Want(http.StatusAccepted)
	})
	testenv.Eventually(t, "the release", func() bool { return l.Do("GET", apptest.Path(config), nil).Status == http.StatusNotFound })
	l.restore()
	liveSize(t, l.rancher, config)
}

func TestARestoreDoesNotRevertDriftThatWasAcceptedSince(t *testing.T) {
	l := newTimeline(t)
	config := l.inUse("web", wire.DriftEnforce)
	l.backUp()
	l.Do("PATCH", apptest.Path(config)+"?wait=60s", object{"driftPolicy": "report"}).Want(http.StatusOK)
	must(l.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, object{"size": "large"}))
	l.AwaitState(config, wire.StateDrifted, "")
	l.Do("POST", apptest.Path(config)+"/accept-drift?wait=60s", nil).Want(http.StatusOK)
	l.restore()
}

// copyByHand copies a stopped server's database without Paddock's help, and gives a function that puts it back.
func copyByHand(t *testing.T, settings app.Settings) (putBack func()) {
	if settings.DatabaseURL != "" {
		restore := testenv.Dump(t, settings.DatabaseURL)
		return func() { restore(settings.DatabaseURL, "--clean", "--single-transaction") }
	}
	path := filepath.Join(settings.DataDir, store.SQLiteFile)
	content := must(os.ReadFile(path))
	return func() { check(t, os.WriteFile(path, content, 0o600)) }
}

func TestWhatWasCalledOffSinceACopyStaysSoThoughNobodyMarksTheRestore(t *testing.T) {
	t.Parallel()
	story := func(t *testing.T, databaseURL string, stopFirst bool) {
		rancher := sandboxtest.Memory(t)
		server := apptest.Start(t, apptest.Settings(t, databaseURL, rancher))
		changed, deleted := server.Use(rancher, server.Create(droplet("changed")), "prod", 3), server.Create(droplet("deleted"))
		var putBack func()
		whileRancherTakesNoWrite(server, rancher, func() {
			server.Do("PATCH", apptest.Path(changed)+"?allowRollout=true", resize("large")).Want(http.StatusOK)
			server.Do("DELETE", apptest.Path(deleted), nil).Want(http.StatusAccepted)
			server.Stop()
			putBack = copyByHand(t, server.Settings)
			server.Restart()
			server.Do("PATCH", apptest.Path(changed)+"?allowRollout=true", resize("small")).Want(http.StatusOK)
			server.Do("DELETE", apptest.Path(deleted)+"?orphan=true", nil).Want(http.StatusAccepted)
		})
		server.AwaitState(changed, wire.StateReady, "")
		testenv.Eventually(t, "the release", func() bool { return server.Do("GET", apptest.Path(deleted), nil).Status == http.StatusNotFound })

		if stopFirst {
			server.Stop()
		}
		if putBack(); stopFirst {
			server.Restart()
		}
		server.AwaitState(changed, wire.StateHeld, "")
		server.AwaitState(deleted, wire.StateReady, "")
		for _, config := range []*wire.MachineConfig{changed, deleted} {
			if size := liveSize(t, rancher, config); size != "small" {
				t.Errorf("Rancher holds the size %v for %s", size, config.ID)
			}
		}
		if events := string(server.Do("GET", "/events?type=database.restored", nil).Body); !strings.Contains(events, "consents 1, deletions 1") {
			t.Errorf("the audit log says %s", events)
		}
	}
	testenv.Databases(t, func(t *testing.T, databaseURL string) { story(t, databaseURL, true) })
	t.Run("under a running server", func(t *testing.T) {
		t.Parallel()
		story(t, testenv.PostgresURL(t), false)
	})
}

func TestASubscriberHearsOfAChangeThatARestoreHasPaused(t *testing.T) {
	l := newTimeline(t)
	var heard atomic.Bool
	subscriber := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { heard.Store(true) }))
	defer subscriber.Close()
	l.Settings.WebhookAllowedNetworks = "127.0.0.1/32"
	l.Restart()
	l.Do("PUT", "/subscriptions/paused", object{"url": subscriber.URL, "secret": "whsec_" + l.Settings.EncryptionKey, "events": []string{"change.paused"}}).Want(http.StatusOK)
	l.Do("POST", "/changes?allowRollout=true", object{
		"title": "Later", "select": object{"name": l.Create(droplet("web")).Name}, "patch": resize("large"), "notBefore": time.Now().Add(time.Hour),
	}).Want(http.StatusCreated)
	l.backUp()
	l.restore()
	testenv.Eventually(t, "the delivery", heard.Load)
}
