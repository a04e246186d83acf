// Package access says who is calling and with which grants: tokens, OIDC, browser sessions and
// rate limits. What a grant allows is decided by each service.
//
// The API calls [Service.Authenticate] for each request. An entrance that has its own proof, such
// as a webhook's signature, calls [Service.Limit] with the caller it has made.
//
// Pages need no middleware. They call [Sessions.Caller] for each request, and send an Unauthorized
// error to the sign-in page, whose handlers are:
//
//	a token         Sessions.SignIn(w, r, token)
//	a link          Sessions.SignInWithCode(w, r, code), with a code from Sessions.NewCode
//	single sign-on  one button for each of Sessions.Providers; redirect to Sessions.BeginOIDC(w, r, provider, next)
//	CallbackPath    Sessions.FinishOIDC(w, r), and redirect to the path that it gives
//	signing out     Sessions.SignOut(w, r)
//
// Each of these sets cookies, so call it before writing the reply. Cookies are HttpOnly and
// SameSite=Lax; guarding forms against other origins is left to the pages. Every Caller from here
// has been counted against its rate limit, and has still to go through requests.Enter. Refusals are
// *core.Error values.
package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
)

const pruneInterval = 10 * time.Minute

// Options configure a Service.
type Options struct {
	// AdminToken, unless empty, is a token with every right.
	AdminToken string
	// Issuers must each have passed Issuer.Check.
	Issuers []Issuer
	// PublicURL is where browsers reach Paddock, without a slash at its end.
	PublicURL       string
	SessionLifetime time.Duration
	// RateLimit is requests a second for each caller, and FailureLimit is failed sign-ins a minute
	// for each client address and each receiver. 0 is no limit.
	RateLimit, FailureLimit int
	// Lacking judges the namespaces in grants.
	Lacking registry.Lacking
	Log     *slog.Logger
}

// Service authenticates callers.
type Service struct {
	Tokens   *Tokens
	Rules    *registry.Collection[BindingRule]
	Sessions *Sessions

	store Store
	log   *slog.Logger
	// adminHash is nil when no admin token is set.
	adminHash                   []byte
	issuers                     issuers
	selectors                   selectors
	callers, failures, badCalls *limiter
}

// New makes a Service. It contacts no issuer.
func New(db Store, options Options) *Service {
	s := &Service{
		Tokens: NewTokens(db, options.Lacking),
		store:  db, log: options.Log, issuers: newIssuers(options.Issuers, options.Log),
		callers: newLimiter(options.RateLimit, time.Second), failures: newLimiter(options.FailureLimit, time.Minute),
		badCalls: newLimiter(options.FailureLimit, time.Minute),
	}
	s.Rules = newRules(db, s.issuers, options.Lacking)
	if options.AdminToken != "" {
		s.adminHash = hash(options.AdminToken)
	}
	s.Sessions = newSessions(s, options.PublicURL, options.SessionLifetime)
	return s
}

// identity is what a credential proved; exactly one part is set. Its JSON form is stored in sessions.
type identity struct {
	// AdminHash ties a session to the value that the admin token setting had.
	AdminHash []byte `json:"adminHash,omitempty"`
	TokenID   string `json:"tokenId,omitempty"`
	Claims    claims `json:"claims,omitempty"`
}

// Authenticate gives the caller whose token or JWT a request bears.
func (s *Service) Authenticate(r *http.Request) (core.Caller, error) {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if credential = strings.TrimSpace(credential); credential == "" || !strings.EqualFold(scheme, "Bearer") {
		return core.Caller{}, unauthorized("Send a token as Authorization: Bearer <token>.")
	}
	_, caller, err := s.identify(r.Context(), credential, true)
	return caller, s.countFailure(r, err)
}

// identify checks a credential. A JWT is taken only if asked for, since a session made from one
// would outlive it.
func (s *Service) identify(ctx context.Context, credential string, takeJWT bool) (who identity, caller core.Caller, err error) {
	switch {
	case equal(hash(credential), s.adminHash):
		who.AdminHash = s.adminHash
		caller, err = s.callerOf(ctx, who)
	case takeJWT && strings.Count(credential, ".") == 2:
		if who.Claims, err = s.issuers.verifyBearer(ctx, credential); err == nil {
			caller, err = s.callerOf(ctx, who)
		}
	default:
		// This is the usual case, so it reads the token only once.
		if who.TokenID, caller, err = s.Tokens.authenticate(ctx, credential); err == nil {
			err = s.Limit(caller)
		}
	}
	if err != nil {
		return identity{}, core.Caller{}, err
	}
	return who, caller, nil
}

// callerOf gives what an identity may do at this moment.
func (s *Service) callerOf(ctx context.Context, who identity) (caller core.Caller, err error) {
	switch {
	case who.Claims != nil:
		return s.bind(ctx, who.Claims)
	case who.TokenID != "":
		caller, err = s.Tokens.caller(ctx, who.TokenID)
	case equal(who.AdminHash, s.adminHash):
		caller = core.Caller{Actor: wire.Actor{Name: adminName}, ID: adminName, Grants: adminGrants()}
	default:
		err = unauthorized("The admin token has changed. Sign in again.")
	}
	if err == nil {
		err = s.Limit(caller)
	}
	if err != nil {
		return core.Caller{}, err
	}
	return caller, nil
}

// Run records the uses of tokens and deletes what has expired, until ctx ends. Every replica runs it.
func (s *Service) Run(ctx context.Context) {
	prune := time.Tick(pruneInterval)
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case <-s.Tokens.uses.due:
		case now := <-prune:
			err = s.Prune(ctx, now)
		}
		if err = errors.Join(err, s.Tokens.saveUses(ctx)); err != nil {
			s.log.Warn("could not update the records of tokens and sessions", "cause", err)
		}
	}
}

// Prune deletes the sessions and sign-in codes that have expired, and tokens that did long ago.
func (s *Service) Prune(ctx context.Context, now time.Time) error {
	return errors.Join(s.Tokens.prune(ctx, now), s.store.PruneAccess(ctx, now))
}

func unauthorized(format string, args ...any) error {
	return core.Errorf(wire.CodeUnauthorized, format, args...)
}

// hash need not be slow: the secrets whose hashes are stored are random and long.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// equal takes constant time, and is false for what is not set.
func equal(a, b []byte) bool { return len(a) > 0 && subtle.ConstantTimeCompare(a, b) == 1 }
