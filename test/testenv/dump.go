package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Dump runs pg_dump, and gives a function that runs pg_restore on the result with any further arguments.
func Dump(t testing.TB, databaseURL string) (restore func(intoURL string, args ...string)) {
	t.Helper()
	programs, file := Require(t, "pg_dump", "pg_restore"), filepath.Join(t.TempDir(), "dump")
	run := func(program string, args ...string) {
		t.Helper()
		if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
	run(programs[0], "--format=custom", "--file="+file, "--dbname="+databaseURL)
	return func(intoURL string, args ...string) {
		t.Helper()
		run(programs[1], append(args, "--dbname="+intoURL, file)...)
	}
}
