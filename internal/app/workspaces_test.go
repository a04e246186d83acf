package app_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAWorkspaceWithConfigsThatABackupWouldNotRestoreIsNamed(t *testing.T) {
	s := apptest.Start(t, apptest.Settings(t, "", sandboxtest.Memory(t)))
	for _, namespace := range []string{"fleet-default", "team-b"} {
		s.Create(`{generateName: web, fleetNamespace: ` + namespace + `, digitaloceanConfig: {region: ams3}}`)
	}
	check(t, s.App.Surveyor.Survey(t.Context()))
	s.Restart()
	testenv.Eventually(t, "the warning", func() bool { return strings.Contains(s.Log.String(), "workspace=team-b") })
	if log := s.Log.String(); strings.Contains(log, "workspace=fleet-default") || strings.Contains(log, "workspace=team-a") {
		t.Error("a workspace that is backed up, or has no configs, is named too")
	}
}
