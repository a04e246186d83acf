//go:build unix

package demo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheHintFindsTheClientInAReleaseInACheckoutAndOnPath(t *testing.T) {
	release, checkout := filepath.Join(t.TempDir(), "Ops' downloads"), t.TempDir()
	for _, file := range []string{release + "/paddock-v2-linux-amd64", release + "/bin/paddock", checkout + "/cmd/paddock/main.go"} {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("#!/bin/sh\necho ran $1\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	if hint := clientHint("/absent/server"); !strings.Contains(hint, "same release") {
		t.Errorf("without a client, the hint is %s", hint)
	}
	wantRuns := func(hint string) {
		t.Helper()
		if output, err := exec.Command("/bin/sh", "-c", hint).CombinedOutput(); string(output) != "ran get\n" {
			t.Errorf("%s gave %q (%v)", hint, output, err)
		}
	}
	wantRuns(clientHint(release + "/paddock-server-v2-linux-amd64"))
	t.Setenv("PATH", release+"/bin")
	wantRuns(clientHint("/absent/server"))
	t.Chdir(checkout)
	if hint := clientHint("/absent/server"); hint != "go run ./cmd/paddock get" {
		t.Errorf("in a checkout, the hint is %s", hint)
	}
}
