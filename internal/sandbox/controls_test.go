package sandbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestEveryDriverHasItsTablesFieldsAndDefaults(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		for _, d := range drivers.NewCatalog(nil).All() {
			sparse := must(c.Create(d.Kind, "fleet-default", "sparse", nil))(t)
			full := object{}
			for _, f := range d.Fields {
				if f.Rancher == "" {
					continue
				}
				full[f.Rancher] = map[drivers.Type]any{drivers.TypeString: "x", drivers.TypeBoolean: true, drivers.TypeList: []any{"x"}}[f.Type]
				if f.Default.IsSet() {
					equal(t, d.Name+" "+f.Rancher, at(sparse, f.Rancher), at(object{"v": f.Default.Native()}, "v"))
				}
			}
			equal(t, d.Name, fieldsOf(must(c.Create(d.Kind, "fleet-default", "full", full))(t)), at(full))
			equal(t, d.Name+" configs", len(must(c.List(d.Kind, ""))(t)), 2)
		}
		if _, err := c.Get("amazonec2", "team-a", "a"); err == nil || !strings.Contains(err.Error(), "Amazonec2Config") {
			t.Errorf("an unknown kind gave %v, want the known ones", err)
		}
	})
}

func TestAnUpgradeShowsOnReadsWithoutAWrite(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		before := c.seed("a", object{"apiToken": "t"})
		ok(t, c.AddField(kind, sandbox.Field{Name: "zone", Default: drivers.Text("north")}))
		ok(t, c.AddField(kind, sandbox.Field{Name: "serverType", Default: drivers.Text("medium")}))
		ok(t, c.RemoveField(kind, "apiToken"))

		after := c.read("a")
		equal(t, "fields", fieldsOf(after), `{"backups":false,"serverType":"small","zone":"north"}`)
		equal(t, "version", at(after, "metadata", "resourceVersion"), at(before, "metadata", "resourceVersion"))
		labelled := must(c.Patch(kind, "team-a", "a", object{"metadata": object{"labels": object{"k": "v"}}}))(t)
		equal(t, "generation", at(labelled, "metadata", "generation"), "1")
		equal(t, "a new config", at(c.seed("b", nil), "serverType"), "medium")

		published := c.expect(200, "GET", "/v3/schemas/examplecloudconfig", nil).object
		equal(t, "added", at(published, "resourceFields", "zone", "default"), "north")
		equal(t, "removed", at(published, "resourceFields", "apiToken"), "absent")
	})
}

func TestDeactivatingADriverDeletesItsKindAndConfigs(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", nil)
		events := c.watch("resourceVersion=" + c.version())
		ok(t, c.SetDriverActive(kind, false))
		events.expect("DELETED a", "end")
		equal(t, "reply", c.expect(404, "GET", configs+"/a", nil).text, "404 page not found\n")
		c.expect(200, "GET", "/v3/nodedrivers", nil, `"state":"inactive"`)

		ok(t, c.SetDriverActive(kind, true))
		c.expect(404, "GET", configs+"/a", nil, `"kind":"Status"`)
		c.expect(201, "POST", configs, config(named("a"), nil))
	})
}

func TestANamespaceComesAndGoesWithItsWorkspace(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		const namespace, workspace = local + "/api/v1/namespaces/team-c", "/v3/fleetworkspaces/team-c"
		ok(t, c.AddNamespace("team-c"))
		c.expect(200, "GET", workspace, nil)
		uid := at(c.expect(200, "GET", namespace, nil).object, "metadata", "uid")
		must(c.Create(kind, "team-c", "a", object{"metadata": object{"finalizers": []any{"example.com/hold"}}}))(t)

		ok(t, c.DeleteNamespace("team-c"))
		c.expect(404, "GET", workspace, nil)
		c.expect(404, "GET", namespace, nil, `namespaces "team-c" not found`)

		ok(t, c.AddNamespace("team-c"))
		if at(c.expect(200, "GET", namespace, nil).object, "metadata", "uid") == uid {
			t.Error("the namespace has its old UID")
		}
		_, err := c.Get(kind, "team-c", "a")
		equal(t, "the config is gone", sandbox.IsNotFound(err), true)
	})
}

func TestClustersHaveRanchersShape(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		const cluster = local + "/apis/provisioning.cattle.io/v1/namespaces/team-a/clusters/prod"
		pool := sandbox.Pool{Name: "workers", Kind: kind, ConfigName: "a", Machines: 12}
		ok(t, c.PutCluster("team-a", "prod", pool))
		equal(t, "pools", at(c.expect(200, "GET", cluster, nil).object, "spec", "rkeConfig", "machinePools"),
			`[{"machineConfigRef":{"kind":"ExamplecloudConfig","name":"a"},"name":"workers","quantity":12,"workerRole":true}]`)

		pool.FrozenFields = []string{"backups"}
		ok(t, c.PutCluster("team-a", "prod", pool))
		c.expect(200, "GET", cluster, nil, `"dynamicSchemaSpec":"{\"resourceFields\":{\"backups\":{`)

		ok(t, c.DeleteCluster("team-a", "prod"))
		c.expect(404, "GET", cluster, nil)
	})
}

