package document_test

import (
	"testing"

	"github.com/paddock/paddock/internal/document"
)

// sorted says what a file of one object is taken for.
func sorted(t *testing.T, text string) string {
	t.Helper()
	documents, skipped, err := document.ReadAll([]byte(text))
	switch {
	case err != nil || len(documents)+len(skipped) != 1:
		t.Fatalf("%s: got %v, %v and %v", text, documents, skipped, err)
	case len(skipped) == 1:
		return "skipped"
	case documents[0].Manifest:
		return "manifest"
	}
	return "request"
}

func TestOnlyOtherKindsAreSkipped(t *testing.T) {
	for want, heads := range map[string][]string{
		"manifest": {
			"apiVersion: rke-machine-config.cattle.io/v2, kind: AzureConfig",
			"apiVersion: rke-machine-config.cattle.io, kind: AzureConfig",
			"apiVersion: rke-machine-config.cattle.io.v1, kind: OtcConfig",
			"apiVersion: RKE-Machine-Config.cattle.io/v1, kind: OtcConfig",
			"apiVersion: rke-machine-configs.cattle.io/v1, kind: Azure",
			"apiVersion: rke-mahcine-config.catle.io/v1, kind: OtcConfig",
			"apiVersion: rke-machine-config.rancher.com/v1, kind: OtcConfig",
			"apiVersion: machine-config.cattle.io/v1, kind: OtcConfig",
			"apiVersion: rke-machine.cattle.io/v1, kind: OtcConfig",
			"apiVersion: provisioning.cattle.io/v1, kind: OtcConfig",
			"apiVersion: management.cattle.io/v3, kind: HarvesterConfig, spec: {}",
			"apiVersion: harvesterhci.io/v1beta1, kind: harvesterconfig",
			"apiVersion: example.test/v1, kind: VSphereConfig",
			"apiVersion: <no value>, kind: AzureConfig",
			"apiVersion: v1, kind: OtcConfig",
			"apiVersion: /v1, kind: AzureConfig",
			"kind: azureconfig",
			"type: rke-machine-configs.cattle.io.azureconfig",
			"type: rke-machine-config.cattle.io/v1",
			"type: rke.cattle.io.azureconfig",
			"type: azureconfig",
			"cloudConfig: x",
		},
		"skipped": {
			"apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfig",
			"apiVersion: helm.cattle.io/v1, kind: HelmChartConfig",
			"apiVersion: eks.cattle.io/v1, kind: EKSClusterConfig",
			"apiVersion: management.cattle.io/v3, kind: AuthConfig, type: azureADConfig",
			"apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig",
			"apiVersion: provider.giantswarm.io/v1alpha1, kind: AzureConfig, spec: {}",
			"apiVersion: rke-machine.cattle.io/v1, kind: AzureMachineTemplate",
			"apiVersion: v1, kind: Config",
			"apiVersion: v1, kind: ConfigMap",
			"apiVersion: v1, kind: Secret, type: rke.cattle.io/machine-config",
			"type: provisioning.cattle.io.cluster",
			"type: secret",
		},
		"request": {
			"generateName: a",
			"azure_config: {}",
			"generateName: a, type: some.thing",
			"kind: Secret",
		},
	} {
		for _, head := range heads {
			if got := sorted(t, "{"+head+", metadata: {name: a}}"); got != want {
				t.Errorf("%s: got %s, want %s", head, got, want)
			}
		}
	}
}

func TestRanchersTypeStandsForAPIVersionAndKind(t *testing.T) {
	for _, head := range []string{
		"type: rke-machine-config.cattle.io.amazonec2config",
		"type: rke-machine-config.cattle.io.amazonec2configs\nkind:",
		"type: rke-machine-config.cattle.io.Amazonec2Config\nkind: Amazonec2Config",
	} {
		documents, _, err := document.ReadAll([]byte(head + "\nmetadata: {name: a}"))
		if err != nil {
			t.Fatal(err)
		}
		n := documents[0].Node
		if got := asJSON(t, document.NewList(n.Get("apiVersion"), n.Get("kind"), n.Get("type"))); got != `["rke-machine-config.cattle.io/v1","Amazonec2Config",null]` {
			t.Errorf("%s: got %s", head, got)
		}
	}
}
