package e2e

import (
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/examples"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestEveryExampleBecomesReadyWithoutAWarning(t *testing.T) {
	s := startOn(t, "", sandboxtest.Real(t))
	files, err := examples.Requests.ReadDir(".")
	s.ok(err)
	equal(t, "examples", len(files), 9)
	for _, file := range files {
		request, err := examples.Requests.ReadFile(file.Name())
		s.ok(err)
		equal(t, "the warnings of "+file.Name(), s.Create(request).Warnings, []wire.Fault{})
	}
}

func TestFieldsThatTheTerraformProviderLosesReachRancher(t *testing.T) {
	s := start(t)
	const script = "#!/bin/sh\ntrue\n"
	for _, c := range []struct{ request, want object }{
		{
			object{"generate_name": "g", "google_config": object{
				"project": "p", "zone": "us-east1-b", "disk_size": 10, "disk_type": "pd-ssd", "machine_image": "p/global/images/i", "machine_type": "n2-standard-2", "network": "n",
				"preemptable": true, "sub_network": "sub", "use_internal_ip": true, "use_internal_ip_only": true, "user_data": script, "username": "me",
			}},
			object{"preemptible": true, "subnetwork": "sub", "useInternalIp": true, "useInternalIpOnly": true, "userdata": script, "username": "me"},
		},
		{ec2("e", object{"access_key": "id", "secret_key": "key"}), object{"accessKey": "id", "secretKey": "key"}},
		{object{"generate_name": "a", "azure_config": object{"docker_port": 2377}}, object{"dockerPort": "2377"}},
	} {
		live := s.live(s.Create(c.request))
		for name, want := range c.want {
			equal(t, name, live[name], want)
		}
	}
}
