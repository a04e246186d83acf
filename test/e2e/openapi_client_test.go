package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// besideOpenAPI makes a folder with the server's document and copies of some files, and runs programs in it.
func (s *stack) besideOpenAPI(source string, names ...string) (dir string, run func(program string, args ...string) string) {
	dir = s.t.TempDir()
	response, err := apptest.HTTP.Get(s.URL + "/openapi.json")
	s.ok(err)
	defer response.Body.Close()
	spec, err := io.ReadAll(response.Body)
	s.ok(err)
	s.ok(os.WriteFile(filepath.Join(dir, "openapi.json"), spec, 0o600))
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(source, name))
		s.ok(err)
		s.ok(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir, func(program string, args ...string) string {
		s.t.Helper()
		command := exec.CommandContext(s.t.Context(), program, args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOPROXY=off")
		output, err := command.CombinedOutput()
		if err != nil {
			s.t.Fatalf("%s: %v\n%s", filepath.Base(program), err, output)
		}
		return strings.TrimSpace(string(output))
	}
}

func TestAClientMadeByOapiCodegenHasTypedBlocksAndWorks(t *testing.T) {
	programs := testenv.Require(t, "go", "oapi-codegen")
	s := start(t)
	_, run := s.besideOpenAPI("testdata/goclient", "go.mod", "go.sum", "main.go")
	run(programs[1], "-package", "main", "-generate", "types,client", "-o", "paddock.go", "openapi.json")
	equal(t, "what the client saw", run(programs[0], "run", ".", s.URL, s.Token), "ams3 true")
}

func TestAClientMadeByOpenAPITypeScriptCompilesStrictlyAndWorks(t *testing.T) {
	source, err := filepath.Abs("../../web/testdata/apiclient")
	if err != nil {
		t.Fatal(err)
	}
	modules := filepath.Join(source, "node_modules")
	programs := testenv.Require(t, "node", filepath.Join(modules, ".bin", "openapi-typescript"), filepath.Join(modules, ".bin", "tsc"))
	s := start(t)
	dir, run := s.besideOpenAPI(source, "package.json", "client.ts")
	s.ok(os.Symlink(modules, filepath.Join(dir, "node_modules")))

	run(programs[1], "openapi.json", "--output", "paddock.ts")
	types, err := os.ReadFile(filepath.Join(dir, "paddock.ts"))
	s.ok(err)
	for line := range strings.Lines(string(types)) {
		if strings.Contains(line, ": Record<string, never>") {
			t.Errorf("no value fits the type of %s", strings.TrimSpace(line))
		}
	}
	run(programs[2], "--strict", "--module", "nodenext", "--target", "es2022", "client.ts")
	equal(t, "what the client saw",
		run(programs[0], "--input-type=module", "--eval", `import {tour} from "./client.js"; console.log(JSON.stringify(await tour(...process.argv.slice(1))))`, s.URL, s.Token),
		`{"unchanged":"none","ami":"ami-2","groups":["nodes"],"monitoring":true,"rootSize":"unset","labels":{"team":"shop"},"change":"Proposed"}`)
}
