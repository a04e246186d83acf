package e2e

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/test/apptest"
)

func TestAConfigOverRanchersBodyLimitFailsUntilItIsShortened(t *testing.T) {
	s := start(t)
	// Paddock refuses what is over Rancher's default, so this Rancher's operator has lowered it.
	s.rancher.SetBodyLimit(8 << 10)
	config := s.Do("POST", "/machine-configs?wait=60s", ec2("big", object{"userdata": "#!/bin/sh\n" + strings.Repeat("echo hello\n", 900)})).Config()
	if reply := string(s.Do("GET", apptest.Path(config), nil).Want(200).Body); config.Status.State != "Failed" || !strings.Contains(reply, "too large for Rancher") {
		t.Fatalf("got %s, want Failed and the reason: %+v", config.Status.State, config.Status)
	}
	if state := s.patch(config, "", ec2Patch(object{"userdata": "#!/bin/sh\necho hello\n"})).Status.State; state != "Ready" {
		t.Errorf("got %s once it is short, want Ready", state)
	}
}
