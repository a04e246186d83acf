package web

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/core"
)

const signInLinkPath = "/sign-in/link"

// SignInPath gives the path that spends a one-time code from access.Sessions.NewCode.
func SignInPath(code string) string { return signInLinkPath + "?code=" + url.QueryEscape(code) }

type signInPage struct {
	frame
	Next, Error string
	Providers   []access.Provider
}

func showSignIn(v *visit) error {
	_, err := v.Access.Sessions.Caller(v.r)
	if err == nil {
		return v.redirect(access.LocalPath(v.query("next")))
	}
	page := v.signInPage()
	if !errors.Is(err, access.ErrSignedOut) {
		refusal, _ := v.refusal(err)
		page.Error = refusal.Detail
	}
	return v.render(http.StatusOK, "sign-in", page)
}

func (v *visit) signInPage() *signInPage {
	return &signInPage{frame: frame{Title: "Sign in"}, Next: access.LocalPath(v.query("next")), Providers: v.Access.Sessions.Providers()}
}

// afterSignIn goes on to next, or says why it cannot.
func (v *visit) afterSignIn(next string, err error) error {
	if err == nil {
		return v.redirect(next)
	}
	refusal, status := v.refusal(err)
	page := v.signInPage()
	page.Error = refusal.Detail
	return v.render(status, "sign-in", page)
}

func signIn(v *visit) error {
	return v.afterSignIn(access.LocalPath(v.query("next")), v.Access.Sessions.SignIn(v.w, v.r, v.field("token")))
}

func signInByLink(v *visit) error {
	// A second click on a spent link is no fault, and another's link must not swap the session.
	if _, err := v.Access.Sessions.Caller(v.r); err == nil || core.AsError(err).Code != wire.CodeUnauthorized {
		return v.afterSignIn("/", err)
	}
	return v.afterSignIn("/", v.Access.Sessions.SignInWithCode(v.w, v.r, v.query("code")))
}

func beginOIDC(v *visit) error {
	return v.afterSignIn(v.Access.Sessions.BeginOIDC(v.w, v.r, v.query("id"), v.query("next")))
}

func finishOIDC(v *visit) error { return v.afterSignIn(v.Access.Sessions.FinishOIDC(v.w, v.r)) }

func signOut(v *visit) error {
	if err := v.Access.Sessions.SignOut(v.w, v.r); err != nil {
		return err
	}
	v.newSeal() // whoever signs in next must not send this one's forms
	return v.redirect("/sign-in")
}

func setTheme(v *visit) error {
	theme := v.field("theme")
	if theme != "light" && theme != "dark" {
		theme = ""
	}
	v.setCookie("theme", theme)
	return v.redirect(access.LocalPath(v.field("next")))
}
