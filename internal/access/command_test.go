//go:build unix

package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestTheAdminTokenCommandWorksBesideARunningServer(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s := apptest.Start(t, apptest.Settings(t, url, nil))
		printed, err := apptest.Command(t, s.Settings, "admin-token").Output()
		check(t, err)
		me := selfOf(s, strings.TrimSpace(string(printed)))
		same(t, me, self{"admin", me.ID, []grant{everything}})
		if audited := events(s.Client, "type=token.created&entrance=command"); len(audited) != 1 || !strings.Contains(audited[0].Message, me.ID) {
			t.Errorf("the audit log has %+v", audited)
		}
	})
}

func TestTheAdminTokenCommandRefusesADatabaseThatNoServerUses(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		settings := apptest.Settings(t, url, nil)
		settings.DataDir = filepath.Join(settings.DataDir, "mistyped")
		said, err := apptest.Command(t, settings, "admin-token").CombinedOutput()
		if err == nil || !strings.Contains(string(said), "PADDOCK_DATA_DIR") {
			t.Errorf("it ended with %v: %s", err, said)
		}
		if _, err := os.Stat(settings.DataDir); err == nil {
			t.Error("it made the folder")
		}
	})
}
