//go:build unix

package apptest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/test/testenv"
)

// Process is the real server program, running as a child of the test. Its Client calls as the
// admin. Its methods fail the test, so call them from the test's goroutine. A package that uses it
// needs a TestMain that calls testenv.Main.
type Process struct {
	Client
	Settings app.Settings
	// Log holds the standard output and error of every run.
	Log *Log

	cmd    *exec.Cmd
	exited chan struct{}
}

// StartProcess runs a server until the test ends, and returns once it is ready. A port of 0 is
// replaced by a free one, which Restart keeps. The log is shown if the test fails.
func StartProcess(t testing.TB, settings app.Settings) *Process {
	t.Helper()
	return StartProcesses(t, settings, 1)[0]
}

// StartProcesses starts replicas all at once, and returns when all are ready.
func StartProcesses(t testing.TB, settings app.Settings, replicas int) []*Process {
	t.Helper()
	processes := make([]*Process, replicas)
	for i := range processes {
		p := &Process{Client: Client{T: t, Token: settings.AdminToken}, Settings: settings, Log: &Log{}}
		if strings.HasSuffix(settings.Listen, ":0") {
			p.Settings.Listen = testenv.FreeAddress()
		}
		p.URL = "http://" + p.Settings.Listen
		p.launch()
		t.Cleanup(func() {
			p.Kill()
			if t.Failed() {
				t.Logf("the end of the log of %s:\n%s", p.URL, p.Log.Tail())
			}
		})
		processes[i] = p
	}
	for _, p := range processes {
		p.AwaitReady()
	}
	return processes
}

// Command prepares a run of the server program, with the settings as its environment.
func Command(t testing.TB, settings app.Settings, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Build(t, "./cmd/server"), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PADDOCK_") })
	for _, flag := range kong.Must(&settings, kong.DefaultEnvars("PADDOCK")).Model.Flags {
		if value := settingText(flag.Target); value != "" && len(flag.Envs) > 0 {
			cmd.Env = append(cmd.Env, flag.Envs[0]+"="+value)
		}
	}
	return cmd
}

func settingText(value reflect.Value) string {
	if value.Kind() != reflect.Slice {
		return fmt.Sprint(value.Interface())
	}
	items := make([]string, value.Len())
	for i := range items {
		items[i] = settingText(value.Index(i))
	}
	return strings.Join(items, ",")
}

func (p *Process) launch() {
	p.T.Helper()
	cmd := Command(p.T, p.Settings, "serve")
	cmd.Stdout, cmd.Stderr = p.Log, p.Log
	if err := cmd.Start(); err != nil {
		p.T.Fatalf("start the server: %v", err)
	}
	// The guard reads a pipe that closes when the test binary dies, however it dies.
	guard := exec.Command("/bin/sh", "-c", `trap '' INT; read -r _; kill -9 "$1"`, "sh", strconv.Itoa(cmd.Process.Pid))
	_, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		p.T.Fatalf("guard the server: %v", err)
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		_ = guard.Process.Kill()
		close(exited)
		_ = guard.Wait()
	}()
}

// Running reports whether the process has yet to exit. A paused one is running.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// AwaitReady waits until /readyz answers 200.
func (p *Process) AwaitReady() {
	p.T.Helper()
	testenv.Eventually(p.T, p.URL+" to be ready", func() bool {
		if !p.Running() {
			p.T.Fatalf("the server ended with %s", p.cmd.ProcessState)
		}
		ctx, cancel := context.WithTimeout(p.T.Context(), 5*time.Second)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+"/readyz", nil)
		if err != nil {
			p.T.Fatal(err)
		}
		response, err := HTTP.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// Kill ends the process with SIGKILL, if it is running, and returns once it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Terminate sends SIGTERM, and then is AwaitExit.
func (p *Process) Terminate() {
	p.T.Helper()
	// A server waits five seconds for a connection that has yet to send a request.
	HTTP.CloseIdleConnections()
	p.Signal(syscall.SIGTERM)
	p.Resume()
	p.AwaitExit()
}

// AwaitExit waits, and fails the test unless the server exits cleanly.
func (p *Process) AwaitExit() {
	p.T.Helper()
	testenv.Eventually(p.T, p.URL+" to exit", func() bool { return !p.Running() })
	if !p.cmd.ProcessState.Success() {
		p.T.Fatalf("the server ended with %s", p.cmd.ProcessState)
	}
}

// Pause freezes the process with SIGSTOP. Calls to it hang until Resume.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume lets a paused process go on.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Signal does not wait, and does nothing to a process that has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Restart starts the server again on the same port, with its Settings as they now are, and returns
// once it is ready. One that is still running is terminated first.
func (p *Process) Restart() {
	p.T.Helper()
	if p.Running() {
		p.Terminate()
	}
	p.launch()
	p.AwaitReady()
}
