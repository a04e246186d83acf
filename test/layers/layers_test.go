// Package layers_test holds the packages to the direction in which their imports run.
package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paddock/paddock/"

// needed gives all that some packages need, directly or not, with themselves.
func needed(t *testing.T, pattern string) []string {
	t.Helper()
	listed, err := exec.Command("go", "list", "-deps", module+pattern).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(listed))
}

// imported gives those of them that are this module's.
func imported(t *testing.T, pattern string) (own []string) {
	t.Helper()
	for _, path := range needed(t, pattern) {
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

func TestTheServerAndTheClientCompileNothingOfTerraforms(t *testing.T) {
	for _, program := range []string{"cmd/server", "cmd/paddock"} {
		for _, path := range needed(t, program) {
			if strings.HasPrefix(path, "github.com/hashicorp/") || strings.HasPrefix(path, "google.golang.org/grpc") {
				t.Errorf("%s needs %s", program, path)
			}
		}
	}
}

func TestTheProviderImportsNothingOfTheServer(t *testing.T) {
	shared := []string{"client", "client/wire", "drivers", "internal/document", "internal/version"}
	for _, path := range imported(t, "cmd/terraform-provider-paddock") {
		if !slices.Contains(shared, path) && !strings.HasPrefix(path, "cmd/terraform-provider-paddock") {
			t.Errorf("the provider imports %s", path)
		}
	}
}

func TestImportsRunDown(t *testing.T) {
	entrances, aboveConfigs := []string{"api", "web", "store"}, []string{"internal/change", "internal/fleet", "internal/credential", "internal/webhook"}
	for name, above := range map[string][]string{
		"internal/core":   slices.Concat(entrances, aboveConfigs, []string{"machineconfig", "internal/access", "internal/policy"}),
		"machineconfig":   slices.Concat(entrances, aboveConfigs),
		"internal/change": entrances,
	} {
		for _, own := range imported(t, name) {
			if slices.Contains(above, own) {
				t.Errorf("%s imports %s", name, own)
			}
		}
	}
}
