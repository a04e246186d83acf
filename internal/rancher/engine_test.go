package rancher

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/sandboxtest"
)

const workspace = "team-a"

func onBothEngines(t *testing.T, test func(*testing.T, *sandbox.Rancher, *Client)) {
	for name, start := range map[string]func(testing.TB) *sandbox.Rancher{"memory": sandboxtest.Memory, "real": sandboxtest.Real} {
		t.Run(name, func(t *testing.T) {
			rancher := start(t)
			test(t, rancher, connect(t, Config{URL: rancher.URL, Token: rancher.Token()}))
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newConfig(name string, fields drivers.Values) *machineconfig.Object {
	return &machineconfig.Object{Namespace: workspace, Name: name, Fields: fields}
}

// create gives the object as it is after Rancher's own follow-up write.
func create(t *testing.T, rancher *sandbox.Rancher, client *Client, object *machineconfig.Object) *machineconfig.Object {
	t.Helper()
	_, err := client.Create(t.Context(), ocean, object)
	check(t, err)
	rancher.Settle()
	return must(client.Get(t.Context(), ocean, object.Namespace, object.Name))
}

func TestEveryFieldOfEveryDriverMakesTheRoundTrip(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		rancher.SetPageSize(2)
		survey := must(client.Survey(t.Context()))
		all := drivers.NewCatalog(survey.Drivers).All()
		if survey.Version != sandbox.Version || !slices.Contains(survey.Workspaces, workspace) || len(all) <= len(catalog.All()) {
			t.Fatalf("the survey has version %q, workspaces %v and %d drivers", survey.Version, survey.Workspaces, len(all))
		}
		for _, driver := range all {
			sent := drivers.Values{}
			for _, field := range driver.Fields {
				sent[field.Name] = map[drivers.Type]drivers.Value{
					drivers.TypeString:  drivers.Text(field.Name + " <é>\r\n"),
					drivers.TypeBoolean: drivers.Flag(!field.Default.Bool()),
					drivers.TypeList:    drivers.List(field.Name, "", "a"),
				}[field.Type]
			}
			got := must(client.Create(t.Context(), driver, newConfig("all", sent))).Fields
			raw := must(rancher.Get(driver.Kind, workspace, "all"))
			for _, field := range driver.Fields {
				want := sent[field.Name]
				if field.Rancher == "" {
					want = drivers.Value{}
				}
				if !got[field.Name].Equal(want) || fmt.Sprint(raw[field.Rancher]) != fmt.Sprint(want.Native()) {
					t.Errorf("%s.%s: sent %q, stored %q, read %q", driver.Name, field.Name, want, raw[field.Rancher], got[field.Name])
				}
			}
		}
	})
}

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		object := newConfig("nc-web-abcde", drivers.Values{"size": drivers.Text("big"), "region": drivers.Text(""), "image": {}, "stray": drivers.Text("x")})
		object.GenerateName = "nc-web-"
		object.Labels, object.Annotations = map[string]string{"keep": "1", "drop": "2"}, map[string]string{"note": "3"}
		object.Marks = machineconfig.Marks{Installation: "here", UID: "u1", Serial: 1}
		object.Owners = []machineconfig.Owner{{APIVersion: "v1", Kind: "Namespace", Name: workspace, UID: must(client.NamespaceUID(t.Context(), workspace))}}
		live := create(t, rancher, client, object)
		if live.GenerateName != "nc-web-" || live.Marks != object.Marks || !reflect.DeepEqual(live.Owners, object.Owners) || !reflect.DeepEqual(live.Labels, object.Labels) ||
			!live.Fields["region"].Equal(drivers.Text("")) || !live.Fields["image"].Equal(ocean.Field("image").Default) || live.Fields["stray"].IsSet() {
			t.Fatalf("created %+v", live)
		}

		live = must(client.Update(t.Context(), ocean, live, Patch{
			Fields: drivers.Values{"size": {}, "tags": drivers.Text("a")},
			Labels: map[string]*string{"drop": nil, "add": new("")},
		}))
		if !live.Fields["size"].Equal(ocean.Field("size").Default) || live.Fields["tags"].String() != "a" || !live.Fields["region"].IsEmpty() ||
			!reflect.DeepEqual(live.Labels, map[string]string{"keep": "1", "add": ""}) || live.Marks != object.Marks || !live.Protected() || live.Generation != 2 {
			t.Fatalf("patched to %+v", live)
		}

		live = must(client.Update(t.Context(), ocean, live, Patch{Marks: &machineconfig.Marks{}, Owners: []machineconfig.Owner{}}))
		raw := fmt.Sprint(must(rancher.Get(ocean.Kind, workspace, live.Name))["metadata"])
		if strings.Contains(raw, machineconfig.MarkPrefix) || live.Protected() || live.Annotations["note"] != "3" || live.Generation != 2 {
			t.Fatalf("released to %+v, stored as %s", live, raw)
		}
	})
}

