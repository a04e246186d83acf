// Package tofutest runs real OpenTofu with Paddock's provider and the rancher2 provider. Both are given
// as development overrides, so nothing is initialised or downloaded. The package needs testenv.Main.
package tofutest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// Project is a folder with a configuration and its state.
type Project struct {
	Dir string
	// Env is all of OpenTofu's environment. A later entry overrides an earlier one.
	Env []string

	t         testing.TB
	tofu      string
	overrides map[string]string
}

// New makes an empty project, whose provider paddock calls the server with the client's token.
func New(t testing.TB, server apptest.Client) *Project {
	t.Helper()
	p := &Project{Dir: t.TempDir(), t: t, tofu: testenv.Require(t, "tofu")[0]}
	p.overrides = map[string]string{"paddock/paddock": filepath.Dir(testenv.Build(t, "./cmd/terraform-provider-paddock"))}
	p.Env = []string{
		"HOME=" + p.Dir, "TF_CLI_CONFIG_FILE=" + filepath.Join(p.Dir, "tofurc"), "CHECKPOINT_DISABLE=1", "TF_INPUT=0",
		"PADDOCK_URL=" + server.URL, "PADDOCK_TOKEN=" + server.Token,
	}
	p.writeOverrides()
	return p
}

// WithRancher2 adds the rancher2 provider, which calls the simulator. It looks where conda-forge puts it beside tofu.
func (p *Project) WithRancher2(rancher *sandbox.Rancher) *Project {
	p.t.Helper()
	const name = "terraform-provider-rancher2"
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(p.tofu), "..", "plugins", "*", "*", "rancher2", "*", "*", name+"*"))
	p.overrides["rancher/rancher2"] = filepath.Dir(testenv.Require(p.t, append(found, name)[0])[0])
	p.Env = append(p.Env, "RANCHER_URL="+rancher.URL, "RANCHER_TOKEN_KEY="+rancher.Token(), "RANCHER_CA_CERTS="+string(rancher.CA))
	p.writeOverrides()
	return p
}

func (p *Project) writeOverrides() {
	var overrides strings.Builder
	for source, folder := range p.overrides {
		fmt.Fprintf(&overrides, "%q = %q\n", source, folder)
	}
	p.WriteFile("tofurc", "provider_installation {\ndev_overrides {\n"+overrides.String()+"}\n}\n")
}

// WriteFile puts a file into the project.
func (p *Project) WriteFile(name, text string) {
	p.t.Helper()
	if err := os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

// Write replaces the configuration. It requires only the providers that the text names, since each costs time to start.
func (p *Project) Write(parts ...string) {
	p.t.Helper()
	text, required := strings.Join(parts, "\n"), ""
	for source := range p.overrides {
		if name := filepath.Base(source); strings.Contains(text, name+"_") {
			required += fmt.Sprintf("%s = { source = %q }\n", name, source)
		}
	}
	p.WriteFile("main.tf", "terraform {\nrequired_providers {\n"+required+"}\n}\n"+text)
}

func (p *Project) run(args ...string) (stdout []byte, stderr string, exit int) {
	p.t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), p.tofu, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.Dir, p.Env, &complaints
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return stdout, complaints.String(), cmd.ProcessState.ExitCode()
}

// Output gives what a command prints, which must succeed.
func (p *Project) Output(args ...string) []byte {
	p.t.Helper()
	stdout, stderr, exit := p.run(args...)
	if exit != 0 {
		p.t.Fatalf("tofu %v exited with %d:\n%.3000s\n%s", args, exit, stdout, stderr)
	}
	return stdout
}

// Plan runs a plan, and saves it as the file "plan".
func (p *Project) Plan(args ...string) *Result {
	p.t.Helper()
	return p.result(append([]string{"plan", "-json", "-out=plan"}, args...))
}

// Apply plans and applies, or applies the saved plan that the arguments name.
func (p *Project) Apply(args ...string) *Result {
	p.t.Helper()
	return p.result(append([]string{"apply", "-json", "-auto-approve"}, args...))
}
