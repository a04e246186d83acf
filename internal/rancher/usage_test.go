package rancher

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

var webRef = machineconfig.Ref{Kind: ocean.Kind, Name: "web"}

func clusterWith(name string, pools ...tree) tree {
	cluster := stored("Cluster", name, "7")
	cluster["apiVersion"] = clusterResource.GroupVersion().String()
	cluster["spec"] = tree{"rkeConfig": tree{"machinePools": pools}}
	return cluster
}

func webPool(name, apiVersion string, settings tree) tree {
	settings["name"], settings["machineConfigRef"] = name, tree{"apiVersion": apiVersion, "kind": ocean.Kind, "name": "web"}
	return settings
}

func TestUsageCountsEveryPoolOfThisGroup(t *testing.T) {
	leaving := clusterWith("leaving", webPool("all", "", tree{"quantity": 2}))
	leaving["metadata"].(tree)["deletionTimestamp"] = "2030-01-01T00:00:00Z"
	journal := make(chan string, 1)
	client := play(t, journal, answer(200, listOf("Cluster", "9", "",
		clusterWith("prod",
			webPool("workers", wire.APIVersion, tree{"quantity": 12, "autoscalingMinSize": 3, "dynamicSchemaSpec": `{"resourceFields":{"size":{},"image":{}}}`}),
			webPool("idle", "", tree{"quantity": 0, "dynamicSchemaSpec": "damaged"}),
			webPool("default", "", tree{}),
			webPool("scaled", "", tree{"autoscalingMinSize": 3}),
			webPool("foreign", "elemental.cattle.io/v1beta1", tree{"quantity": 5}),
			tree{"name": "unfinished"}),
		stored("Cluster", "imported", "3"),
		leaving)))

	want := machineconfig.Usage{webRef: {
		{Cluster: "leaving", ClusterUID: "uid-leaving", Name: "all", Machines: 2},
		{Cluster: "prod", ClusterUID: "uid-prod", Name: "default", Machines: 1},
		{Cluster: "prod", ClusterUID: "uid-prod", Name: "idle", Machines: 0},
		{Cluster: "prod", ClusterUID: "uid-prod", Name: "scaled", Machines: 3},
		{Cluster: "prod", ClusterUID: "uid-prod", Name: "workers", Machines: 12, Schema: []string{"image", "size"}},
	}}
	if got, err := client.Usage(t.Context(), "team"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	wantJournal(t, journal, "list") // with a resourceVersion, a cache could answer
}

func TestAReplyThatIsNotUnderstoodIsNeverUnused(t *testing.T) {
	odd := clusterWith("prod")
	odd["spec"] = tree{"rkeConfig": tree{"machinePools": tree{"workers": tree{}}}}
	for name, reply := range map[string]http.HandlerFunc{
		"a plain 404":          http.NotFound,
		"an empty object":      answer(200, tree{}),
		"a Status":             answer(200, status(200, "", "", nil)),
		"another list":         answer(200, listOf("Pod", "9", "")),
		"Steve's list":         answer(200, tree{"type": "collection", "data": []tree{}}),
		"pools in a map":       answer(200, listOf("Cluster", "9", "", odd)),
		"a quantity in quotes": answer(200, listOf("Cluster", "9", "", clusterWith("prod", webPool("all", "", tree{"quantity": "3"})))),
	} {
		if usage, err := scripted(t, reply).Usage(t.Context(), "team"); ReasonOf(err) == "" || usage != nil {
			t.Errorf("%s gave %v and %v", name, usage, err)
		}
	}
}

func TestUsageIsReportedAfterListsAndRealChanges(t *testing.T) {
	sized := func(name string, machines int) tree {
		return clusterWith(name, webPool("all", "", tree{"quantity": machines}))
	}
	journal := make(chan string, 100)
	client := play(t, journal,
		answer(200, listOf("Cluster", "5", "", sized("prod", 1))),
		stream(event("MODIFIED", sized("prod", 1)), event("ADDED", clusterWith("imported")), event("MODIFIED", sized("prod", 2)),
			event("ADDED", sized("dev", 3)), event("DELETED", sized("prod", 2)), event("ERROR", status(403, "Forbidden", "", nil))),
		answer(200, listOf("Cluster", "8", "")))
	inBackground(t, func(ctx context.Context) {
		client.WatchUsage(ctx, "team",
			func(usage machineconfig.Usage) { journal <- fmt.Sprint(usage[webRef]) },
			func(err error) { journal <- string(ReasonOf(err)) })
	})
	wantJournal(t, journal, "list", "[{prod uid-prod map[] all 1 [] false []}]", "watch from 5",
		"[{prod uid-prod map[] all 2 [] false []}]", "[{dev uid-dev map[] all 3 [] false []} {prod uid-prod map[] all 2 [] false []}]", "[{dev uid-dev map[] all 3 [] false []}]", "Forbidden", "list", "[]")
}
