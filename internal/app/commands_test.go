//go:build unix

package app_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// run gives the standard output of a command that must succeed.
func run(t *testing.T, settings app.Settings, args ...string) string {
	t.Helper()
	command, errors := apptest.Command(t, settings, args...), &bytes.Buffer{}
	command.Stderr = errors
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", args, err, errors)
	}
	return string(output)
}

func refuses(t *testing.T, settings app.Settings, mentions string, args ...string) {
	t.Helper()
	if output, err := apptest.Command(t, settings, args...).CombinedOutput(); err == nil || !strings.Contains(string(output), mentions) {
		t.Fatalf("%s gave %v, want a failure that mentions %q: %s", args, err, mentions, output)
	}
}

func TestABackupOfARunningServerCanBeServed(t *testing.T) {
	t.Parallel()
	server := apptest.StartProcess(t, apptest.Settings(t, "", nil))
	config, keyless := accept(server.Client, "web"), server.Settings
	keyless.EncryptionKey = ""
	toFile, toOutput := t.TempDir(), t.TempDir()
	run(t, keyless, "backup", filepath.Join(toFile, store.SQLiteFile))
	output, command := must(os.Create(filepath.Join(toOutput, store.SQLiteFile))), apptest.Command(t, keyless, "backup", "-")
	defer output.Close()
	command.Stdout = output
	check(t, output.Chmod(0o644))
	check(t, command.Run())
	if mode := must(output.Stat()).Mode().Perm(); mode != 0o600 {
		t.Errorf("the backup has the mode %v", mode)
	}
	later := accept(server.Client, "later")
	for _, server.Settings.DataDir = range []string{toFile, toOutput} {
		server.Restart()
		server.Get(config)
		server.Do("GET", apptest.Path(later), nil).Want(http.StatusNotFound)
	}
}

func TestMarkingADatabaseAsRestoredWithdrawsItsConsentsAndDeletions(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	server := apptest.Start(t, apptest.Settings(t, testenv.PostgresURL(t), rancher))
	changed, deleted := server.Use(rancher, server.Create(droplet("changed")), "prod", 3), server.Create(droplet("deleted"))
	whileRancherTakesNoWrite(server, rancher, func() {
		server.Do("PATCH", apptest.Path(changed)+"?allowRollout=true", resize("large")).Want(http.StatusOK)
		server.Do("DELETE", apptest.Path(deleted), nil).Want(http.StatusAccepted)
		server.Stop()
		run(t, server.Settings, "mark-restored")
	})
	server.AwaitState(changed, wire.StateHeld, "")
	server.AwaitState(deleted, wire.StateReady, "")
	if events := server.Do("GET", "/events?type=database.restored", nil).Want(http.StatusOK).Body; !bytes.Contains(events, []byte("consents 1, deletions 1")) {
		t.Errorf("the audit log says %s", events)
	}
}

func TestACommandWithTheWrongDatabaseSaysSoAndMakesNone(t *testing.T) {
	t.Parallel()
	empty, postgres := apptest.Settings(t, "", nil), apptest.Settings(t, "postgres://"+testenv.FreeAddress(), nil)
	refuses(t, empty, "PADDOCK_DATA_DIR", "backup", filepath.Join(empty.DataDir, "copy"))
	refuses(t, empty, "PADDOCK_DATA_DIR", "rotate-key")
	refuses(t, empty, "PADDOCK_DATABASE_URL", "move-to-postgres")
	refuses(t, postgres, "PADDOCK_DATA_DIR", "move-to-postgres")
	refuses(t, postgres, "pg_dump", "backup", "-")
	if files := append(must(os.ReadDir(empty.DataDir)), must(os.ReadDir(postgres.DataDir))...); len(files) > 0 {
		t.Errorf("the commands made %v", files)
	}
}

func TestAServerMovedToPostgreSQLGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	settings := apptest.Settings(t, "", rancher)
	settings.EncryptionKey = ""
	server := apptest.StartProcess(t, settings)
	config := server.Create(droplet("web"))
	token := apptest.Decode[struct{ Secret string }](server.Do("POST", "/tokens", `{name: ci, grants: [{role: editor, fleetNamespace: "*"}]}`).Want(http.StatusCreated))
	events, writes := server.Do("GET", "/events", nil).Body, rancher.Stats().Writes

	moved := server.Settings
	moved.DatabaseURL = testenv.PostgresURL(t)
	refuses(t, moved, "stop it first", "move-to-postgres")
	server.Terminate()
	moved.EncryptionKeyFile = filepath.Join(settings.DataDir, app.KeyFile)
	keyless := moved
	keyless.EncryptionKeyFile = ""
	if said := run(t, keyless, "move-to-postgres"); !strings.Contains(said, moved.EncryptionKeyFile) {
		t.Errorf("the command does not say where the key is: %s", said)
	}
	refuses(t, server.Settings, "moved to PostgreSQL", "serve")

	server.Settings = moved
	server.Restart()
	if after := server.Do("GET", "/events", nil).Body; !bytes.Equal(after, events) {
		t.Errorf("the events were\n%s\nand are\n%s", events, after)
	}
	updated := server.As(token.Secret).Do("PATCH", apptest.Path(config)+"?wait=60s", resize("large")).Want(http.StatusOK).Config()
	if updated.Status.State != wire.StateReady || rancher.Stats().Writes != writes+1 {
		t.Errorf("one update left the config %s and took %d writes", updated.Status.State, rancher.Stats().Writes-writes)
	}
}

func TestTheKeyIsRotatedWhileReplicasServe(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		settings, count := apptest.Settings(t, databaseURL, nil), 1
		if databaseURL != "" {
			count = 2
		}
		replicas, written := apptest.StartProcesses(t, settings, count), 0
		// Each replica must read all that any has written, at every step of a rolling restart.
		rollOut := func(keys string) {
			settings.EncryptionKey = keys
			for _, restarted := range replicas {
				restarted.Settings.EncryptionKey = keys
				restarted.Restart()
				for _, replica := range replicas {
					accept(replica.Client, fmt.Sprint("web", written))
					if written++; len(replica.Do("GET", "/machine-configs", nil).Want(http.StatusOK).Configs()) != written {
						t.Fatalf("%s does not list all %d configs", replica.URL, written)
					}
				}
			}
		}
		old, key := settings.EncryptionKey, strings.TrimSpace(run(t, settings, "generate-key"))
		refuses(t, settings, "only one key", "rotate-key")
		rollOut(old + "," + key)
		early := settings
		early.EncryptionKey = key + "," + old
		refuses(t, early, "still encrypts", "rotate-key")
		rollOut(key + "," + old)
		run(t, settings, "rotate-key")
		rollOut(key)
	})
}

func TestTheHealthCheckFollowsReadiness(t *testing.T) {
	t.Parallel()
	for _, secure := range []bool{false, true} {
		settings := apptest.Settings(t, "", nil)
		settings.Listen = testenv.FreeAddress()
		if certificate, key := newCertificate(); secure {
			settings.TLSCert, settings.TLSKey = fileOf(t, certificate), fileOf(t, key)
		}
		server := apptest.Start(t, settings)
		settings.Listen = strings.TrimPrefix(settings.Listen, "127.0.0.1")
		run(t, settings, "healthcheck")
		server.App.Drain.Begin()
		refuses(t, settings, "503", "healthcheck")
	}
}

func TestASettingThatCannotBeReadIsNamed(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"PADDOCK_RANCHER_CONCURRENCY", "PADDOCK_AUDIT_RETENTION", "PADDOCK_LOG_LEVEL"} {
		command := apptest.Command(t, apptest.Settings(t, "", nil))
		command.Env = append(command.Env, variable+"=many")
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), variable) {
			t.Errorf("%s=many gave %v: %s", variable, err, output)
		}
	}
}

func TestDoctorTakesTheServersSettingsAndFailsOnAMiss(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Start(t, sandbox.Options{TLS: true, Machines: sandbox.V1Beta2})
	settings := apptest.Settings(t, "", rancher)
	if printed := run(t, settings, "doctor", "--write-test", "--workspace", "team-a"); !strings.Contains(printed, "deleted the Amazonec2Config team-a/") {
		t.Errorf("it printed:\n%s", printed)
	}
	if files, _ := os.ReadDir(settings.DataDir); len(files) > 0 {
		t.Errorf("it made %v", files)
	}
	rancher.SetToken("token-new:other")
	refuses(t, settings, "1 check failed", "doctor")
	refuses(t, apptest.Settings(t, "", nil), "PADDOCK_RANCHER_URL", "doctor")
}
