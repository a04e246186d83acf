//go:build unix

package deploy_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/test/testenv"
)

type composeService struct {
	Environment map[string]string
	Tmpfs       []string
	Volumes     []struct{ Source, Target string }
}

// composed gives Paddock's service as Compose reads it, which takes no Docker engine.
func composed(t *testing.T, env ...string) composeService {
	cmd := exec.CommandContext(t.Context(), testenv.Require(t, "docker-compose")[0], "--file", "../docker-compose.yml", "--env-file", "/dev/null", "config", "--format", "json")
	cmd.Env = append(env, "HOME="+t.TempDir(), "POSTGRES_PASSWORD=p", "PADDOCK_ENCRYPTION_KEY=k")
	output, err := cmd.Output()
	var project struct{ Services map[string]composeService }
	if err == nil {
		err = json.Unmarshal(output, &project)
	}
	if err != nil {
		t.Fatal(err)
	}
	return project.Services["paddock"]
}

func TestComposeGivesTheImagesUserItsTmp(t *testing.T) {
	if mounts := composed(t).Tmpfs; len(mounts) != 1 || !strings.HasPrefix(mounts[0], "/tmp:uid=65532,gid=65532") {
		t.Errorf("the tmpfs mounts are %q", mounts)
	}
}

func TestComposePassesRanchersCAOnlyIfThereIsOne(t *testing.T) {
	const setting = "PADDOCK_RANCHER_CA_FILE"
	if value := composed(t).Environment[setting]; value != "" {
		t.Errorf("without a CA, the setting is %q", value)
	}
	want, _ := filepath.Abs("../rancher-ca.pem")
	service := composed(t, setting+"=rancher-ca.pem")
	if mount := service.Volumes[0]; mount.Source != want || mount.Target != service.Environment[setting] {
		t.Errorf("the mount is %+v, and the setting %q", mount, service.Environment[setting])
	}
}
