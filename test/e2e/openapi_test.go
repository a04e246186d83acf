package e2e

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/test/apptest"
)

func TestRequestsAndRepliesKeepToTheOpenAPIDocument(t *testing.T) {
	s := start(t)
	response, err := apptest.HTTP.Get(s.URL + "/openapi.json")
	s.ok(err)
	defer response.Body.Close()
	spec, err := jsonschema.UnmarshalJSON(response.Body)
	s.ok(err)
	equal(t, "the version", spec.(object)["openapi"], "3.1.0")
	compiler := jsonschema.NewCompiler()
	s.ok(compiler.AddResource("urn:paddock", spec))
	check := func(schema string, body []byte) error {
		compiled, err := compiler.Compile("urn:paddock#/components/schemas/" + schema)
		s.ok(err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
		s.ok(err)
		return compiled.Validate(value)
	}

	request, err := json.Marshal(ec2("a", object{"secretKey": "x", "monitoring": true}))
	s.ok(err)
	s.ok(check("MachineConfigV2", request))
	for _, driver := range drivers.NewCatalog(nil).All() {
		if check("MachineConfigV2", []byte(`{"generateName": "a", "`+driver.Block+`": {"colour": "red"}}`)) == nil {
			t.Errorf("the document does not describe %s", driver.Block)
		}
	}

	s.ok(check("MachineConfigPatch", []byte(`{"labels": {"env": null}, "driftPolicy": null, "amazonec2Config": {"httpTokens": null, "ami": "ami-2"}}`)))
	if check("MachineConfigPatch", []byte(`{"amazonec2Config": {"monitoring": "yes"}}`)) == nil {
		t.Error("the document does not type a patch")
	}

	created := s.Do("POST", "/machine-configs?wait=60s", request).Want(201)
	config := s.Use(s.rancher, created.Config(), "prod", 3)
	s.outsideEdit(config, object{"openPort": []string{"22"}})
	s.AwaitState(config, wire.StateDrifted, "")
	s.must(s.rancher.Create(doKind, namespace, "stray", object{}))
	path := apptest.Path(config)
	for _, c := range []struct {
		schema string
		reply  *apptest.Reply
	}{
		{"MachineConfig", created},
		{"MachineConfigList", s.Do("GET", "/machine-configs", nil)},
		{"Problem", s.Do("PATCH", path, ec2Patch(object{"ami": "ami-2"}))},
		{"ApplyResult", s.Do("POST", "/apply", chart)},
		{"RevisionList", s.Do("GET", path+"/revisions", nil)},
		{"EventList", s.Do("GET", "/events", nil)},
		{"UnmanagedList", s.Do("GET", "/unmanaged", nil)},
		{"AdoptResult", s.Do("POST", "/adopt", adoption(doKind, "stray"))},
		{"DriverList", s.Do("GET", "/drivers", nil)},
		{"RancherSummary", s.Do("GET", "/rancher", nil)},
	} {
		if err := check(c.schema, c.reply.Body); err != nil {
			t.Errorf("%s: %v", c.schema, err)
		}
	}
}
