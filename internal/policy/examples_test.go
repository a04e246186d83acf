package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/test/apptest"
)

func loadExamplePolicies(t testing.TB, s *apptest.Server) {
	t.Helper()
	for _, name := range examplesIn(t, "policies") {
		s.Do("PUT", "/policies/"+name, example(t, "policies/"+name)).Want(200)
	}
}

// breaches are merge patches, by the driver of the example request that each makes break a policy.
var breaches = map[string][][2]string{
	"allowed-regions": {
		{"amazonec2", "amazonec2Config: {region: us-east-1}"},
		{"amazonec2", "amazonec2Config: {endpoint: ec2.example.com}"},
		{"azure", "azureConfig: {location: null}"},
		{"digitalocean", "digitaloceanConfig: {region: nyc1}"},
		{"google", "googleConfig: {zone: us-central1-a}"},
		{"linode", "linodeConfig: {region: us-east}"},
	},
	"allowed-sizes": {
		{"amazonec2", "amazonec2Config: {instanceType: m6i.32xlarge}"},
		{"amazonec2", "amazonec2Config: {rootSize: 1000}"},
		{"vsphere", "vsphereConfig: {cpuCount: 16}"},
		{"vsphere", "vsphereConfig: {memorySize: 65536}"},
	},
	"encrypted-disks": {{"amazonec2", "amazonec2Config: {encryptEbsVolume: null}"}},
	"imdsv2":          {{"amazonec2", "amazonec2Config: {httpTokens: optional}"}, {"amazonec2", "amazonec2Config: {httpTokens: null}"}},
	"required-labels": {{"harvester", "labels: {team: null}"}, {"harvester", `labels: {env: ""}`}},
	"no-inline-credentials": {
		{"amazonec2", "amazonec2Config: {accessKey: a, secretKey: b}"},
		{"azure", "azureConfig: {clientSecret: a}"},
		{"digitalocean", "digitaloceanConfig: {accessToken: a}"},
		{"linode", "linodeConfig: {token: a}"},
		{"vsphere", "vsphereConfig: {password: a}"},
	},
}

func TestEachExamplePolicyPassesTheExampleRequestsAndCatchesItsBreaches(t *testing.T) {
	s := start(t, nil)
	loadExamplePolicies(t, s)
	paths := map[string]string{}
	for _, driver := range drivers.NewCatalog(nil).All() {
		config := s.Do("POST", configs, example(t, driver.Name)).Want(201).Config()
		equal(t, "the warnings of "+driver.Name, warnings(config), "")
		paths[driver.Name] = apptest.Path(config)
	}
	for _, name := range examplesIn(t, "policies") {
		if len(breaches[name]) == 0 {
			t.Errorf("no breach of %s is tested", name)
		}
		for _, breach := range breaches[name] {
			body := string(s.Do("PATCH", paths[breach[0]]+"?dryRun=true", breach[1]).Body)
			contains(t, body, "Policy "+name+": ")
			equal(t, "whether "+name+" failed to run", strings.Contains(body, "could not be evaluated"), false)
		}
	}
}

func TestEachExamplePresetMakesAConfigThatMeetsTheExamplePolicies(t *testing.T) {
	s := start(t, nil)
	loadExamplePolicies(t, s)
	locked := map[string]string{"ec2-standard": "amazonec2Config: {zone: c}", "vsphere-standard": "vsphereConfig: {vcenter: other.example.com}"}
	for _, name := range examplesIn(t, "presets") {
		s.Do("PUT", "/presets/"+name, example(t, "presets/"+name)).Want(200)
		request := "generateName: web\nlabels: {team: ledger, env: prod}\npreset: " + name + "\n"
		equal(t, "the warnings of "+name, warnings(s.Do("POST", configs, request).Want(201).Config()), "")
		s.Do("POST", configs, request+locked[name]).Refused(422, wire.CodeInvalid, "locked by the preset")
	}
}

func ec2Requests(t testing.TB, count int) string {
	var file strings.Builder
	request := example(t, "amazonec2")
	for i := range count {
		file.WriteString("---\n" + strings.Replace(request, "ledger-workers", fmt.Sprint("web-", i), 1))
	}
	return file.String()
}

func BenchmarkDryApplyOfAThousandDocuments(b *testing.B) {
	s, file := start(b, nil), ec2Requests(b, 1000)
	apply := func(b *testing.B) {
		for b.Loop() {
			s.Do("POST", "/apply?dryRun=true", file).Want(200)
		}
	}
	b.Run("no policies", apply)
	loadExamplePolicies(b, s)
	b.Run("six policies", apply)
}

func BenchmarkTryAgainstTenThousandConfigs(b *testing.B) {
	s, policy := start(b, nil), example(b, "policies/allowed-sizes")
	s.Do("POST", "/apply", ec2Requests(b, 10_000)).Want(200)
	for b.Loop() {
		s.Do("POST", "/policies/sizes/try", policy).Want(200)
	}
}
