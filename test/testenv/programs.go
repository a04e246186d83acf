package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// repositoryRoot is found before any test can change the working directory. It is empty for a
// test binary that runs outside a checkout.
var repositoryRoot = findRepositoryRoot()

func findRepositoryRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return ""
}

// Debian and Homebrew keep PostgreSQL's server programs, or PgBouncer, off PATH.
var postgresFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/sbin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
}

// Require gives the path of each program. It looks on PATH, in the repository's .tools/bin and in
// PostgreSQL's usual folders. If one is missing the test is skipped, or fails under CI=true.
func Require(t testing.TB, programs ...string) []string {
	t.Helper()
	paths := make([]string, len(programs))
	for i, program := range programs {
		if paths[i] = find(program); paths[i] != "" {
			continue
		}
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("missing program: %s (put it on PATH or in .tools/bin)", program)
	}
	return paths
}

func find(program string) string {
	candidates := []string{program, filepath.Join(repositoryRoot, ".tools", "bin", program)}
	for _, folder := range postgresFolders {
		versions, _ := filepath.Glob(filepath.Join(folder, program))
		slices.Reverse(versions)
		candidates = append(candidates, versions...)
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	return ""
}

// noteSources looks at every file of the project. The go command reuses a test's result until a
// file that the test looked at changes, and cannot see what a child process compiles.
func noteSources() {
	_ = filepath.WalkDir(repositoryRoot, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != repositoryRoot && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		_, _ = os.Stat(name)
		return nil
	})
}

var builds sync.Map // of package to *lazy[string]

// Build compiles one of the project's programs, once for each test binary, and gives its path.
// The package is an import path, or a path from the repository's root such as "./cmd/server".
func Build(t testing.TB, pkg string) string {
	t.Helper()
	goTool := Require(t, "go")[0]
	build, _ := builds.LoadOrStore(pkg, new(lazy[string]))
	return build.(*lazy[string]).get(t, func() (string, error) {
		dir, err := tempDir(&binaryScope, "build")
		if err != nil {
			return "", err
		}
		noteSources()
		target := pkg
		if info, err := os.Stat(filepath.Join(repositoryRoot, pkg)); err == nil && info.IsDir() {
			target = "./" + path.Clean(pkg)
		}
		binary := filepath.Join(dir, path.Base(pkg))
		cmd := exec.Command(goTool, "build", "-o", binary, target)
		cmd.Dir = repositoryRoot
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return binary, nil
	})
}
