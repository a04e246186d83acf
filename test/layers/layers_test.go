// Package layers_test holds the packages to the direction in which their imports run.
package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paddock/paddock/"

// imported gives the packages of this module that some packages need, directly or not, with themselves.
func imported(t *testing.T, pattern string) (own []string) {
	t.Helper()
	listed, err := exec.Command("go", "list", "-deps", module+pattern).Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(listed)) {
		if path, ours := strings.CutPrefix(path, module); ours {
			own = append(own, path)
		}
	}
	return own
}

func TestTheGoClientImportsNothingOfTheServer(t *testing.T) {
	if own := imported(t, "client/..."); !slices.Equal(own, []string{"client/wire", "client"}) {
		t.Errorf("the client is made of %v", own)
	}
}

func TestWhatAllServicesShareNeedsNoMachineConfig(t *testing.T) {
	for _, name := range []string{"access", "registry", "requests"} {
		t.Run(name, func(t *testing.T) {
			if own := imported(t, "internal/"+name); slices.Contains(own, "machineconfig") {
				t.Errorf("internal/%s imports machineconfig, among %v", name, own)
			}
		})
	}
}
