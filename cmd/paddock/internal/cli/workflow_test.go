//go:build unix

package cli_test

import (
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paddock/paddock/internal/document"
)

// job NAME CODE runs the named steps of a job of the example workflow. Its secrets are the script's variables.
func (w *world) job(ts *testscript.TestScript, args []string) {
	workflow, err := document.ReadOne([]byte(ts.ReadFile(filepath.Join(ts.Getenv("EXAMPLES"), "ci", "review-and-merge.yml"))))
	ts.Check(err)
	for _, step := range workflow.Get("jobs").Get(args[0]).Get("steps").Items {
		if step.Get("name") == nil || err != nil {
			continue
		}
		command := []string{"PADDOCK_TOKEN="}
		for _, variable := range step.Get("env").Members {
			secret := strings.TrimSuffix(strings.TrimPrefix(variable.Value.Text, "${{ secrets."), " }}")
			command = append(command, variable.Key+"="+ts.Getenv(secret))
		}
		err = ts.Exec("env", append(command, "bash", "-e", "-c", step.Get("run").Text)...)
	}
	checkExit(ts, err, args[1])
}
