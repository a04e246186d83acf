package app_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func awaitMetrics(c apptest.Client, what string, condition func(map[string]float64) bool) {
	c.T.Helper()
	testenv.Eventually(c.T, "the metrics to show "+what, func() bool { return condition(scrape(c)) })
}

func TestMetricsFollowConfigsRancherAndDeliveries(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		subscriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/broken" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		defer subscriber.Close()
		rancher := sandboxtest.Memory(t)
		settings := apptest.Settings(t, databaseURL, rancher)
		settings.WebhookAllowedNetworks = "127.0.0.1/32"
		server := apptest.Start(t, settings)
		for _, name := range []string{"working", "broken"} {
			server.Do("PUT", "/subscriptions/"+name, object{
				"url": subscriber.URL + "/" + name, "secret": "whsec_" + settings.EncryptionKey, "events": []string{"machineconfig.created"},
			}).Want(http.StatusOK)
		}
		written := server.Use(rancher, server.Create(droplet("written")), "prod", 1)
		server.Do("POST", "/changes", object{"title": "Label", "select": object{"name": written.Name}, "patch": object{"labels": object{"a": "b"}}}).Want(http.StatusCreated)
		server.Await(written, "to have its pool stored", func(*wire.MachineConfig) bool {
			return server.Do("GET", "/pools/"+written.FleetNamespace+"/prod/workers", nil).Status == http.StatusOK
		})
		rancher.SetFault(sandbox.Down)
		waiting := server.AwaitState(accept(server.Client, "waiting"), wire.StatePending, "server error")

		awaitMetrics(server.Client, "what waits", func(series map[string]float64) bool {
			for name, want := range map[string]float64{
				`paddock_pools{health="Unknown"}`: 1, `paddock_staged_changes{state="Proposed"}`: 1,
				`paddock_leader`: 1, `paddock_database_up`: 1, `paddock_configs{state="Ready"}`: 1, `paddock_configs{state="Pending"}`: 1,
				`paddock_deliveries{state="delivered"}`: 2, `paddock_deliveries{state="pending"}`: 2,
				`paddock_rancher_requests_total{method="POST",status="201"}`:                              1,
				`paddock_http_requests_total{method="POST",route="/api/v1/machine-configs",status="201"}`: 2,
			} {
				if series[name] != want {
					return false
				}
			}
			return series["paddock_oldest_unwritten_change_age_seconds"] > 0 && series["paddock_oldest_pending_delivery_age_seconds"] > 0 &&
				series[`paddock_rancher_requests_total{method="GET",status="503"}`] > 0
		})
		rancher.SetFault(sandbox.Healthy)
		server.AwaitState(waiting, wire.StateReady, "")
		awaitMetrics(server.Client, "an empty queue", func(series map[string]float64) bool {
			return series[`paddock_configs{state="Ready"}`] == 2 && series["paddock_oldest_unwritten_change_age_seconds"] == 0
		})
	})
}

func TestNoLabelHoldsAnythingThatARequestChose(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t, apptest.Settings(t, "", sandboxtest.Memory(t)))
	server.Get(server.Create(droplet("chosen")))
	server.Do("GET", "/chosen", nil)
	server.Do("CHOSEN", "/machine-configs", nil)
	fetch(t, server.URL+"/chosen")
	fetch(t, server.URL+"/hooks/chosen")
	_, body := fetch(t, server.URL+"/metrics")
	for _, text := range []string{"chosen", wire.DefaultNamespace, "admin", secret} {
		if strings.Contains(strings.ToLower(body), text) {
			t.Errorf("the metrics hold %q", text)
		}
	}
	if route := `route="/api/v1/machine-configs/{fleetNamespace}/{name}"`; !strings.Contains(body, route) {
		t.Errorf("the metrics lack %s", route)
	}
}

func matchesIn(t *testing.T, file, pattern string) [][]string {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1)
	if len(matches) == 0 {
		t.Fatalf("%s has nothing like %s", file, pattern)
	}
	return matches
}

func TestEveryAlertNamesRealMetricsAndIsInTheRunbook(t *testing.T) {
	t.Parallel()
	const alerts = "../../deploy/alerts.yaml"
	server := apptest.Start(t, apptest.Settings(t, "", sandboxtest.Memory(t)))
	server.Create(droplet("web"))
	scrape(server.Client)
	series := slices.Collect(maps.Keys(scrape(server.Client)))

	for _, selector := range matchesIn(t, alerts, `(paddock_\w+)(\{[^}]*\})?`) {
		// An exact matcher must find its value, and any other its label.
		labels := regexp.MustCompile(`\w+="[^"]*"|\w+[=!]~`).FindAllString(selector[2], -1)
		if !slices.ContainsFunc(series, func(candidate string) bool {
			name, has, _ := strings.Cut(candidate, "{")
			return name == selector[1] && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(has, strings.TrimRight(label, "=!~")) })
		}) {
			t.Errorf("no series matches %s", selector[0])
		}
	}
	for _, alert := range matchesIn(t, alerts, `alert: (\w+)`) {
		matchesIn(t, "../../docs/runbook.md", "`"+alert[1]+"`")
	}
	for _, candidate := range series {
		if name, _, _ := strings.Cut(candidate, "{"); strings.HasPrefix(name, "paddock_") {
			matchesIn(t, "../../docs/operations.md", "`"+regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")+"`")
		}
	}
}
