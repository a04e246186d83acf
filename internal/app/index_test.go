package app_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestFiltersMatchTheValueInEffectOnEveryReplica(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		rancher := sandboxtest.Memory(t)
		server := apptest.Start(t, apptest.Settings(t, databaseURL, rancher))
		other := apptest.Start(t, server.Settings)
		finds := func(filter string, want ...string) {
			t.Helper()
			var got []string
			for _, config := range other.Do("GET", "/machine-configs?"+filter, nil).Want(http.StatusOK).Configs() {
				got = append(got, config.GenerateName)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s finds %v, want %v", filter, got, want)
			}
		}
		own := droplet("own")
		own["digitaloceanConfig"].(object)["sshUser"] = "debian"
		server.Create(own)
		finds("q=debian", "own")
		server.Create(droplet("plain"))
		used := server.Use(rancher, server.Create(droplet("used")), "used", 3)
		finds("field=sshUser%3Droot", "plain", "used")
		finds("q=root", "plain", "used")
		finds("field=monitoring%3Dfalse&field=sshUser%3Ddebian", "own")

		drift := func(fields object, drifted int) {
			must(rancher.Patch(used.Kind, used.FleetNamespace, used.Name, fields))
			server.Await(used, fmt.Sprint(drifted, " drifted fields"), func(c *wire.MachineConfig) bool { return len(c.Status.Drift) == drifted })
		}
		drift(object{"sshUser": "fedora", "size": "huge"}, 2)
		finds("field=sshUser%3Droot", "plain")
		finds("field=sshUser%3Dfedora&field=size%3Dhuge&field=size%3Dsmall&q=fedora", "used")
		// No event tells of drift that has partly gone.
		drift(object{"sshUser": "root"}, 1)
		finds("q=root", "plain", "used")
		finds("q=fedora")

		for _, field := range []string{"accessToken", "userdata", "stackscript_data"} {
			other.Do("GET", "/machine-configs?field="+field+"%3Dx", nil).Refused(http.StatusBadRequest, wire.CodeUnreadable, "cannot match")
		}
	})
}

func TestAReplayMasksWhatHasBecomeSensitiveSinceTheFirstAnswer(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		server := apptest.Start(t, apptest.Settings(t, databaseURL, nil))
		const request = `{generateName: web, linodeConfig: {stackscript: "1", stackscriptData: '{"password": "planted"}'}}`
		apply := func() *apptest.Reply {
			return server.Do("POST", "/apply", request, "Idempotency-Key", "once").Want(http.StatusOK)
		}
		apply()
		var id string
		check(t, connect(t, server.Settings).QueryRow(`SELECT id FROM receipts`).Scan(&id))
		receipt := must(server.App.Store.Receipt(t.Context(), id))
		if !strings.Contains(string(receipt.Body), wire.Masked) {
			t.Fatalf("the receipt is %s", receipt.Body)
		}
		check(t, server.App.Store.Write(t.Context(), func(_ context.Context, tx *core.Tx) error {
			tx.Put(core.Receipt{Key: id, Body: []byte(strings.ReplaceAll(string(receipt.Body), wire.Masked, "planted")), ExpiresAt: tx.Now.AddDate(0, 0, 1)})
			return nil
		}))
		if body := string(apply().Body); strings.Contains(body, "planted") || !strings.Contains(body, "stackscriptData") {
			t.Errorf("the replay is %s", body)
		}
	})
}

func connect(t *testing.T, settings app.Settings) *sql.DB {
	driver, source := "pgx", settings.DatabaseURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(settings.DataDir, store.SQLiteFile)+"?_pragma=busy_timeout(30000)"
	}
	db := must(sql.Open(driver, source))
	t.Cleanup(func() { _ = db.Close() })
	return db
}
