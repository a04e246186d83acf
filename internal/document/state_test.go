package document_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/document"
)

func TestStateGivesTheIdentitiesOfManagedConfigs(t *testing.T) {
	const (
		managed = `"mode": "managed", "type": "rancher2_machine_config_v2"`
		source  = `"mode": "data", "type": "rancher2_machine_config_v2"`
		values  = `{"id": "edge/nc-a", "fleet_namespace": "edge", "kind": "AzureConfig", "name": "nc-a", "azure_config": [{"client_secret": "x"}]}`
		pulumi  = `"type": "rancher2:index/machineConfigV2:MachineConfigV2", "id": "edge/nc-a"`
		outputs = `"outputs": {"fleetNamespace": "edge", "kind": "AzureConfig", "name": "nc-a"}`
	)
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for _, c := range []struct {
		name, text string
		addresses  []string
	}{
		{"state file", `{"version": 4, "resources": [
			{` + managed + `, "name": "one", "instances": [{"attributes": ` + values + `}, {"deposed": "1f", "attributes": ` + values + `}]},
			{` + managed + `, "name": "count", "instances": [{"index_key": 0, "attributes": ` + values + `}]},
			{` + managed + `, "module": "module.a[\"x\"].module.b", "name": "each", "instances": [{"index_key": "a\u0026b", "attributes": ` + values + `}]},
			{` + source + `, "name": "read", "instances": [{"attributes": ` + values + `}]},
			{"mode": "managed", "type": "other", "name": "o", "instances": [{"attributes": {"name": ` + deep + `, "kind": {"a": 1}, "id": 7}}]}]}`,
			[]string{"rancher2_machine_config_v2.one", "rancher2_machine_config_v2.count[0]", `module.a["x"].module.b.rancher2_machine_config_v2.each["a&b"]`}},
		{"terraform show", `{"format_version": "1.0", "values": {"root_module": {
			"resources": [{"address": "root", ` + managed + `, "values": ` + values + `}, {"address": "read", ` + source + `, "values": ` + values + `},
				{"address": "root", "deposed_key": "1f", ` + managed + `, "values": ` + values + `}],
			"child_modules": [{"child_modules": [{"resources": [{"address": "nested", ` + managed + `, "values": ` + values + `}]}]}]}}}`,
			[]string{"root", "nested"}},
		{"terraform show of nothing", `{"format_version": "1.0"}`, nil},
		{"pulumi", `{"version": 3, "deployment": {"resources": [
			{"urn": "stack", "type": "pulumi:pulumi:Stack", "outputs": {"name": ["x"]}},
			{"urn": "plain", ` + pulumi + `, ` + outputs + `},
			{"urn": "replaced", "delete": true, ` + pulumi + `, ` + outputs + `},
			{"urn": "read", "external": true, ` + pulumi + `, ` + outputs + `},
			{"urn": "secret", ` + pulumi + `, "outputs": {"kind": {"plaintext": "\"AzureConfig\""}, "name": {"ciphertext": "x"}}}]}}`,
			[]string{"plain", "secret"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var want []document.Identity
			for _, address := range c.addresses {
				want = append(want, document.Identity{Namespace: "edge", Kind: "AzureConfig", Name: "nc-a", Address: address})
			}
			for _, text := range []string{c.text, asUTF16("\uFEFF"+c.text, binary.LittleEndian)} {
				if got, err := document.ReadState([]byte(text)); err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v and %v, want %v", got, err, want)
				}
			}
		})
	}
}

func TestWhatIsNotStateIsNamed(t *testing.T) {
	for text, says := range map[string]string{
		``:                                     "empty",
		`resource "x" "hunter2" {}`:            "terraform show -json",
		`["hunter2"]`:                          "not state",
		`{"generateName": "hunter2"}`:          "not state",
		`{"version": 3, "lineage": "a"}`:       "version 4",
		`{"encrypted_data": "hunter2"}`:        "encrypted",
		`{"planned_values": {"a": "hunter2"}}`: "a plan",
		`{"deployment": {"resources": [{"urn": "pool", "type": "rancher2:index/machineConfigV2:MachineConfigV2"}]}}`: `"pool" has no readable`,
	} {
		_, err := document.ReadState([]byte(text))
		if got := faultsOf(t, err)[0].Detail; !strings.Contains(got, says) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", text, got, says)
		}
	}
}
