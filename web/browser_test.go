package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/paddock/paddock/test/testenv"
)

// chromium is the one browser that the tests share. Each tab has cookies of its own.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	defer func() {
		if chromium.stop != nil {
			chromium.stop()
		}
	}()
	m.Run()
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(allocator)
	chromium.ctx, chromium.stop, chromium.err = ctx, func() { quit(); release() }, chromedp.Do(ctx)
}

// tab is a browser tab. Its methods fail the test, and so does any error in its console.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func newTab(t *testing.T, base string) *tab {
	t.Helper()
	path := testenv.Require(t, "chromium")[0]
	if chromium.once.Do(func() { startChromium(path) }); chromium.err != nil {
		t.Fatalf("start chromium: %v", chromium.err)
	}
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewBrowserContext())
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 900)); err != nil {
		t.Fatalf("open a tab: %v", err)
	}
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			// Chromium also logs each page that is rightly answered with a refusal.
			refusal := message.Source == "network" && !strings.Contains(message.URL, "/static/") && !strings.Contains(message.Text, "500")
			if err == nil && !refusal && message.Type != chromedp.ConsoleDebug {
				t.Errorf("the console of %s says %s", message.URL, message)
			}
		}
	})
	t.Cleanup(func() { closeTab(); listening.Wait() })
	b := &tab{t, ctx, base}
	// Tabs run side by side, and each must behave as the one in front.
	command(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return b
}

func run[T any](b *tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// eval runs a JavaScript expression, in which each %s is an argument written as JSON.
func eval[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		quoted, _ := json.Marshal(arg)
		args[i] = string(quoted)
	}
	if len(args) > 0 {
		expression = fmt.Sprintf(expression, args...)
	}
	return run(b, fmt.Sprintf("%.300s", expression), chromedp.Evaluate[T](expression))
}

// load does something that leads to a page, and gives that page's status.
func (b *tab) load(what string, action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	return run(b, what, func(ctx context.Context, _ *chromedp.Target) (int, error) {
		response, err := chromedp.RunResponse(ctx, action)
		if err != nil {
			return 0, err
		}
		return int(response.Status), nil
	})
}

func (b *tab) open(path string) int {
	b.t.Helper()
	return b.load("open "+path, chromedp.Navigate(b.base+path))
}

// visible stops a test at once if an element is missing, where an action would wait for it.
func (b *tab) visible(selector string) chromedp.CSS {
	b.t.Helper()
	b.settle()
	if !b.sees(selector) {
		b.t.Fatalf("%s shows no %s:\n%s", b.path(), selector, b.text("body"))
	}
	return chromedp.CSS(selector)
}

func (b *tab) sees(selector string) bool {
	b.t.Helper()
	return eval[bool](b, `document.querySelector(%s)?.checkVisibility() ?? false`, selector)
}

// settle waits for the answer to what was last typed, which may move things under the pointer.
func (b *tab) settle() {
	b.t.Helper()
	testenv.Eventually(b.t, "the form to be checked", func() bool { return !b.sees("[data-checking], [aria-busy]") })
}

func (b *tab) click(selector string) {
	b.t.Helper()
	run(b, "click "+selector, chromedp.Click(b.visible(selector)))
}

// follow clicks what leads to another page, and fails unless that has the status.
func (b *tab) follow(selector string, status int) {
	b.t.Helper()
	if got := b.load("click "+selector, chromedp.Click(b.visible(selector))); got != status {
		b.t.Fatalf("%s led to status %d, want %d:\n%s", selector, got, status, b.text("main"))
	}
}

func (b *tab) press(keys string) {
	b.t.Helper()
	run(b, "press keys", chromedp.KeyEvent(keys))
}

func named(name string) string { return fmt.Sprintf(`[name=%q]:not([type=hidden])`, name) }

// fill unfolds the last control of a name, and sets it as a person would. A checkbox takes "true"
// or "false", and radio buttons the value of one.
func (b *tab) fill(name, text string) {
	b.t.Helper()
	const script = `((selector, text) => {
		const controls = [...document.querySelectorAll(selector)];
		const control = controls.findLast((c) => c.type !== "radio" || c.value === text);
		control?.closest("details")?.setAttribute("open", "");
		if (!control?.checkVisibility() || control.disabled || control.readOnly) return false;
		if (control.type === "radio") control.checked = true;
		else if (control.type === "checkbox") control.checked = text === "true";
		else if ((control.value = text) !== control.value) return false;
		for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
		return true;
	})(%s, %s)`
	if eval[bool](b, script, named(name), text) {
		return
	}
	if b.settle(); !eval[bool](b, script, named(name), text) {
		b.t.Fatalf("%s has no control %s that takes %q", b.path(), name, text)
	}
}

// addRow fills a new row of a list, or the blank one that it began with.
func (b *tab) addRow(key string, cells ...string) {
	b.t.Helper()
	eval[bool](b, `((field) => {
		field.closest("details")?.setAttribute("open", "");
		const last = [...field.querySelectorAll(".row:last-child .cells [name]")];
		if (last.length === 0 || last.some((cell) => cell.value)) field.querySelector(".add").click();
		return true;
	})(document.getElementById(%s))`, key+":field")
	for i, text := range cells {
		if text != "" {
			b.fill(fmt.Sprintf("%s:%d", key, i), text)
		}
	}
}

func (b *tab) value(name string) string {
	b.t.Helper()
	return eval[string](b, `document.querySelector(%s).value`, named(name))
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `document.querySelector(%s)?.innerText ?? ""`, selector)
}

func (b *tab) path() string { return eval[string](b, `location.pathname`) }

func field(key string) string { return fmt.Sprintf(`[id="%s:field"]`, key) }

// wantText waits until an element holds each text.
func (b *tab) wantText(selector string, texts ...string) {
	b.t.Helper()
	var last string
	found := false
	defer func() {
		if !found {
			b.t.Logf("%s last read:\n%s", selector, last)
		}
	}()
	for _, text := range texts {
		testenv.Eventually(b.t, fmt.Sprintf("%s to say %q", selector, text), func() bool {
			last = b.text(selector)
			return strings.Contains(last, text)
		})
	}
	found = true
}

// wantNowhere fails if the page's markup holds any of the texts.
func (b *tab) wantNowhere(texts ...string) {
	b.t.Helper()
	html := eval[string](b, `document.documentElement.outerHTML`)
	for _, text := range texts {
		if strings.Contains(html, text) {
			b.t.Errorf("%s holds %q", b.path(), text)
		}
	}
}

func command[P, R any](b *tab, cmd cdp.Command[P, R], params P) {
	b.t.Helper()
	if _, err := chromedp.Call(b.ctx, cmd, params); err != nil {
		b.t.Fatalf("%s: %v", cmd.Method, err)
	}
}

func (b *tab) withoutScripts() {
	command(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
}

func (b *tab) look(theme string, width int64) {
	b.t.Helper()
	command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
	run(b, "resize", chromedp.EmulateViewport(width, 900))
}

// back presses the browser's own button.
func (b *tab) back() int {
	b.t.Helper()
	return b.load("go back", chromedp.NavigateBack())
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, `document.querySelectorAll(%s).length`, selector)
}

// wantNoText fails if an element says any of the texts.
func (b *tab) wantNoText(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if said := b.text(selector); strings.Contains(said, text) {
			b.t.Errorf("%s says %q:\n%s", selector, text, said)
		}
	}
}
