package drivers_test

import (
	"testing"

	"github.com/paddock/paddock/drivers"
)

func TestMissingNamesEmptyRequiredFields(t *testing.T) {
	d := builtIn.ByName("harvester")
	for _, user := range []drivers.Value{{}, drivers.Text("")} {
		expectFindings(t, d.Missing(drivers.Values{"vmNamespace": drivers.Text("a"), "sshUser": user}), "sshUser", "is required")
	}
}

func TestRequestsGetBetterDefaults(t *testing.T) {
	for _, c := range []struct {
		driver      string
		block, want rawBlock
	}{
		{"amazonec2", nil, rawBlock{"instanceType": "t3a.medium"}},
		{"amazonec2", rawBlock{"instanceType": "m6i.large"}, rawBlock{"instanceType": "t3a.medium"}},
		{"digitalocean", nil, rawBlock{"image": "ubuntu-22-04-x64"}},
		{"linode", nil, rawBlock{"image": "linode/ubuntu24.04"}},
		{"vsphere", nil, rawBlock{"creationType": "template"}},
		{"harvester", rawBlock{"imageName": "a", "diskInfo": ""}, rawBlock{"diskSize": "40"}},
		{"harvester", rawBlock{"imageName": "a", "diskInfo": "{}"}, nil},
		{"harvester", nil, nil},
		{"azure", nil, nil},
	} {
		d := builtIn.ByName(c.driver)
		expectValues(t, c.driver, d.RequestDefaults(c.block.mustValues(t, d)), c.want.mustValues(t, d))
	}
}

func TestEmptyValuesFallBackToRanchersDefaults(t *testing.T) {
	d := builtIn.ByName("vsphere")
	values := rawBlock{"cpuCount": "8", "memorySize": "", "vcenterPort": ""}.mustValues(t, d)
	effective := d.Effective(values)
	for name, want := range map[string]string{"cpuCount": "8", "memorySize": "2048", "diskSize": "20480", "vcenterPort": ""} {
		expect(t, name, effective[name].String(), want)
	}
	expect(t, "a list without a default is set", effective["networks"].IsSet(), false)
	expect(t, "fields in the caller's block", len(values), 3)
}

func TestFieldsApplyByEffectiveValues(t *testing.T) {
	d := builtIn.ByName("vsphere")
	expect(t, "under the default", d.Applies(d.Field("cloneFrom"), nil), false)
	expect(t, "with a template", d.Applies(d.Field("cloneFrom"), drivers.Values{"creationType": drivers.Text("template")}), true)
	expect(t, "without conditions", d.Applies(d.Field("folder"), nil), true)
}

func TestMaskHidesSecretsUserDataAndUnknownFields(t *testing.T) {
	d := builtIn.ByName("amazonec2")
	text, masked := drivers.Text, drivers.Text(drivers.Masked)
	values := drivers.Values{"ami": text("a"), "secretKey": text("b"), "accessKey": text(""), "userdata": text("c"), "new": drivers.List("d"), "blank": text("")}
	want := drivers.Values{"ami": text("a"), "secretKey": masked, "accessKey": text(""), "userdata": masked, "new": masked, "blank": text("")}
	expectValues(t, "for a viewer", d.Mask(values, false), want)
	want["userdata"] = text("c")
	expectValues(t, "for an editor", d.Mask(values, true), want)
	expect(t, "the original", values["secretKey"].String(), "b")
}

func TestAMaskedListStaysAList(t *testing.T) {
	masked := builtIn.ByName("vsphere").Mask(drivers.Values{"cfgparams": drivers.List("a=b", "c=d")}, false)
	expectValues(t, "for a viewer", masked, drivers.Values{"cfgparams": drivers.List(drivers.Masked)})
}