func TestWritesAreGuarded(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		first := create(t, rancher, client, newConfig("web", nil))
		_, err := client.Create(t.Context(), ocean, newConfig("web", nil))
		wantReason(t, err, AlreadyExists)

		change := Patch{Fields: drivers.Values{"size": drivers.Text("ours")}}
		must(rancher.Patch(ocean.Kind, workspace, "web", tree{"size": "theirs"}))
		_, err = client.Update(t.Context(), ocean, first, change)
		wantReason(t, err, Conflict)

		check(t, client.Delete(t.Context(), ocean, first))
		wantReason(t, client.Delete(t.Context(), ocean, first), NotFound)
		_, err = client.Update(t.Context(), ocean, first, change)
		wantReason(t, err, NotFound)

		second := create(t, rancher, client, newConfig("web", nil))
		wantReason(t, client.Delete(t.Context(), ocean, first), Conflict)
		first.ResourceVersion = second.ResourceVersion
		_, err = client.Update(t.Context(), ocean, first, change)
		wantReason(t, err, Conflict)
	})
}

func TestOnlyAMissingObjectIsNotFound(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		get := func() error {
			_, err := client.Get(t.Context(), ocean, workspace, "absent")
			return err
		}
		wantReason(t, get(), NotFound)
		for fault, want := range map[sandbox.Fault]Reason{
			sandbox.Down: Unreachable, sandbox.ServerError: Unreachable, sandbox.Unauthorized: Unauthorized,
			sandbox.Forbidden: Forbidden, sandbox.PageNotFound: KindMissing,
		} {
			rancher.SetFault(fault)
			wantReason(t, get(), want)
		}
		rancher.SetFault(sandbox.Healthy)

		_, err := client.NamespaceUID(t.Context(), "nowhere")
		wantReason(t, err, NamespaceMissing)
		_, err = client.Create(t.Context(), ocean, &machineconfig.Object{Namespace: "nowhere", Name: "web"})
		wantReason(t, err, NamespaceMissing)

		check(t, rancher.SetDriverActive(ocean.Kind, false))
		wantReason(t, get(), KindMissing)
	})
}

func TestKubernetesOwnRefusalsNameTheFieldAndNotTheValue(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		wrong := drivers.Values{"accessToken": drivers.List("hunter2")}
		_, createErr := client.Create(t.Context(), ocean, newConfig("web", wrong))
		_, updateErr := client.Update(t.Context(), ocean, create(t, rancher, client, newConfig("web", nil)), Patch{Fields: wrong})
		for _, err := range []error{createErr, updateErr} {
			if wantReason(t, err, Refused); !strings.Contains(err.Error(), "accessToken has the wrong type") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %q", err)
			}
		}
	})
}

func TestObjectsReadsEveryPageOfOneNamespace(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		must(rancher.Create(ocean.Kind, "team-b", "other", tree{}))
		for i := range pageSize + 1 {
			must(rancher.Create(ocean.Kind, workspace, fmt.Sprint("c", i), tree{}))
		}
		if got := must(client.Objects(t.Context(), ocean, workspace)); len(got) != pageSize+1 {
			t.Errorf("got %d objects, want %d", len(got), pageSize+1)
		}
	})
}

// skipping waits for one entry, and allows only the noise before it.
func skipping(t *testing.T, journal <-chan string, want string, noise ...string) {
	t.Helper()
	for got := receive(t, journal); got != want; got = receive(t, journal) {
		if !slices.Contains(noise, got) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestWatchOutlivesCutsExpiryAndItsKind(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		journal := make(chan string, 1000)
		must(rancher.Create(ocean.Kind, workspace, "web", tree{}))
		watchInto(t, journal, client, ocean, workspace)
		// A kube-apiserver may throttle a kind's first watches. An event shows that one is open.
		for edit := 0; receive(t, journal) != "Changed web"; edit++ {
			if len(journal) == 0 {
				must(rancher.Patch(ocean.Kind, workspace, "web", tree{"size": fmt.Sprint(edit)}))
			}
		}

		rancher.CutWatches()
		check(t, rancher.Delete(ocean.Kind, workspace, "web"))
		skipping(t, journal, "Deleted web", "Changed web")

		check(t, rancher.ExpireWatches())
		wantJournal(t, journal, "Listed 0")

		check(t, rancher.SetDriverActive(ocean.Kind, false))
		skipping(t, journal, "Failed KindMissing", "Listed 0")
		check(t, rancher.SetDriverActive(ocean.Kind, true))
		skipping(t, journal, "Listed 0", "Failed KindMissing", "Failed Throttled")
	})
}

func TestUsageFollowsClusters(t *testing.T) {
	onBothEngines(t, func(t *testing.T, rancher *sandbox.Rancher, client *Client) {
		pool := sandbox.Pool{Name: "workers", Kind: ocean.Kind, ConfigName: "web", Machines: 3, FrozenFields: []string{"size", "image"}}
		check(t, rancher.PutCluster(workspace, "prod", pool))
		uid := must(rancher.GetCluster(workspace, "prod"))["metadata"].(sandbox.Object)["uid"]
		used := fmt.Sprintf("[{prod %s map[] workers 3 [worker] false [image size]}]", uid)
		if got := fmt.Sprint(must(client.Usage(t.Context(), workspace))[webRef]); got != used {
			t.Errorf("got %s, want %s", got, used)
		}
		journal := make(chan string, 1000)
		inBackground(t, func(ctx context.Context) {
			client.WatchUsage(ctx, workspace, func(usage machineconfig.Usage) { journal <- fmt.Sprint(usage[webRef]) }, nil)
		})
		wantJournal(t, journal, used)
		check(t, rancher.DeleteCluster(workspace, "prod"))
		skipping(t, journal, "[]", used)
	})
}
