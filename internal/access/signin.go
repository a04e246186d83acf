package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// CallbackPath is where an identity provider sends the browser back, with a GET.
const CallbackPath = "/sign-in/callback"

const (
	flowLifetime = 15 * time.Minute
	// maxPathLength keeps the path to go on to within the size of a cookie.
	maxPathLength = 2000
)

// Provider is an issuer that browsers can sign in with.
type Provider struct {
	// ID is for BeginOIDC, and Title for people.
	ID, Title string
}

// Providers lists the choices for single sign-on, if there are any.
func (s *Sessions) Providers() (providers []Provider) {
	for _, issuer := range s.service.issuers {
		if address, err := url.Parse(issuer.URL); err == nil && issuer.ClientID != "" {
			providers = append(providers, Provider{issuer.id(), cmp.Or(issuer.Name, address.Hostname())})
		}
	}
	return providers
}

// id is never empty, and for an issuer without a name is no valid name.
func (i Issuer) id() string { return cmp.Or(i.Name, "_") }

func (s *Sessions) provider(id string) *provider {
	return s.service.issuers.find(func(p *provider) bool { return p.id() == id && p.ClientID != "" })
}

// flow is a sign-in in progress. It lives in a cookie, so that an anonymous visitor costs no storage
// and any replica can finish it. Its holder gains nothing by changing it.
type flow struct {
	provider, seed, next string
}

// derive gives the state, the nonce or the PKCE verifier. None of them gives away the seed, or another.
func (f flow) derive(purpose string) string {
	return base64.RawURLEncoding.EncodeToString(hash(purpose + "\x00" + f.provider + "\x00" + f.seed))
}

func (s *Sessions) flowCookie(value string, maxAge int) *http.Cookie {
	session := s.manager.Cookie
	return &http.Cookie{
		Name: session.Name + "_pending", Value: value, MaxAge: maxAge,
		Path: "/", HttpOnly: true, Secure: session.Secure, SameSite: session.SameSite,
	}
}

func (s *Sessions) flowOf(r *http.Request) flow {
	cookie, err := r.Cookie(s.flowCookie("", 0).Name)
	if err != nil {
		return flow{}
	}
	values, _ := url.ParseQuery(cookie.Value)
	return flow{values.Get("provider"), values.Get("seed"), LocalPath(values.Get("next"))}
}

// BeginOIDC gives the identity provider's URL to redirect to. next is the path to come back to.
func (s *Sessions) BeginOIDC(w http.ResponseWriter, r *http.Request, providerID, next string) (string, error) {
	issuer := s.provider(providerID)
	if issuer == nil {
		return "", core.Errorf(wire.CodeNotFound, "There is no such identity provider.")
	}
	client, err := s.client(r, issuer)
	if err != nil {
		return "", err
	}
	f := flow{providerID, core.NewID(), LocalPath(next)}
	if len(url.QueryEscape(f.next)) > maxPathLength {
		f.next = "/"
	}
	values := url.Values{"provider": {f.provider}, "seed": {f.seed}, "next": {f.next}}
	http.SetCookie(w, s.flowCookie(values.Encode(), int(flowLifetime.Seconds())))
	return client.AuthCodeURL(f.derive("state"), oidc.Nonce(f.derive("nonce")), oauth2.S256ChallengeOption(f.derive("verifier"))), nil
}

func (s *Sessions) client(r *http.Request, issuer *provider) (*oauth2.Config, error) {
	known, err := issuer.discover(r.Context())
	if err != nil {
		return nil, err
	}
	scopes := issuer.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	client := &oauth2.Config{ClientID: issuer.ClientID, ClientSecret: issuer.ClientSecret, Endpoint: known.oidc.Endpoint(), RedirectURL: s.callbackURL, Scopes: scopes}
	if issuer.ClientSecret == "" {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return client, nil
}

// FinishOIDC handles CallbackPath. It starts a session, and gives the path that BeginOIDC was given.
// Someone whom no binding rule matches is Forbidden, and gets no session.
func (s *Sessions) FinishOIDC(w http.ResponseWriter, r *http.Request) (next string, _ error) {
	f := s.flowOf(r)
	issuer := s.provider(f.provider)
	if issuer == nil || f.seed == "" || !equal([]byte(r.URL.Query().Get("state")), []byte(f.derive("state"))) {
		return "", s.service.countFailure(r, unauthorized("This sign-in took too long, or did not begin in this browser at %s. Sign in again.",
			strings.TrimSuffix(s.callbackURL, CallbackPath)))
	}
	http.SetCookie(w, s.flowCookie("", -1))
	verified, accessToken, err := s.exchange(r, issuer, f)
	if err == nil {
		verified, err = s.admit(r.Context(), issuer, verified, accessToken)
	}
	if err != nil {
		return "", s.service.countFailure(r, err)
	}
	stored, err := json.Marshal(identity{Claims: verified})
	if err != nil {
		return "", err
	}
	return f.next, s.start(w, r, stored)
}

// admit completes an ID token's claims, and refuses whom no rule matches. Some issuers keep UserInfo
// from their own access tokens, so its absence stops only someone who has no access without it.
func (s *Sessions) admit(ctx context.Context, issuer *provider, verified claims, accessToken string) (claims, error) {
	info, failure := issuer.userInfo(ctx, accessToken, verified.text("sub"))
	verified = verified.over(info)
	_, err := s.service.bind(ctx, verified)
	if err != nil && failure != nil && core.AsError(err).Code == wire.CodeForbidden {
		err = core.Errorf(wire.CodeForbidden, "%s The identity provider gave no UserInfo, so a claim such as groups may be missing.", core.AsError(err).Detail)
	}
	return verified, err
}

// exchange trades the callback's code for the claims of an ID token, and an access token.
func (s *Sessions) exchange(r *http.Request, issuer *provider, f flow) (_ claims, accessToken string, _ error) {
	query := r.URL.Query()
	switch {
	case query.Has("iss") && query.Get("iss") != issuer.URL:
		return nil, "", unauthorized("Another identity provider answered than the one that was asked. Sign in again.")
	case query.Has("error"):
		return nil, "", unauthorized("The identity provider did not sign you in: %.60q.", query.Get("error"))
	}
	client, err := s.client(r, issuer)
	if err != nil {
		return nil, "", err
	}
	tokens, err := client.Exchange(withClient(r.Context(), nil), query.Get("code"), oauth2.VerifierOption(f.derive("verifier")))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of its answer may quote the request, with the client secret.
		if refusal.Response.StatusCode < http.StatusInternalServerError {
			return nil, "", unauthorized("The identity provider refused to finish the sign-in: %.60q. If it does so again, an admin should check Paddock's client id and secret.", refusal.ErrorCode)
		}
		err = fmt.Errorf("its token endpoint answered %d", refusal.Response.StatusCode)
	}
	if err != nil {
		return nil, "", issuer.unavailable(err)
	}
	idToken, _ := tokens.Extra("id_token").(string)
	verified, err := issuer.verify(r.Context(), idToken, issuer.ClientID)
	if err != nil {
		return nil, "", err
	}
	if !equal([]byte(verified.text("nonce")), []byte(f.derive("nonce"))) || cmp.Or(verified.text("azp"), issuer.ClientID) != issuer.ClientID {
		return nil, "", unauthorized("The identity provider's answer belongs to another sign-in. Sign in again.")
	}
	return verified, tokens.AccessToken, nil
}

// LocalPath gives next if a redirect to it stays on this site, and otherwise "/".
func LocalPath(next string) string {
	// Browsers read a backslash as a slash, and drop tabs and line ends.
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, "\\\t\r\n") {
		return "/"
	}
	return next
}