func (c client) owner(apiVersion, kind, uri string) object {
	metadata := c.expect(200, "GET", local+uri, nil).object["metadata"].(object)
	return object{"apiVersion": apiVersion, "kind": kind, "name": metadata["name"], "uid": metadata["uid"]}
}

func ownedBy(owners ...any) object { return object{"metadata": object{"ownerReferences": owners}} }

func TestTheCleanupSparesOnlyOwnedConfigs(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("owned", ownedBy(c.owner("v1", "Namespace", "/api/v1/namespaces/team-a")))
		c.seed("in-use", nil)
		ok(t, c.PutCluster("team-a", "prod", sandbox.Pool{Name: "workers", Kind: kind, ConfigName: "in-use", Machines: 1}))
		equal(t, "deleted", fmt.Sprint(must(c.Cleanup())(t)), "[team-a/in-use]")
		equal(t, "left", namesOf(c.expect(200, "GET", configs, nil).object), "owned")
	})
}

func TestResetLeavesTheEngineAsItWasAtTheStart(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		c.seed("a", nil)
		ok(t, c.AddNamespace("team-c"))
		ok(t, c.DeleteNamespace("team-b"))
		ok(t, c.RemoveField(kind, "backups"))
		ok(t, c.Reset())
		equal(t, "fields", fieldsOf(must(c.Create(kind, "team-b", "b", nil))(t)), defaults)
		equal(t, "configs", namesOf(c.expect(200, "GET", allConfigs, nil).object), "b")
		c.expect(404, "GET", local+"/api/v1/namespaces/team-c", nil)
	})
}

// Only a real engine has a garbage collector.
func TestANamespaceOwnerKeepsAConfigOnlyWithTheLiveUID(t *testing.T) {
	c := client{t, sandboxtest.Real(t)}
	testenv.SharedKube(t).CollectGarbage(t)
	ok(t, c.PutCluster("team-a", "prod"))
	cluster := c.owner("provisioning.cattle.io/v1", "Cluster", "/apis/provisioning.cattle.io/v1/namespaces/team-a/clusters/prod")
	namespace := c.owner("v1", "Namespace", "/api/v1/namespaces/team-a")
	c.seed("protected", ownedBy(cluster, namespace))
	c.seed("unprotected", ownedBy(cluster))
	namespace["uid"] = "stale"
	c.seed("wrong-uid", ownedBy(namespace))

	ok(t, c.DeleteCluster("team-a", "prod"))
	testenv.Eventually(t, "the collector to leave only the protected config, without its cluster", func() bool {
		left := c.expect(200, "GET", configs, nil)
		return namesOf(left.object) == "protected" && !strings.Contains(left.text, at(cluster, "uid"))
	})
}

// Only a real engine has roles.
func TestAnImpersonatedUserHasOnlyItsRoles(t *testing.T) {
	c := client{t, sandboxtest.Real(t)}
	const rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/team-a/"
	for resource, content := range map[string]object{
		"roles": {"rules": []any{object{"apiGroups": []any{"rke-machine-config.cattle.io"}, "resources": []any{"*"}, "verbs": []any{"list"}}}},
		"rolebindings": {
			"roleRef": object{"kind": "Role", "name": "reader"}, "subjects": []any{object{"kind": "User", "name": "reader"}},
		},
	} {
		content["metadata"] = named("reader")
		must(c.Call("POST", rbac+resource, content))(t)
		t.Cleanup(func() { must(c.Call("DELETE", rbac+resource+"/reader", nil))(t) })
	}
	c.Impersonate("reader")
	testenv.Eventually(t, "the role to apply", func() bool {
		return must(send(c.request(t.Context(), "GET", configs, nil)))(t).code == 200
	})
	c.expect(403, "GET", allConfigs, nil)
	c.expect(403, "POST", configs, config(named("a"), nil))
	c.seed("a", nil)
}

func TestTheMemoryEngineForgetsOldChangesButNoObject(t *testing.T) {
	c := client{t, sandboxtest.Memory(t)}
	start := c.version()
	const count = 20_000
	for i := range count {
		c.seed(fmt.Sprintf("c%05d", i), nil)
	}
	c.watch("resourceVersion="+start).expect("ERROR 410", "end")
	var names []string
	for token := ""; token != "absent"; {
		page := c.expect(200, "GET", configs+"?limit=5000&continue="+token, nil).object
		names, token = append(names, strings.Fields(namesOf(page))...), at(page, "metadata", "continue")
	}
	equal(t, "distinct names in order", slices.IsSorted(names) && len(slices.Compact(names)) == count, true)
}

func BenchmarkTenThousandConfigsInMemory(b *testing.B) {
	rancher := sandboxtest.Memory(b)
	create := func(b *testing.B, name string) {
		if _, err := rancher.Create("Amazonec2Config", "team-a", name, nil); err != nil {
			b.Fatal(err)
		}
	}
	for i := range 10_000 {
		create(b, fmt.Sprint("c", i))
	}
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			if _, err := rancher.List("Amazonec2Config", ""); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("create and delete", func(b *testing.B) {
		for b.Loop() {
			create(b, "one-more")
			if err := rancher.Delete("Amazonec2Config", "team-a", "one-more"); err != nil {
				b.Fatal(err)
			}
		}
	})
}
