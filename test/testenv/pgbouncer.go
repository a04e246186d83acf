package testenv

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// PgBouncer puts a pooler in front of a database for one test, and gives the URL through it.
// The settings are lines of its file, such as "pool_mode = transaction".
func PgBouncer(t testing.TB, databaseURL string, settings ...string) string {
	t.Helper()
	pooled, err := startPgBouncer(t, Require(t, "pgbouncer")[0], databaseURL, settings)
	if err != nil {
		t.Fatal(err)
	}
	return pooled
}

func startPgBouncer(s scope, program, databaseURL string, settings []string) (string, error) {
	database, err := url.Parse(databaseURL)
	if err != nil {
		return "", err
	}
	dir, err := tempDir(s, "pgbouncer")
	if err != nil {
		return "", err
	}
	address := FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	password, _ := database.User.Password()
	for name, content := range map[string]string{
		"users": fmt.Sprintf("%q %q\n", database.User.Username(), password),
		"pgbouncer.ini": fmt.Sprintf("[databases]\n* = host=%s port=%s\n[pgbouncer]\nlisten_addr = %s\nlisten_port = %s\nunix_socket_dir =\nauth_file = users\n%s\n",
			database.Hostname(), database.Port(), host, port, strings.Join(settings, "\n")),
	} {
		// The folder keeps other users out; the files must be readable by the one that it is given to.
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return "", err
		}
	}
	cmd := exec.Command(program, "pgbouncer.ini")
	cmd.Dir = dir
	if err := dropRoot(cmd); err != nil {
		return "", err
	}
	started, err := startProcess(cmd, syscall.SIGKILL)
	if err != nil {
		return "", err
	}
	s.Cleanup(func() { started.stop(syscall.SIGKILL) })
	database.Host = address
	return database.String(), started.await(func() error { return execute(database.String(), "SELECT 1") })
}
