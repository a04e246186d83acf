package drivers_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

func TestEveryFindingHasADocumentedCode(t *testing.T) {
	listed, err := os.ReadFile("../client/wire/codes.go") // the manual refers to it
	if err != nil {
		t.Fatal(err)
	}
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		rules := rulesOf(t, d)
		for _, c := range rules.Cases {
			report := d.Check(rules.with(t, d, c.Set))
			for _, finding := range slices.Concat(report.Faults, report.Warnings, d.Missing(nil)) {
				if !strings.Contains(string(listed), `Code = "`+string(finding.Code)+`"`) {
					t.Errorf("client/wire/codes.go lacks the code of %+v", finding)
				}
			}
		}
	})
}

// A preset is part of a block, so it may have the faults that adding a field would mend.
func TestOnlyAnAbsentFieldIsRequiredOrNeeded(t *testing.T) {
	for _, c := range []struct {
		driver string
		set    rawBlock
		want   wire.Code
	}{
		{"amazonec2", rawBlock{"keypairName": "ops"}, wire.CodeNeedsField},
		{"amazonec2", rawBlock{"ipv6AddressOnly": true}, wire.CodeNeedsField},
		{"amazonec2", rawBlock{"ipv6AddressOnly": true, "ipv6AddressCount": "0"}, wire.CodeConflictingFields},
		{"harvester", rawBlock{"diskInfo": "", "imageName": "a"}, wire.CodeRequired},
		{"harvester", rawBlock{"diskInfo": "", "imageName": "a", "diskSize": "0"}, wire.CodeOutOfRange},
		{"harvester", rawBlock{"networkData": "ethernets: {}"}, wire.CodeInvalidValue},
		{"openstack", rawBlock{"flavorName": ""}, wire.CodeRequired},
		{"vsphere", rawBlock{"cloneFrom": ""}, wire.CodeRequired},
		{"vsphere", rawBlock{"creationType": "", "os": "windows"}, wire.CodeNeedsField},
		{"vsphere", rawBlock{"creationType": "legacy", "os": "windows"}, wire.CodeConflictingFields},
	} {
		d := builtIn.ByName(c.driver)
		if faults := d.Check(rulesOf(t, d).with(t, d, c.set)).Faults; len(faults) != 1 || faults[0].Code != c.want {
			t.Errorf("%v: want one fault that is %s, got %+v", c.set, c.want, faults)
		}
	}
}
