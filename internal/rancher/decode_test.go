package rancher

import (
	"maps"
	"reflect"
	"testing"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

func TestDecodingKeepsFieldsAndLeavesOutTheRest(t *testing.T) {
	driver := drivers.NewCatalog([]drivers.Schema{{RancherName: "zeta", Active: true, Fields: map[string]drivers.SchemaField{
		"type": {Type: drivers.TypeString}, "size": {Type: drivers.TypeString}, "tags": {Type: drivers.TypeList},
	}}}).ByName("zeta")
	raw := stored(driver.Kind, "web", "4")
	maps.Copy(raw, tree{
		"type": "cx22", "size": nil, "tags": nil, "disk": 9007199254740993, "price": 0.5, "ports": []any{22, nil, "x"}, "blank": nil,
		"id": "team/web", "links": tree{"self": "x"}, "common": nil, "status": tree{},
	})
	maps.Copy(raw["metadata"].(tree), tree{
		"generation": 3, "generateName": "nc-web-", "deletionTimestamp": "2030-01-01T00:00:00Z",
		"labels": tree{machineconfig.InstallationLabel: "here"},
		"annotations": tree{
			"note": "kept", machineconfig.UIDAnnotation: "u1", machineconfig.SerialAnnotation: "7",
			"kubectl.kubernetes.io/last-applied-configuration": "secret", "objectset.rio.cattle.io/applied": "secret",
		},
	})

	want := &machineconfig.Object{
		Namespace: "team", Name: "web", GenerateName: "nc-web-", UID: "uid-web", ResourceVersion: "4", Generation: 3, Terminating: true,
		Fields: drivers.Values{
			"type": drivers.Text("cx22"), "size": drivers.Text(""), "tags": drivers.List(), "blank": drivers.Text(""),
			"disk": drivers.Text("9007199254740993"), "price": drivers.Text("0.5"), "ports": drivers.List("22", "", "x"),
		},
		Annotations: map[string]string{"note": "kept"},
		Marks:       machineconfig.Marks{Installation: "here", UID: "u1", Serial: 7},
	}
	if got, err := scripted(t, answer(200, raw)).Get(t.Context(), driver, "team", "web"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
