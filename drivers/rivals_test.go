package drivers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

func TestRivalsChooseTheSameThing(t *testing.T) {
	for field, want := range map[string]string{
		"openstack.flavorName":     "flavorId",
		"openstack.userDomainName": "domainName domainId userDomainId",
		"openstack.tenantName":     "applicationCredentialId applicationCredentialName tenantId",
		"harvester.diskInfo":       "imageName diskSize diskBus",
		"harvester.diskSize":       "diskInfo",
		"vsphere.datastore":        "datastoreCluster",
		"azure.availabilityZone":   "availabilitySet",
		"amazonec2.ami":            "",
		"amazonec2.unknown":        "",
	} {
		driver, name, _ := strings.Cut(field, ".")
		expect(t, field, strings.Join(builtIn.ByName(driver).Rivals(name), " "), want)
	}
}

func TestEveryIdIsARivalOfItsName(t *testing.T) {
	d := builtIn.ByName("openstack")
	for _, f := range d.Fields {
		stem, isName := strings.CutSuffix(f.Name, "Name")
		if id := stem + "Id"; isName && stem != "volume" && d.Field(id) != nil && !slices.Contains(d.Rivals(id), f.Name) {
			t.Errorf("%s is no rival of %s", f.Name, id)
		}
	}
}

func TestEachDriverNamesItsImage(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		marked := slices.DeleteFunc(slices.Clone(d.Fields), func(f drivers.Field) bool { return !f.Image })
		expect(t, "image fields", len(marked), 1)
	})
	for _, c := range []struct {
		driver string
		block  rawBlock
		want   string
	}{
		{"amazonec2", rawBlock{"ami": "ami-1"}, "ami-1"},
		{"amazonec2", nil, ""},
		{"linode", nil, "linode/ubuntu18.04"},
		{"openstack", rawBlock{"imageId": "7"}, "7"},
		{"vsphere", rawBlock{"cloneFrom": "unused", "boot2dockerUrl": "os.iso"}, "os.iso"},
		{"harvester", rawBlock{"imageName": "old"}, "old"},
		{"harvester", rawBlock{"imageName": "old", "diskInfo": `{"disks": [{"imageName": "a"}, {"imageName": "b", "bootOrder": 2}, {"bootOrder": 1}]}`}, "b"},
	} {
		d := builtIn.ByName(c.driver)
		expect(t, c.driver, d.ImageOf(c.block.mustValues(t, d)), c.want)
	}
	expect(t, "another driver", following(genericSchema()).ImageOf(drivers.Values{"image": drivers.Text("noble")}), "noble")
	expect(t, "a secret", allSecret(t)[0].ImageOf(drivers.Values{"ami": drivers.Text("ami-1")}), drivers.Masked)
}
