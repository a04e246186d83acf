package drivers_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

func TestUserDataIsMeasuredAsTheCloudGetsIt(t *testing.T) {
	config := func(size int) string { return "#cloud-config\nfinal_message: " + strings.Repeat("a", size) }
	noise := make([]byte, 14_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range []struct{ name, driver, text, want string }{
		{"room for the join script", "amazonec2", config(4000), "silent"},
		{"no room for it", "amazonec2", config(8000), "warned"},
		{"over by itself", "amazonec2", config(17_000), "refused"},
		{"comments are dropped", "amazonec2", "#cloud-config\n#" + strings.Repeat("a", 50_000), "silent"},
		{"a script is compressed", "amazonec2", "#!/bin/sh\n" + strings.Repeat("ls\n", 10_000), "silent"},
		{"unless it cannot be", "amazonec2", "#!/bin/sh\n#" + hex.EncodeToString(noise), "refused"},
		{"base64 counts", "openstack", config(50_000), "refused"},
		{"azure", "azure", config(66_000), "refused"},
		{"digitalocean", "digitalocean", config(66_000), "refused"},
		{"google has more room", "google", config(66_000), "silent"},
		{"google", "google", config(270_000), "refused"},
		{"an argument", "harvester", config(140_000), "refused"},
		{"an argument", "nutanix", config(140_000), "refused"},
	} {
		expect(t, c.name, outcome(checkUserData(c.driver, c.text)), c.want)
	}
}

func TestTagsStayWithinTheCloudsLimits(t *testing.T) {
	pairs := func(count int) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf("k%d,v", i)
		}
		return strings.Join(items, ",")
	}
	for tags, want := range map[string]string{
		pairs(40): "silent", pairs(50): "refused",
		"k," + strings.Repeat("é", 256): "silent", "k," + strings.Repeat("v", 257): "refused",
	} {
		expect(t, tags[:10], outcome(builtIn.ByName("amazonec2").Check(drivers.Values{"tags": drivers.Text(tags)})), want)
	}
}

func TestOnlyEndedReleasesAreCalledRetired(t *testing.T) {
	for want, images := range map[string]string{
		"warned": "ubuntu-16-04-x64 ubuntu-20-04-x64 ubuntu-23-10-x64 linode/ubuntu18.04 linode/ubuntu23.10 linode/ubuntu16.04lts linode/centos7 centos-stream-8-x64 " +
			"debian-10-x64 ubuntu-1804-bionic-v20230605 canonical:0001-com-ubuntu-server-focal:20_04-lts:latest OpenLogic:CentOS:7_9:latest",
		"silent": "ubuntu-22-04-x64 linode/ubuntu24.04 debian-12-x64 centos-stream-9-x64 ubuntu-2204-jammy-v20220420 ubuntu-2404-noble-amd64-v20241004 " +
			"canonical:ubuntu-24_04-lts:server:24.04.202410120 canonical:ubuntu-24_04-lts:server:24.04.202412100 ubuntu-24-04-build-1804 123456",
	} {
		for image := range strings.FieldsSeq(images) {
			expect(t, image, outcome(builtIn.ByName("digitalocean").Check(drivers.Values{"image": drivers.Text(image)})), want)
		}
	}
}

func TestNoFieldTakesAPlaceholder(t *testing.T) {
	for _, d := range append(builtIn.All(), following(genericSchema())) {
		for _, f := range d.Fields {
			value := drivers.Text("<no value>")
			switch f.Type {
			case drivers.TypeBoolean:
				continue
			case drivers.TypeList:
				value = drivers.List("<nil>")
			}
			faults := about(f.Name, d.Check(drivers.Values{f.Name: value}).Faults)
			if len(faults) == 0 || faults[0].Code != wire.CodePlaceholder {
				t.Errorf("%s.%s: got %+v", d.Name, f.Name, faults)
			}
		}
	}
	expect(t, "ordinary text", drivers.Placeholder("no value <nil"), "")
}
