package rancher

import (
	"net/http"
	"os"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestShippedRoleAllowsEveryCallInItsWorkspaceAndNoOther(t *testing.T) {
	var role struct {
		NamespacedRules map[string][]tree `yaml:"namespacedRules"`
	}
	check(t, yaml.Unmarshal(must(os.ReadFile("../../deploy/rancher-role.yaml")), &role))

	const rbac, granted = "rbac.authorization.k8s.io", "fleet-default"
	rancher := sandboxtest.RealWith(t, sandbox.Options{Machines: sandbox.V1Beta2})
	for resource, body := range map[string]tree{
		"roles": {"rules": role.NamespacedRules[granted]},
		"rolebindings": {
			"roleRef":  tree{"apiGroup": rbac, "kind": "Role", "name": "paddock"},
			"subjects": []tree{{"apiGroup": rbac, "kind": "User", "name": "paddock"}},
		},
	} {
		path := "/apis/" + rbac + "/v1/namespaces/" + granted + "/" + resource
		body["metadata"] = tree{"name": "paddock"}
		must(rancher.Call(http.MethodPost, path, body))
		t.Cleanup(func() { must(rancher.Call(http.MethodDelete, path+"/paddock", nil)) })
	}
	rancher.Impersonate("paddock")
	client := connect(t, Config{URL: rancher.URL, Token: rancher.Token()})
	testenv.Eventually(t, "the role to take effect", func() bool {
		_, err := client.NamespaceUID(t.Context(), granted)
		return err == nil
	})

	live := create(t, rancher, client, &machineconfig.Object{Namespace: granted, Name: "web"})
	owner := machineconfig.Owner{APIVersion: "v1", Kind: "Namespace", Name: granted, UID: must(client.NamespaceUID(t.Context(), granted))}
	must(client.Update(t.Context(), ocean, live, Patch{Owners: []machineconfig.Owner{owner}}))
	must(client.Objects(t.Context(), ocean, granted))
	must(client.Usage(t.Context(), granted))
	check(t, client.Delete(t.Context(), ocean, live))
	watched := []call{client.configs(ocean, granted).about, client.clusters(granted).about}
	for kind, group := range map[string]string{"MachineDeployment": capiGroup, "Machine": capiGroup, vmKind(ocean): infraGroup, vmKind(ocean) + "Template": infraGroup} {
		about := kindCall(group, kind, granted, ocean)
		if about.verb = verbList; group == capiGroup {
			about.resource.Version = capiVersions[0]
		}
		must(client.send(t.Context(), about, nil))
		watched = append(watched, about)
		about.namespace = workspace
		_, err := client.send(t.Context(), about, nil)
		wantReason(t, err, Forbidden)
	}
	for _, about := range watched {
		testenv.Eventually(t, "a watch of "+about.subject(), func() bool {
			stream, err := client.request(about).Param("watch", "true").Stream(about.attach(t.Context()))
			if err == nil {
				_ = stream.Close()
			}
			return err == nil
		})
	}

	_, err := client.Objects(t.Context(), ocean, workspace)
	wantReason(t, err, Forbidden)
	_, err = client.Usage(t.Context(), workspace)
	wantReason(t, err, Forbidden)
	_, err = client.NamespaceUID(t.Context(), workspace)
	wantReason(t, err, Forbidden)
}
