package compat

import (
	"flag"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

var record = flag.String("record", "", "keep the recording in testdata, as this release")

// Without -record the recording is thrown away, so that recording still works when it is next needed.
func TestRecordRelease(t *testing.T) {
	pgDump, folder := testenv.Require(t, "pg_dump")[0], t.TempDir()
	writeJSON(t, filepath.Join(folder, openAPIFile), currentOpenAPI(t))
	t.Run("databases", func(t *testing.T) {
		testenv.Databases(t, func(t *testing.T, databaseURL string) {
			settings, recorded := populate(t, databaseURL)
			preserve(t, settings)
			if databaseURL == "" {
				check(t, os.WriteFile(filepath.Join(folder, store.SQLiteFile), must(os.ReadFile(filepath.Join(settings.DataDir, store.SQLiteFile))), 0o644))
			} else {
				dump := must(exec.Command(pgDump, "--inserts", "--no-owner", "--no-privileges", "--dbname", databaseURL).Output())
				// Only psql knows these two commands.
				check(t, os.WriteFile(filepath.Join(folder, dumpFile), regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAll(dump, nil), 0o644))
				databaseURL = testenv.PostgresURL(t)
			}
			loaded := load(t, folder, databaseURL, recorded.Key)
			recorded.Stored = stored(t, loaded)
			server := apptest.Start(t, loaded)
			recorded.Served = served(t, server)
			stillWorks(t, server, recorded)
			writeJSON(t, contentsFile(folder, databaseURL), recorded)
		})
	})
	if kept := filepath.Join("testdata", *record); *record != "" && !t.Failed() {
		if !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(*record) {
			t.Fatalf("%q is no name for a release: write one like v1.2", *record)
		}
		check(t, os.RemoveAll(kept))
		check(t, os.CopyFS(kept, os.DirFS(folder)))
	}
}

const (
	century       = 100 * 365 * 24 * time.Hour
	webhookSecret = "whsec_bm90IGEgc2VjcmV0OiBvbmx5IGZvciB0ZXN0cw=="
)

func droplet(generateName string, fields object) object {
	block := object{"region": "ams3", "size": "small", "accessToken": "example-token"}
	for name, value := range fields {
		block[name] = value
	}
	return object{"generateName": generateName, "digitaloceanConfig": block}
}

func callReceiver(server *apptest.Server) *apptest.Reply {
	request := must(http.NewRequest("POST", server.URL+"/hooks/pipeline", strings.NewReader(`{"name": "hooked"}`)))
	request.Header.Set("X-Gitlab-Token", webhookSecret)
	response, err := apptest.HTTP.Do(request)
	if err != nil {
		server.T.Fatal(err)
	}
	defer response.Body.Close()
	return &apptest.Reply{Status: response.StatusCode, Body: must(io.ReadAll(response.Body))}
}

// populate has a server store every kind of record, and stops it.
func populate(t *testing.T, databaseURL string) (app.Settings, contents) {
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
	rancher.SetCloud(sandbox.CloudRule{Field: "size", Value: "huge", Outcome: sandbox.Refuse})
	settings := apptest.Settings(t, databaseURL, rancher)
	settings.SessionLifetime, settings.WebhookAllowedNetworks = century, "127.0.0.1/32"
	server := apptest.Start(t, settings)
	recorded := contents{Key: settings.EncryptionKey}
	recorded.Token, recorded.Cookie = administer(t, server)

	recorded.Request = droplet("ready", object{"userdata": "#cloud-config\r\nhostname: größe\n", "ipv6": true})
	recorded.Request["labels"], recorded.Request["annotations"] = object{"team": "ledger"}, object{"note": "it's \"quoted\""}
	first := server.As(recorded.Token).Do("POST", "/machine-configs?wait=60s", recorded.Request, "Idempotency-Key", "first").Want(http.StatusCreated).Config()
	recorded.Created = first.ID
	configure(t, server, rancher)

	testenv.Eventually(t, "a config and a delivery in every state", func() bool {
		census := must(server.App.Store.Census(t.Context()))
		return len(census.Configs) == len(wire.States()) && len(census.Deliveries) == 3
	})
	server.Stop()
	return settings, recorded
}

// administer makes one of each administrative resource, and a session.
func administer(t *testing.T, server *apptest.Server) (token, cookie string) {
	subscriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(must(strconv.Atoi(r.URL.Path[1:])))
	}))
	t.Cleanup(subscriber.Close)
	const editor = `grants: [{role: editor, fleetNamespace: "*"}]`
	resources := map[string]string{
		"/binding-rules/ledger": `{selector: '"ledger" in claims.groups', ` + editor + `}`,
		"/policies/region":      `{expression: 'driver != "digitalocean" || fields.region == "ams3"', message: Use ams3., enforcement: soft, fleetNamespaces: [fleet-default]}`,
		"/rollout-rules/prod":   `{clusterSelector: env=prod, approvals: 1, windows: [{days: [Sat], start: "02:00", duration: 4h, timeZone: Europe/Oslo}]}`,
		"/quotas/team-a":        `{maxConfigs: 1, maxMachines: 50, maxConfigsPerDriver: {digitalocean: 1}}`,
		"/presets/standard":     `{config: {digitaloceanConfig: {region: ams3, size: small, accessToken: example-token}}, locked: [region], fleetNamespaces: [team-a]}`,
		"/receivers/pipeline": `{scheme: gitlab, secret: "` + webhookSecret + `", action: create, filter: has(body.name), ` + editor +
			`, mapping: '{"generateName": body.name, "digitaloceanConfig": {"region": "ams3"}}'}`,
	}
	for _, status := range []string{"200", "410", "503"} {
		resources["/subscriptions/answers-"+status] = `{url: "` + subscriber.URL + "/" + status + `", secret: "` + webhookSecret + `", events: [machineconfig.adopted]}`
	}
	for _, path := range slices.Sorted(maps.Keys(resources)) {
		server.Do("PUT", path, resources[path]).Want(http.StatusOK)
	}
	server.Do("POST", "/tokens", `{name: ledger, grants: [{role: operator, fleetNamespace: fleet-default, team: ledger}]}`).Want(http.StatusCreated)
	server.Do("POST", "/tokens", `{name: expiring, ttl: 876000h, `+editor+`}`).Want(http.StatusCreated)
	token = apptest.Decode[struct{ Secret string }](server.Do("POST", "/tokens", `{name: portal, `+editor+`}`).Want(http.StatusCreated)).Secret
	signedIn := httptest.NewRecorder()
	check(t, server.App.Access.Sessions.SignIn(signedIn, httptest.NewRequest("POST", "/", nil), token))
	cookie, _, _ = strings.Cut(signedIn.Header().Get("Set-Cookie"), ";")
	return token, cookie
}

