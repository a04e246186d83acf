//go:build linux

package bench

import (
	"context"
	"database/sql"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// patience bounds each wait for work that may rightly take minutes.
const patience = 15 * time.Minute

// server is the Paddock under measurement.
type server struct {
	apptest.Client
	b        *testing.B
	settings app.Settings
	rancher  *sandbox.Rancher
	process  procfs.Proc
	stop     func()
}

func startServer(b *testing.B, databaseURL string, rancher *sandbox.Rancher) *server {
	s := &server{b: b, settings: apptest.Settings(b, databaseURL, rancher), rancher: rancher}
	s.settings.Listen = testenv.FreeAddress()
	s.Client = apptest.Client{T: b, URL: "http://" + s.settings.Listen, Token: s.settings.AdminToken}
	s.start()
	return s
}

func (s *server) start() {
	launch := s.launchChild
	if profilePath != "" {
		launch = s.launchHere
	}
	pid, stop := launch()
	s.stop = sync.OnceFunc(func() {
		apptest.HTTP.CloseIdleConnections()
		stop()
	})
	s.b.Cleanup(s.stop)
	var err error
	s.process, err = procfs.NewProc(pid)
	check(s.b, err)
	testenv.Eventually(s.b, "the server to answer", func() bool {
		reply, err := s.Try("GET", "/machine-configs?limit=1", nil)
		return err == nil && reply.Status == http.StatusOK
	})
}

// launchChild logs to a file, so that reading the log takes no CPU time from the server.
func (s *server) launchChild() (pid int, stop func()) {
	log, err := os.Create(filepath.Join(s.b.TempDir(), "log"))
	check(s.b, err)
	defer log.Close()
	cmd := apptest.Command(s.b, s.settings, "serve")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(s.b, cmd.Start())
	return cmd.Process.Pid, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		if text, _ := os.ReadFile(log.Name()); s.b.Failed() {
			s.b.Logf("the end of the server's log:\n%s", text[max(0, len(text)-2000):])
		}
	}
}

// launchHere labels the server's goroutines for the profile.
func (s *server) launchHere() (pid int, stop func()) {
	pprof.Do(s.b.Context(), pprof.Labels("part", "server"), func(ctx context.Context) {
		started, err := app.Start(ctx, s.settings, slog.New(slog.NewTextHandler(io.Discard, nil)))
		check(s.b, err)
		stop = func() { _ = started.Close() }
	})
	return os.Getpid(), stop
}

func (s *server) cpuSeconds() float64 {
	stat, err := s.process.Stat()
	check(s.b, err)
	return stat.CPUTime()
}

// megabytes gives the resident set, and the most that it has been.
func (s *server) megabytes() (now, peak float64) {
	status, err := s.process.NewStatus()
	check(s.b, err)
	return float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6
}

func (s *server) await(what string, condition func() bool) {
	s.askEvery(20*time.Millisecond, what, condition)
}

// poll is await for a wait that is timed.
func (s *server) poll(what string, condition func() bool) {
	s.askEvery(time.Millisecond, what, condition)
}

func (s *server) askEvery(pause time.Duration, what string, condition func() bool) {
	s.b.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			s.b.Fatalf("gave up waiting for %s", what)
		}
	}
}

// rest returns once the server has used next to no CPU for longer than it puts any work off.
func (s *server) rest() {
	const window, idleShare = 1200 * time.Millisecond, 0.04
	if s.rancher != nil {
		s.rancher.Settle()
	}
	s.await("the server to be idle", func() bool {
		before := s.cpuSeconds()
		time.Sleep(window)
		return s.cpuSeconds()-before < idleShare*window.Seconds()
	})
}

// measure gives the seconds that the work took, and the server's CPU seconds until it is idle again.
func (s *server) measure(work func()) (wall, cpu float64) {
	check(s.b, startProfile())
	before := s.cpuSeconds()
	wall = seconds(work)
	s.rest()
	return wall, s.cpuSeconds() - before
}

// writesDuring gives the writes that Rancher carried out, and fails unless it was sent just so many.
func (s *server) writesDuring(what string, want int, work func()) []sandbox.Write {
	s.b.Helper()
	sent, journalled := s.rancher.Stats().Writes, len(s.rancher.Journal())
	work()
	s.rancher.Settle()
	wantCount(s.b, "writes to Rancher for "+what, s.rancher.Stats().Writes-sent, want)
	return s.rancher.Journal()[journalled:]
}

// countRequests leaves out the renewals of watches and the surveys of Rancher's drivers, which happen whatever callers do.
func (s *server) countRequests() *atomic.Int64 {
	var asked atomic.Int64
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/namespaces/") && !r.URL.Query().Has("watch") {
			asked.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	return &asked
}

func (s *server) apply(file string) *apptest.Reply {
	s.b.Helper()
	return s.Do("POST", "/apply", file).Want(http.StatusOK)
}

func (s *server) any(state wire.State) bool {
	return len(s.Do("GET", "/machine-configs?limit=1&state="+string(state), nil).Want(http.StatusOK).Configs()) > 0
}

// applyAndWait also polls, in case the longest wait is too short.
func (s *server) applyAndWait(file string) *apptest.Reply {
	s.b.Helper()
	reply := s.Do("POST", "/apply?wait=60s", file).Want(http.StatusOK)
	s.await("no config to be Pending", func() bool { return !s.any(wire.StatePending) })
	return reply
}

func (s *server) wantPlans(reply *apptest.Reply, action wire.Action, want int) []*wire.MachineConfig {
	s.b.Helper()
	configs, got := reply.Configs(), 0
	for _, config := range configs {
		if config.Plan.Action == action {
			got++
		}
	}
	wantCount(s.b, "plans to "+string(action), got, want)
	return configs
}

// wantStored counts in the database, which unlike a long list leaves the server's memory as it is.
func (s *server) wantStored(state wire.State, want int) {
	s.b.Helper()
	wantCount(s.b, string(state)+" configs", s.count(`SELECT count(*) FROM configs WHERE state = '`+string(state)+`'`), want)
}

// openDatabase opens the server's database, with the same durability.
func (s *server) openDatabase() *sql.DB {
	driver, source, connections := "pgx", s.settings.DatabaseURL, clients
	if source == "" {
		// SQLite has one writer at a time, and clients queue for a connection faster than for its lock.
		driver, connections = "sqlite", 1
		source = "file:" + filepath.Join(s.settings.DataDir, store.SQLiteFile) +
			"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	}
	db, err := sql.Open(driver, source)
	check(s.b, err)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}
