//go:build unix

package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paddock/paddock/test/apptest"
)

// terminal is a program on a pseudo-terminal, which runs while the script goes on.
type terminal struct {
	program *exec.Cmd
	device  *os.File
	shown   apptest.Log
	// read is how much of it earlier expectations have used up.
	read   int
	closed chan struct{}
}

const patience = time.Minute

// terminal PROGRAM ARGS... ends the one before, whose requests would otherwise meet the mishaps meant for this one.
func (w *world) startTerminal(ts *testscript.TestScript, args []string) {
	if w.terminal != nil {
		w.terminal.stop()
	}
	t := &terminal{program: exec.Command(args[0], args[1:]...), closed: make(chan struct{})}
	t.program.Dir, t.program.Env = ts.MkAbs("."), []string{"TERM=dumb", "HOME=" + ts.MkAbs(".")}
	for _, name := range []string{"PATH", "PADDOCK_URL", "PADDOCK_TOKEN", "GORACE", "GOCOVERDIR"} {
		t.program.Env = append(t.program.Env, name+"="+ts.Getenv(name))
	}
	var err error
	t.device, err = pty.StartWithSize(t.program, &pty.Winsize{Rows: 40, Cols: 120})
	ts.Check(err)
	go func() {
		defer close(t.closed)
		_, _ = io.Copy(&t.shown, t.device) // it ends with an error when the program does
	}()
	ts.Defer(t.stop)
	w.terminal = t
}

func (t *terminal) stop() {
	_ = t.program.Process.Kill()
	_ = t.program.Wait()
	t.device.Close()
}

// expect PATTERN waits until the terminal shows it, after what was last expected.
func (w *world) expect(ts *testscript.TestScript, args []string) {
	t, pattern, deadline := w.terminal, regexp.MustCompile(args[0]), time.After(patience)
	for last := false; ; {
		if at := pattern.FindStringIndex(t.shown.String()[t.read:]); at != nil {
			t.read += at[1]
			return
		}
		if last {
			ts.Fatalf("the terminal does not show %s:\n%s", args[0], t.shown.String())
		}
		select {
		case <-t.closed:
			last = true
		case <-deadline:
			last = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// type TEXT takes Go's escapes.
func (w *world) typeText(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + args[0] + `"`)
	ts.Check(err)
	_, err = io.WriteString(w.terminal.device, text)
	ts.Check(err)
}

// ends CODE waits for the program, and prints all that the terminal showed.
func (w *world) ends(ts *testscript.TestScript, args []string) {
	t := w.terminal
	select {
	case <-t.closed:
	case <-time.After(patience):
		ts.Fatalf("the program still runs:\n%s", t.shown.String())
	}
	fmt.Fprint(ts.Stdout(), t.shown.String())
	checkExit(ts, t.program.Wait(), args[0])
}