// configure leaves a config in every state, and one that came by each way in.
func configure(t *testing.T, server *apptest.Server, rancher *sandbox.Rancher) {
	const kind, namespace = "DigitaloceanConfig", wire.DefaultNamespace
	patch := func(config *wire.MachineConfig, query string, body object) {
		server.Do("PATCH", apptest.Path(config)+query, body).Want(http.StatusOK)
	}
	large := object{"digitaloceanConfig": object{"size": "large"}}

	server.Create(`{generateName: preset, fleetNamespace: team-a, preset: standard}`)
	server.Create(`{generateName: live-driver, examplecloudConfig: {}}`)
	if reply := callReceiver(server); reply.Status != http.StatusCreated {
		t.Fatalf("the receiver answered %d: %s", reply.Status, reply.Body)
	}
	must(rancher.Create(kind, namespace, "adopted", object{"region": "ams3"}))
	server.Do("POST", "/adopt?wait=60s", object{"items": []object{{"fleetNamespace": namespace, "kind": kind, "name": "adopted"}}}).Want(http.StatusOK)
	server.Do("DELETE", apptest.Path(server.Create(droplet("deleted", nil)))+"?wait=60s", nil).Want(http.StatusAccepted)

	drifted := server.Use(rancher, server.Create(droplet("drifted", nil)), "drifted", 3)
	sandboxtest.AwaitPool(t, rancher, namespace, "drifted", "workers", sandboxtest.Settled)
	must(rancher.Patch(kind, namespace, drifted.Name, object{"size": "huge"}))
	server.Await(drifted, "to have drifted, and its machines to fail", func(now *wire.MachineConfig) bool {
		return now.Status.State == wire.StateDrifted && now.Status.Machines != nil && now.Status.Machines.Health == wire.HealthFailing
	})

	held := server.Create(droplet("held", nil))
	patch(held, "", object{"suspended": true})
	patch(held, "", large)
	server.Use(rancher, held, "held", 3)
	patch(held, "?wait=60s", object{"suspended": false})
	patch(server.Create(droplet("suspended", nil)), "", object{"suspended": true, "driftPolicy": "enforce"})

	stage(server, drifted, server.Create(droplet("staged", nil)))

	pending, deleting := server.Use(rancher, server.Create(droplet("pending", nil)), "pending", 3), server.Create(droplet("deleting", nil))
	rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch r.Method {
		case http.MethodGet:
			next.ServeHTTP(w, r)
		case http.MethodPost:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Invalid", "code": 422, "message": "refused"}`)
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	patch(pending, "?allowRollout=true", large)
	server.Do("DELETE", apptest.Path(deleting), nil).Want(http.StatusAccepted)
	server.Do("POST", "/machine-configs?wait=60s", droplet("failed", nil)).Want(http.StatusCreated)
}

// stage leaves a change of each kind. None of them has anything left to do by itself.
func stage(server *apptest.Server, used, unused *wire.MachineConfig) {
	propose := func(query string, change object) string {
		return "/changes/" + apptest.Decode[wire.StagedChange](server.Do("POST", "/changes"+query, change).Want(http.StatusCreated)).ID
	}
	rotate := object{"digitaloceanConfig": object{"accessToken": "another-example-token"}}
	server.Do("GET", propose("?allowRollout=true", object{"title": "Done", "select": object{"q": unused.Name}, "patch": rotate})+"?wait=60s", nil).Want(http.StatusOK)
	server.Do("POST", propose("?allowRollout=true", object{"title": "Paused", "select": object{"q": used.Name}, "patch": rotate})+"/pause", nil).Want(http.StatusOK)
	pool := object{"cluster": "drifted", "pool": "more", "config": unused.Name, "machines": 2}
	server.Do("POST", propose("", object{"title": "Turned down", "pools": []object{pool}})+"/cancel", nil).Want(http.StatusOK)
}

// preserve keeps the records from expiring, and fails if a table has none.
func preserve(t *testing.T, settings app.Settings) {
	db := connect(settings)
	defer db.Close()
	must(db.Exec(`UPDATE receipts SET expires_at = $1`, time.Now().Add(century).UnixMilli()))
	// These hold the name of the machine that recorded them.
	must(db.Exec(`UPDATE river_job SET attempted_by = NULL; DELETE FROM river_leader`))
	// A database that knew where it was served would take its copy for a restore.
	must(db.Exec(`UPDATE origin SET place = '{}'`))
	must(db.Exec(`VACUUM`))
	tables := `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	if settings.DatabaseURL == "" {
		tables = `SELECT name FROM sqlite_schema WHERE type = 'table'`
	}
	ofProcesses := []string{"leases", "river_leader", "river_notification", "river_queue"}
	for _, table := range column(t, db, tables) {
		if !slices.Contains(ofProcesses, table) && len(column(t, db, "SELECT 1 FROM "+table+" LIMIT 1")) == 0 {
			t.Errorf("the table %s is empty: have populate fill it, and stored read it", table)
		}
	}
}
