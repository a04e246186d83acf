//go:build unix

package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/cmd/paddock/internal/cli"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"paddock": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// world is what each script has to itself: a Rancher, a server, and a front that the client calls.
type world struct {
	t        testing.TB
	rancher  *sandbox.Rancher
	server   *apptest.Server
	front    *front
	terminal *terminal
	// ahead is how far the server's clock is ahead of the system's.
	ahead atomic.Int64
}

type worldKey struct{}

func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*world, *testscript.TestScript, []string){
		"exits": (*world).exits, "capture": (*world).capture, "repeat": (*world).repeat, "utf16": (*world).utf16, "needs": (*world).needs,
		"use": (*world).use, "pools": (*world).manyPools, "later": (*world).later,
		"cluster": (*world).cluster, "cloud": (*world).cloud, "health": (*world).awaitHealth, "await": (*world).await, "rancher": (*world).inRancher,
		"credential": (*world).credential, "job": (*world).job, "front": (*world).setFront, "requests": (*world).requests,
		"terminal": (*world).startTerminal, "expect": (*world).expect, "type": (*world).typeText, "ends": (*world).ends,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(ts.Value(worldKey{}).(*world), ts, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setUp, Cmds: commands, RequireExplicitExec: true, RequireUniqueNames: true})
}

// setUp gives a Rancher that makes machines only to a script with that word in its name.
func setUp(env *testscript.Env) error {
	t := env.T().(testing.TB)
	var options sandbox.Options
	if strings.Contains(filepath.Base(env.WorkDir), "machines") {
		options.Machines = sandbox.V1Beta2
	}
	w := &world{t: t, rancher: sandboxtest.Start(t, options)}
	settings := apptest.Settings(t, "", w.rancher)
	settings.WebhookAllowedNetworks = "127.0.0.0/8"
	settings.Clock = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	w.server = apptest.Start(t, settings)
	w.front = startFront(t, env, w.server.URL)
	env.Values[worldKey{}] = w
	env.Setenv("PADDOCK_TOKEN", apptest.AdminToken)
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	examples, err := filepath.Abs("../../../../examples")
	env.Setenv("EXAMPLES", examples)
	return err
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func checkExit(ts *testscript.TestScript, err error, want string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if code != number(ts, want) {
		ts.Fatalf("the exit code is %d, want %s", code, want)
	}
}

// exits CODE PROGRAM ARGS...
func (w *world) exits(ts *testscript.TestScript, args []string) {
	checkExit(ts, ts.Exec(args[1], args[2:]...), args[0])
}

// capture VARIABLE... takes a line of the last output for each.
func (w *world) capture(ts *testscript.TestScript, args []string) {
	lines := strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	if len(lines) != len(args) || lines[0] == "" {
		ts.Fatalf("the output is %q, want %d lines", lines, len(args))
	}
	for i, name := range args {
		ts.Setenv(name, lines[i])
	}
}

// repeat COUNT TEMPLATE FILE writes numbered copies of a document.
func (w *world) repeat(ts *testscript.TestScript, args []string) {
	var all strings.Builder
	for i := range number(ts, args[0]) {
		all.WriteString("---\n" + strings.ReplaceAll(ts.ReadFile(args[1]), "NUMBER", strconv.Itoa(i)))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(all.String()), 0o600))
}

// utf16 FROM TO
func (w *world) utf16(ts *testscript.TestScript, args []string) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}

// needs PROGRAM skips the script where the program is missing.
func (w *world) needs(ts *testscript.TestScript, args []string) {
	if _, err := exec.LookPath(args[0]); err != nil {
		if os.Getenv("CI") == "true" {
			ts.Fatalf("%s is not installed", args[0])
		}
		w.t.Skipf("%s is not installed", args[0])
	}
}

func (w *world) config(id string) *wire.MachineConfig {
	return w.server.Get(&wire.MachineConfig{ID: id})
}

// use ID CLUSTER MACHINES gives a config to the pool "workers" of a cluster.
func (w *world) use(ts *testscript.TestScript, args []string) {
	config, machines := w.config(args[0]), number(ts, args[2])
	w.server.Use(w.rancher, config, args[1], machines)
	w.server.Await(config, "to show the pool's size", func(now *wire.MachineConfig) bool {
		return slices.ContainsFunc(now.Status.UsedBy, func(pool wire.PoolUse) bool { return pool.Cluster == args[1] && pool.Machines == machines })
	})
}

// pools ID COUNT gives a config to so many pools of one machine, in one cluster.
func (w *world) manyPools(ts *testscript.TestScript, args []string) {
	config, pools := w.config(args[0]), make([]sandbox.Pool, number(ts, args[1]))
	for i := range pools {
		pools[i] = sandbox.Pool{Name: fmt.Sprint("workers-", i), Kind: config.Kind, ConfigName: config.Name, Machines: 1}
	}
	ts.Check(w.rancher.PutCluster(config.FleetNamespace, "large", pools...))
	w.server.Await(config, "to be used by all", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == len(pools) })
}

// later DURATION moves the server's clock on.
func (w *world) later(ts *testscript.TestScript, args []string) {
	span, err := time.ParseDuration(args[0])
	ts.Check(err)
	w.ahead.Add(int64(span))
}

// await ID STATE [MESSAGE]
func (w *world) await(_ *testscript.TestScript, args []string) {
	w.server.AwaitState(w.config(args[0]), wire.State(args[1]), strings.Join(args[2:], " "))
}

// rancher fault [FAULT] | cut | hold | show KIND ID | create KIND ID JSON | patch KIND ID JSON | pool KIND ID CLUSTER
func (w *world) inRancher(ts *testscript.TestScript, args []string) {
	switch args[0] {
	case "fault":
		w.rancher.SetFault(sandbox.Fault(strings.Join(args[1:], "")))
		return
	case "cut":
		w.rancher.CutWatches()
		return
	case "hold":
		ts.Defer(w.rancher.HoldWatches())
		return
	}
	kind := args[1]
	namespace, name, _ := strings.Cut(args[2], "/")
	var object sandbox.Object
	var err error
	switch args[0] {
	case "show":
		if object, err = w.rancher.Get(kind, namespace, name); sandbox.IsNotFound(err) {
			fmt.Fprintln(ts.Stdout(), "absent")
			return
		}
		ts.Check(json.NewEncoder(ts.Stdout()).Encode(object))
	case "create":
		ts.Check(json.Unmarshal([]byte(args[3]), &object))
		_, err = w.rancher.Create(kind, namespace, name, object)
	case "patch":
		ts.Check(json.Unmarshal([]byte(args[3]), &object))
		_, err = w.rancher.Patch(kind, namespace, name, object)
	case "pool":
		err = w.rancher.PutCluster(namespace, args[3], sandbox.Pool{Name: "workers", Kind: kind, ConfigName: name, Machines: 3})
	default:
		ts.Fatalf("rancher has no action %s", args[0])
	}
	ts.Check(err)
}
