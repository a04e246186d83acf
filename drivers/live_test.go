package drivers_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

func following(schema drivers.Schema) *drivers.Driver {
	return drivers.NewCatalog([]drivers.Schema{schema}).ByName(schema.RancherName)
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAMatchingRancherChangesNothing(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		expect(t, "driver", asJSON(t, following(publishedSchema(t, d.Name))), asJSON(t, d))
	})
}

func TestTablesFollowTheLiveRancher(t *testing.T) {
	before := asJSON(t, builtIn.All())
	schema := publishedSchema(t, "amazonec2")
	schema.Fields["rootSize"] = drivers.SchemaField{Type: drivers.TypeString, Default: drivers.Text("32")}
	schema.Fields["kmsKey"] = drivers.SchemaField{Type: drivers.TypeString, Password: true}
	schema.Fields["tags"] = drivers.SchemaField{Type: drivers.TypeList}
	schema.Fields["volumeIops"] = drivers.SchemaField{Type: drivers.TypeString, Integer: true, Default: drivers.Text("3000")}
	schema.Fields["roleSecret"] = drivers.SchemaField{Type: drivers.TypeString, Password: true}
	schema.Fields["openPorts"] = drivers.SchemaField{Type: drivers.TypeBoolean}
	for _, name := range []string{"httpTokens", "vpcId", "instanceType"} {
		delete(schema.Fields, name)
	}
	d := following(schema)

	expect(t, "live default", d.Effective(nil)["rootSize"].String(), "32")
	expect(t, "live password", d.Field("kmsKey").Secret, true)
	expect(t, "table's secret", d.Field("secretKey").Secret, true)
	expect(t, "added password", d.Lookup("role_secret").Secret, true)
	expect(t, "added default", d.Field("volumeIops").Default.String(), "3000")
	expect(t, "table's field under a shared name", d.Lookup("openPorts").Rancher, "openPort")
	expect(t, "added field under a shared name", d.ByRancher("openPorts").Name, "rancherOpenPorts")
	expect(t, "dropped field is unsupported", d.Field("httpTokens").Unsupported, true)
	expect(t, "required fields that Rancher has", len(d.Missing(nil)), 5)
	expect(t, "request defaults that Rancher has", len(d.RequestDefaults(nil)), 0)
	expectSilence(t, d.Check(drivers.Values{"httpTokens": drivers.Text("required"), "tags": drivers.List("a=b")}))
	expectFindings(t, d.Check(drivers.Values{"volumeIops": drivers.Text("fast")}).Faults, "volumeIops", "whole number")

	expect(t, "an older catalog", asJSON(t, builtIn.All()), before)
	expect(t, "a newer catalog", asJSON(t, drivers.NewCatalog(nil).All()), before)
}

func TestDriversThatRancherDoesNotRunAreInactive(t *testing.T) {
	catalog := drivers.NewCatalog([]drivers.Schema{{RancherName: "vmwarevsphere", Active: true}, {RancherName: "linode"}})
	for name, want := range map[string]bool{"vsphere": false, "linode": true, "azure": true} {
		expect(t, name, catalog.ByName(name).Inactive, want)
	}
	expect(t, "unsupported with no fields published", catalog.ByName("linode").Field("region").Unsupported, false)
	expect(t, "inactive before Rancher is seen", builtIn.ByName("linode").Inactive, false)
}

func genericSchema() drivers.Schema {
	text := drivers.SchemaField{Type: drivers.TypeString}
	return drivers.Schema{RancherName: "exoscale", Active: true, Fields: map[string]drivers.SchemaField{
		"apiSecretKey":  {Type: drivers.TypeString, Password: true, Default: drivers.Text("changeme")},
		"backupKeys":    {Type: drivers.TypeList, Password: true},
		"diskSize":      {Type: drivers.TypeString, Integer: true, Default: drivers.Text("50"), Description: "Disk size"},
		"securityGroup": {Type: drivers.TypeList},
		"useCloudInit":  {Type: drivers.TypeBoolean},
		"userdata":      text, "cloudConfig": text, "url": text, "apiEndpoint": text, "image": text,
	}}
}

func TestOtherDriversComeFromTheirSchemas(t *testing.T) {
	sleeping := genericSchema()
	sleeping.RancherName, sleeping.Active = "aliyunecs", false
	catalog := drivers.NewCatalog([]drivers.Schema{genericSchema(), sleeping, {RancherName: "otc", Active: true}})
	d := catalog.ByBlock("exoscale_config")

	expect(t, "names", [3]string{d.Block, d.Kind, d.Resource}, [3]string{"exoscaleConfig", "ExoscaleConfig", "exoscaleconfigs"})
	expect(t, "by kind", catalog.ByKind("ExoscaleConfig"), d)
	expect(t, "place in the catalog", catalog.All()[len(builtIn.All())+1], d)
	expect(t, "inactive", [2]bool{d.Inactive, catalog.ByName("aliyunecs").Inactive}, [2]bool{false, true})
	expect(t, "a driver without fields", catalog.ByName("otc"), nil)
	expect(t, "label", d.Field("diskSize").Label, "Disk size")
	for _, f := range d.Fields {
		expect(t, f.Name+" is secret", f.Secret, f.Name == "apiSecretKey" || f.Name == "backupKeys")
		expect(t, f.Name+" is user data", f.UserData, f.Name == "userdata" || f.Name == "cloudConfig")
		expect(t, f.Name+" is an address", f.Address, f.Name == "url" || f.Name == "apiEndpoint")
	}
	expectSilence(t, d.Check(drivers.Values{"diskSize": drivers.Text("-1"), "userdata": drivers.Text("anything")}))
	expectFindings(t, d.Check(drivers.Values{"diskSize": drivers.Text("50G")}).Faults, "diskSize", "whole number")
}

func TestFieldsThatNoTableDescribesAreJudgedByName(t *testing.T) {
	text, flag := drivers.SchemaField{Type: drivers.TypeString}, drivers.SchemaField{Type: drivers.TypeBoolean}
	for _, c := range []struct {
		field drivers.SchemaField
		names string
		want  [3]bool // secret, user data, address
	}{
		{text, "rootPassword rootPass apiToken apiKey clientSecret sshKeyContents privateKeyFile kubeconfig", [3]bool{true, false, false}},
		{text, "startupScript stackscriptData ignitionConfig", [3]bool{false, true, false}},
		{drivers.SchemaField{Type: drivers.TypeList}, "additionalUserData", [3]bool{false, true, false}},
		{text, "cacert caBundle apiPort port httpProxy tokenUrl", [3]bool{false, false, true}},
		{flag, "insecure insecureTls skipTlsVerify sslVerify disableSsl", [3]bool{false, false, true}},
		{text, "description secretName httpTokens sshPort keyPair transport bypass", [3]bool{}},
		{flag, "usePassword runScript dedicatedHost", [3]bool{}},
	} {
		for name := range strings.FieldsSeq(c.names) {
			f := following(drivers.Schema{RancherName: "other", Fields: map[string]drivers.SchemaField{name: c.field}}).Field(name)
			expect(t, name, [3]bool{f.Secret, f.UserData, f.Address}, c.want)
		}
	}
}
