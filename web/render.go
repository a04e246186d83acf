package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/machineconfig"
)

//go:embed templates static styles
var files embed.FS

// templates holds each page, by its file's name, with the layout and the shared parts.
type templates map[string]*template.Template

func parseTemplates() (templates, error) {
	shared, err := template.New("").Funcs(templateFuncs).ParseFS(files, "templates/parts/*.html")
	if err != nil {
		return nil, err
	}
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	pages := templates{}
	for _, name := range names {
		page, err := template.Must(shared.Clone()).ParseFS(files, name)
		if err != nil {
			return nil, err
		}
		pages[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return pages, nil
}

// frame is what surrounds every page. Each page's data embeds it.
type frame struct {
	Title string
	// Section is the entry of the navigation that the page belongs to.
	Section string

	Caller              core.Caller
	MayEdit, MayOperate bool
	CSRF, Theme, Here   string
	// Awaited says how many changes wait for an operator.
	Awaited string
	// Notice says what was just done.
	Notice    string
	Rancher   machineconfig.Known
	Simulated bool
	Version   string
}

func (f *frame) surround() *frame { return f }

// NoRancher tells a Paddock without a Rancher from one that cannot reach its own.
func (f *frame) NoRancher() bool { return f.Rancher.Trouble == machineconfig.NoRancher }

type framed interface{ surround() *frame }

// notices are named in a redirect's "done", so that no address can put its own words in a page.
var notices = map[string]string{
	"created":     "The config was created.",
	"saved":       "Your changes were saved.",
	"unchanged":   "Nothing differed, so nothing was saved.",
	"rollout":     "The values are being written to Rancher.",
	"accept":      "Rancher's values were accepted.",
	"rollback":    "The earlier values were saved as a new revision.",
	"delete":      "The config is being deleted. It leaves this list once Rancher no longer has it.",
	"release":     "The config is being released. It stays in Rancher.",
	"resume":      "Paddock writes to Rancher again.",
	"retry":       "Paddock is trying again.",
	"applied":     "The import was applied.",
	"suspended":   "That is stored, but nothing is written to Rancher yet: the config is suspended.",
	"enabled":     "The subscription is enabled. Events from while it was disabled are not sent.",
	"proposed":    "The change was proposed.",
	"existing":    "This change does that already, so no other was proposed.",
	"adopted":     "Adopted, without changing a field.",
	"Delete":      "Deleted.",
	"Revoke":      "The token was revoked, and its sessions have ended.",
	"test":        "A test event is on its way.",
	"redelivered": "The event is being sent again.",
}

func (v *visit) render(status int, name string, page framed) error {
	f := page.surround()
	f.Caller, f.MayEdit, f.MayOperate = v.caller, v.canSomewhere(wire.RoleEditor), v.canSomewhere(wire.RoleOperator)
	f.CSRF, f.Theme, f.Here = v.csrfToken(), v.cookie("theme"), v.r.URL.RequestURI()
	v.sealID() // before any form needs it, so that two tabs do not each draw their own
	f.Notice = notices[v.query("done")]
	if v.caller.ID != "" {
		f.Simulated, f.Version = v.Simulated, v.Version
		f.Rancher, _ = v.Surveyor.Known(v.ctx) // a page is worth showing without its banner
	}
	if f.MayOperate && !v.live() {
		f.Awaited = v.awaited()
	}
	var html bytes.Buffer
	if err := v.pages[name].ExecuteTemplate(&html, "layout", page); err != nil {
		return fmt.Errorf("draw the page %s: %w", name, err)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the browser has gone
	return nil
}

type errorPage struct {
	frame
	Faults    []wire.Fault
	RequestID string
	// These say how to go on without losing what was typed.
	SignedOut, Passing, Posted bool
	// Resent is the sealed form that met the error.
	Resent string
}

func (v *visit) showError(err error) {
	refusal, status := v.refusal(err)
	page := &errorPage{
		frame: frame{Title: errorTitle(status)}, Faults: faultsOf(refusal), RequestID: requests.ID(v.ctx),
		SignedOut: status == http.StatusUnauthorized, Posted: v.r.Method == http.MethodPost,
		Passing: status == http.StatusTooManyRequests || status >= http.StatusInternalServerError,
	}
	if page.Posted && (page.SignedOut || page.Passing) {
		page.Resent = v.resendable()
	}
	if err := v.render(status, "error", page); err != nil {
		http.Error(v.w, requests.Refusal(v.ctx, err).Detail, http.StatusInternalServerError)
	}
}

// refusal gives what the caller may know of an error, with its status, and logs the rest.
func (v *visit) refusal(err error) (*core.Error, int) {
	refusal := requests.Refusal(v.ctx, err)
	if refusal.RetryAfter > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
	}
	return refusal, api.StatusOf(refusal.Code)
}

func errorTitle(status int) string {
	return cmp.Or(map[int]string{
		http.StatusUnauthorized:        "You are signed out",
		http.StatusForbidden:           "Not allowed",
		http.StatusNotFound:            "Not found",
		http.StatusServiceUnavailable:  "Not available just now",
		http.StatusInternalServerError: "Something went wrong",
	}[status], "That did not work")
}
