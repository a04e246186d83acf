package drivers_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

func TestEveryUpstreamDriverHasATable(t *testing.T) {
	paths, _ := filepath.Glob("testdata/fields/*.json")
	var want, got []string
	for _, path := range paths {
		want = append(want, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	for _, d := range builtIn.All() {
		got = append(got, d.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDriversAreFoundByEveryName(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		want := upstreamOf(t, d)
		expect(t, "names", [4]string{d.RancherName, d.Block, d.Kind, d.Resource}, [4]string{want.RancherDriver, want.Block, want.Kind, want.Resource})
		expect(t, "by Rancher's name", builtIn.ByName(want.RancherDriver), d)
		expect(t, "by kind", builtIn.ByKind(want.Kind), d)
		for _, key := range []string{want.Block, want.TerraformBlock, want.RancherDriver + "Config"} {
			expect(t, key, builtIn.ByBlock(key), d)
		}
	})
	if builtIn.ByName("x") != nil || builtIn.ByBlock("azure") != nil || builtIn.ByKind("VsphereConfig") != nil {
		t.Error("found a driver under a name that it does not have")
	}
}

func TestEveryFieldMatchesUpstream(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		facts := upstreamOf(t, d)
		expect(t, "number of fields", len(d.Fields), len(facts.Fields))
		for _, want := range facts.Fields {
			f := d.Field(want.Name)
			if f == nil {
				t.Errorf("%s is missing", want.Name)
				continue
			}
			expect(t, f.Name+" spellings", [2]string{f.Terraform, f.Rancher}, [2]string{want.Terraform, want.Rancher})
			expect(t, f.Name+" type", f.Type, want.Type)
			expect(t, f.Name+" successor", f.ReplacedBy, want.ReplacedBy)
			expect(t, f.Name+" integer, required, secret, credential, any case, deprecated",
				[6]bool{f.Integer, f.Required, f.Secret, f.Credential, f.AnyCase, f.Deprecated},
				[6]bool{want.Integer, want.Required, want.Secret, want.Credential, want.AnyCase, want.ReplacedBy != ""})
			for _, spelling := range []string{want.Name, want.Terraform, want.Rancher} {
				if spelling != "" {
					expect(t, "look-up of "+spelling, d.Lookup(spelling), f)
				}
			}
			if want.Rancher != "" {
				expect(t, "by Rancher's "+want.Rancher, d.ByRancher(want.Rancher), f)
				expectValues(t, "default", drivers.Values{f.Name: f.Default}, drivers.Values{f.Name: want.Default})
			}
			if want.Allowed != nil {
				expect(t, f.Name+" values", sortedList(f.Allowed), sortedList(want.Allowed))
				expect(t, f.Name+" open", f.Open, !want.Enforced)
			}
		}
	})
}

func sortedList(words []string) string { return strings.Join(slices.Sorted(slices.Values(words)), " ") }

func TestUserDataAndAddressesAreMarked(t *testing.T) {
	var userData, addresses []string
	for _, d := range builtIn.All() {
		for _, f := range d.Fields {
			if f.UserData {
				userData = append(userData, d.Name+"."+f.Name)
			}
			if f.Address {
				addresses = append(addresses, d.Name+"."+f.Name)
			}
		}
	}
	expect(t, "user data", sortedList(userData), "amazonec2.userdata azure.customData digitalocean.userdata google.userData "+
		"harvester.cloudConfig harvester.networkData harvester.userData linode.stackscriptData nutanix.cloudInit openstack.userDataFile "+
		"vsphere.cfgparams vsphere.cloudConfig vsphere.cloudinit vsphere.vappProperties")
	expect(t, "addresses", sortedList(addresses), "amazonec2.endpoint amazonec2.insecureTransport azure.environment "+
		"harvester.kubeconfigContent nutanix.endpoint nutanix.insecure nutanix.port openstack.authUrl openstack.cacert "+
		"openstack.endpointType openstack.insecure vsphere.vcenter vsphere.vcenterPort")
}

func TestTablesCanBeShownAsForms(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		var groups []string
		for _, f := range d.Fields {
			groups = append(groups, f.Group)
			if f.Label == "" || !strings.HasSuffix(f.Description, ".") {
				t.Errorf("%s needs a label, and a description that is a sentence", f.Name)
			}
			if f.Required && f.Group != drivers.MainGroup {
				t.Errorf("%s is required, so it belongs in the first group", f.Name)
			}
			expect(t, f.Name+" has a list's control", f.Control == drivers.ControlKeyValues, f.Control != "" && f.Type == drivers.TypeList)
			for _, condition := range f.AppliesWhen {
				other := d.Field(condition.Field)
				if other == nil || slices.ContainsFunc(other.AppliesWhen, func(c drivers.Condition) bool { return c.Field == f.Name }) {
					t.Errorf("%s depends on %s, which is missing or is hidden by it in turn", f.Name, condition.Field)
				}
			}
		}
		groups = slices.Compact(groups)
		expect(t, "first group", groups[0], drivers.MainGroup)
		expect(t, "groups, each in one piece", len(slices.Compact(slices.Sorted(slices.Values(groups)))), len(groups))
	})
}

func TestLookupTakesOnlyRealSpellings(t *testing.T) {
	harvester, vsphere := builtIn.ByName("harvester"), builtIn.ByName("vsphere")
	expect(t, "snake_case of a field that the provider lacks", harvester.Lookup("enable_secure_boot"), harvester.Field("enableSecureBoot"))
	for what, f := range map[string]*drivers.Field{
		"wrong case":               vsphere.Lookup("CloneFrom"),
		"empty spelling":           harvester.Lookup(""),
		"Rancher's name as a Name": vsphere.Field("network"),
		"a Name as Rancher's":      vsphere.ByRancher("networks"),
		"empty Rancher name":       builtIn.ByName("azure").ByRancher(""),
	} {
		expect(t, what, f, nil)
	}
}

func TestMisspellingsGetTheNearestName(t *testing.T) {
	for typo, want := range map[string]string{
		"instancetype": "instanceType", "instance-type": "instanceType", "instnaceType": "instanceType",
		"userData": "userdata", "security_groop": "securityGroups", "securityGroupIds": "securityGroups",
		"subnet": "subnetId", "vpc": "vpcId", "amiId": "ami", "regoin": "region",
		"colour": "", "x": "", "": "", strings.Repeat("region", 1<<17): "",
	} {
		expect(t, typo[:min(len(typo), 20)], builtIn.ByName("amazonec2").Suggest(typo), want)
	}
	expect(t, "any list", drivers.Nearest("lables", []string{"annotations", "labels"}), "labels")
	expect(t, "no candidates", drivers.Nearest("labels", nil), "")
}
