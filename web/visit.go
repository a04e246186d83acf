package web

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/internal/requests"
)

const (
	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

	// The largest config, percent-encoded, beside its sealed copies.
	maxFormBytes = 10 << 20
	csrfField    = "csrf"
	stateField   = "state"
	resentField  = "resent"
	// The seal cookie is in no page. It outlasts a session that ends, but not a sign-out.
	sealCookie = "seal"
)

// visit is one request for a page.
type visit struct {
	*site
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	// caller has no grants until signedIn has run.
	caller core.Caller
	// seal is the seal cookie, and accepted says that the posted form has passed readForm.
	seal     string
	accepted bool
}

// handler gives an error only if it has written nothing. That becomes the error page.
type handler func(*visit) error

// open serves a handler to anyone.
func (s *site) open(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "same-origin")
		v := &visit{site: s, w: w, r: r, ctx: r.Context()}
		if err := handle(v); err != nil {
			v.showError(err)
		}
	}
}

func signedIn(next handler) handler {
	return func(v *visit) error {
		caller, err := v.Access.Sessions.Caller(v.r)
		if err != nil && v.r.Method == http.MethodGet && core.AsError(err).Code == wire.CodeUnauthorized {
			return v.redirect("/sign-in?next=" + url.QueryEscape(v.r.URL.RequestURI()))
		}
		if err != nil {
			return err
		}
		v.caller = requests.Enter(v.ctx, caller, "web")
		return next(v)
	}
}

func admin(next handler) handler {
	return func(v *visit) error {
		if err := registry.RequireAdmin(v.caller, "Administration"); err != nil {
			return err
		}
		return next(v)
	}
}

func posted(next handler) handler {
	return func(v *visit) error {
		if err := v.readForm(maxFormBytes, v.r.ParseForm); err != nil {
			return err
		}
		return next(v)
	}
}

// readForm parses a posted form, and refuses one that is not from one of these pages.
func (v *visit) readForm(limit int64, parse func() error) error {
	forged := core.Errorf(wire.CodeForbidden, "This form did not come from Paddock's own page, or cookies are blocked. Open the page again.")
	if v.origins.Check(v.r) != nil {
		return forged
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	if err := parse(); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return core.Errorf(wire.CodeTooLarge, "The form holds more than %d MiB. Go back and shorten it.", limit>>20)
		}
		return core.Errorf(wire.CodeUnreadable, "The form could not be read. Go back and send it again.")
	}
	if token := v.cookie(csrfField); token == "" || subtle.ConstantTimeCompare([]byte(token), []byte(v.field(csrfField))) != 1 {
		return forged
	}
	if v.r.PostForm.Has(resentField) {
		resent, err := unseal[url.Values](v, resentField)
		if err != nil {
			return err
		}
		v.r.PostForm = resent
	}
	v.accepted = true
	return nil
}

// resendable seals the posted form, for an error page to send again. It is empty if there is none.
func (v *visit) resendable() string {
	if v.r.PostForm == nil {
		_ = v.readForm(maxFormBytes, v.r.ParseForm) // it is then not accepted
	}
	if !v.accepted || v.r.MultipartForm != nil || v.live() {
		return ""
	}
	return sealState(v, v.r.PostForm)
}

// csrfToken outlives a session, so that a form can still be sent after signing in again.
func (v *visit) csrfToken() string {
	token := v.cookie(csrfField)
	if token == "" {
		token = core.NewID()
		v.setCookie(csrfField, token)
	}
	return token
}

func (v *visit) cookieName(name string) string {
	if v.secure {
		return "__Host-paddock_" + name
	}
	return "paddock_" + name
}

func (v *visit) cookie(name string) string {
	if cookie, err := v.r.Cookie(v.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

func (v *visit) setCookie(name, value string) {
	const year = 365 * 24 * 60 * 60
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: year, HttpOnly: true, Secure: v.secure, SameSite: http.SameSiteLaxMode,
	})
}

// sealState lets a page carry state that only this browser can bring back, and only to this path.
func sealState[T any](v *visit, state T) string {
	plain, _ := json.Marshal(state) // states are plain data
	return base64.RawURLEncoding.EncodeToString(v.Keys.Seal(plain, v.sealContext(v.r.URL.Path)))
}

func postedState[T any](v *visit) (T, error) { return unseal[T](v, stateField) }

func unseal[T any](v *visit, field string) (state T, err error) {
	sealed, err := base64.RawURLEncoding.DecodeString(v.field(field))
	var plain []byte
	if err == nil {
		plain, err = v.Keys.Open(sealed, v.sealContext(v.r.URL.Path))
	}
	if err != nil || json.Unmarshal(plain, &state) != nil {
		return state, core.Errorf(wire.CodeUnreadable, "This form was opened in another browser or before a sign-out, or is too old. Open it again.")
	}
	return state, nil
}

func (v *visit) sealContext(path string) string { return "web/" + v.sealID() + path }

// sealID names the browser and not the caller, whose token may be another after signing in again.
func (v *visit) sealID() string {
	if v.seal = cmp.Or(v.seal, v.cookie(sealCookie)); v.seal == "" {
		v.newSeal()
	}
	return v.seal
}

func (v *visit) newSeal() {
	v.seal = core.NewID()
	v.setCookie(sealCookie, v.seal)
}

func isNotFound(err error) bool { return err != nil && core.AsError(err).Code == wire.CodeNotFound }

func (v *visit) field(name string) string { return v.r.PostForm.Get(name) }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

func (v *visit) param(name string) string { return chi.URLParam(v.r, name) }

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// require refuses a page whose every action the Service would refuse.
func (v *visit) require(role wire.Role, namespace string) error {
	if namespace == "" && !v.canSomewhere(role) || namespace != "" && !v.caller.CanWithin(role, namespace) {
		return core.Errorf(wire.CodeForbidden, "This takes the %s role. Ask an administrator for it.", role)
	}
	return nil
}

func (v *visit) canSomewhere(role wire.Role) bool { return !v.caller.Scope(role).Empty() }
