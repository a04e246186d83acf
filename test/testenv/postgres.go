package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres is a server that one test may stop and start. Its methods fail that test, so call
// them from its goroutine.
type Postgres struct {
	// URL names an empty database, and stays the same across restarts.
	URL string

	t      testing.TB
	server *postgresServer
}

// StartPostgres starts a server for this test alone. A durable one syncs its commits to disk.
func StartPostgres(t testing.TB, durable bool) *Postgres {
	t.Helper()
	server, err := newPostgresServer(t, Require(t, "initdb", "postgres"), durable)
	if err != nil {
		t.Fatal(err)
	}
	return &Postgres{URL: server.url, t: t, server: server}
}

// Stop ends all connections and shuts the server down cleanly.
func (p *Postgres) Stop() { p.server.process.stop(syscall.SIGINT) }

// DataDir is the folder of the server's files.
func (p *Postgres) DataDir() string { return filepath.Join(p.server.dir, "data") }

// Crash ends the server without a checkpoint, so that the next Start has to recover.
func (p *Postgres) Crash() { p.server.process.stop(syscall.SIGQUIT) }

// Start returns once a stopped server accepts connections again.
func (p *Postgres) Start() {
	p.t.Helper()
	if err := p.server.start(); err != nil {
		p.t.Fatal(err)
	}
}

// Restart is Stop, then Start.
func (p *Postgres) Restart() {
	p.t.Helper()
	p.Stop()
	p.Start()
}

// Promote restarts the server as a standby and promotes it, which begins a timeline as a failover or a
// recovery to a point in time does.
func (p *Postgres) Promote() {
	p.t.Helper()
	p.Stop()
	signal := filepath.Join(p.DataDir(), "standby.signal")
	if err := errors.Join(os.WriteFile(signal, nil, 0o600), os.Chmod(signal, 0o666)); err != nil { // the server may be another user's
		p.t.Fatal(err)
	}
	p.Start()
	if err := execute(p.URL, "SELECT pg_promote()"); err != nil {
		p.t.Fatal(err)
	}
}

var sharedPostgres lazy[*postgresServer]

// PostgresURL makes an empty database that lasts as long as the test. It is on the server in
// PADDOCK_TEST_DATABASE_URL, or else on one that all tests of this binary share.
func PostgresURL(t testing.TB) string {
	t.Helper()
	serverURL := os.Getenv("PADDOCK_TEST_DATABASE_URL")
	if serverURL == "" {
		programs := Require(t, "initdb", "postgres")
		serverURL = sharedPostgres.get(t, func() (*postgresServer, error) {
			return newPostgresServer(&binaryScope, programs, false)
		}).url
	}
	database, err := url.Parse(serverURL)
	if err != nil || !strings.HasPrefix(database.Scheme, "postgres") {
		t.Fatal("PADDOCK_TEST_DATABASE_URL must be a postgres:// URL")
	}
	name := "paddock_test_" + strings.ToLower(rand.Text())
	if err := execute(serverURL, "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		t.Fatalf("creating a test database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(serverURL, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("dropping the test database: %v", err)
		}
	})
	// A dbname parameter would win over the path.
	query := database.Query()
	query.Del("dbname")
	database.Path, database.RawQuery = "/"+name, query.Encode()
	return database.String()
}

// Databases runs a test on both engines, in parallel. The URL is empty for SQLite.
func Databases(t *testing.T, run func(t *testing.T, databaseURL string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		run(t, "")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		run(t, PostgresURL(t))
	})
}

type postgresServer struct {
	url, dir string
	command  []string
	process  *process
}

// newPostgresServer takes the paths of initdb and postgres.
func newPostgresServer(s scope, programs []string, durable bool) (*postgresServer, error) {
	dir, err := tempDir(s, "postgres")
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	if err := initCluster(programs[0], dir, password); err != nil {
		return nil, err
	}
	address := FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	server := &postgresServer{
		url: fmt.Sprintf("postgres://paddock:%s@%s/postgres?sslmode=disable", password, address),
		dir: dir,
		command: []string{programs[1], "-D", "data", "-h", host, "-p", port,
			"--unix_socket_directories=", "--max_connections=1000"},
	}
	if !durable {
		server.command = append(server.command, "--fsync=off", "--full_page_writes=off")
	}
	s.Cleanup(func() {
		if server.process != nil {
			server.process.stop(syscall.SIGQUIT)
		}
	})
	return server, server.start()
}

func initCluster(initdb, dir, password string) error {
	// The folder keeps other users out; the file must be readable by the one that it is given to.
	passwordFile := filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	if err := os.Chmod(passwordFile, 0o644); err != nil {
		return err
	}
	// SCRAM would cost every connection of every test some milliseconds of hashing.
	cmd := exec.Command(initdb, "--pgdata=data", "--username=paddock", "--pwfile=password", "--auth=md5",
		"--encoding=UTF8", "--locale=C", "--no-sync")
	cmd.Dir = dir
	if err := dropRoot(cmd); err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *postgresServer) start() error {
	cmd := exec.Command(s.command[0], s.command[1:]...)
	// On macOS the server refuses to start without a valid locale in its environment.
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "LC_ALL=C")
	if err := dropRoot(cmd); err != nil {
		return err
	}
	// Unlike SIGKILL, SIGQUIT also ends the backends and frees their shared memory.
	started, err := startProcess(cmd, syscall.SIGQUIT)
	if err != nil {
		return err
	}
	s.process = started
	return started.await(func() error { return execute(s.url, "SELECT 1") })
}

func execute(databaseURL, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), startDeadline)
	defer cancel()
	conn, err := pgconn.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}
