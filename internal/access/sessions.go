package access

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/alexedwards/scs/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// CodeLifetime is how long a sign-in code lasts.
const CodeLifetime = 15 * time.Minute

const identityKey = "identity"

// Sessions signs browsers in and out. A session is stored only once its holder has signed in, and
// keeps who that is but not what they may do.
type Sessions struct {
	service     *Service
	manager     *scs.SessionManager
	callbackURL string
}

func newSessions(service *Service, publicURL string, lifetime time.Duration) *Sessions {
	// scs.New would start a memory store with a goroutine that never ends.
	manager := &scs.SessionManager{
		Store: sessionStore{service.store}, HashTokenInStore: true, Codec: scs.GobCodec{}, Lifetime: lifetime,
		Cookie: scs.SessionCookie{Name: "paddock_session", Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Persist: true},
	}
	if strings.HasPrefix(strings.ToLower(publicURL), "https:") {
		// With this prefix a browser lets no sibling domain set the cookie.
		manager.Cookie.Name, manager.Cookie.Secure = "__Host-"+manager.Cookie.Name, true
	}
	return &Sessions{service: service, manager: manager, callbackURL: publicURL + CallbackPath}
}

// ErrSignedOut is the Unauthorized error for a browser without a session. It needs no explaining to
// the visitor, as the others do.
var ErrSignedOut = unauthorized("Sign in first.")

func (s *Sessions) load(r *http.Request) (context.Context, error) {
	var id string
	if cookie, err := r.Cookie(s.manager.Cookie.Name); err == nil {
		id = cookie.Value
	}
	return s.manager.Load(r.Context(), id)
}

// Caller gives who is signed in, with the grants that they have now. It asks the database each
// time, so a long reply may call it again.
func (s *Sessions) Caller(r *http.Request) (core.Caller, error) {
	ctx, err := s.load(r)
	if err != nil {
		return core.Caller{}, err
	}
	caller, err := s.service.storedCaller(ctx, s.manager.GetBytes(ctx, identityKey))
	if refusal, ok := errors.AsType[*core.Error](err); ok && refusal.Code == wire.CodeForbidden {
		// Whoever has lost every grant must be able to sign in as someone else.
		err = unauthorized("%s", refusal.Detail)
	}
	return caller, err
}

func (s *Service) storedCaller(ctx context.Context, stored []byte) (core.Caller, error) {
	var who identity
	if json.Unmarshal(stored, &who) != nil {
		return core.Caller{}, ErrSignedOut
	}
	return s.callerOf(ctx, who)
}

// SignIn starts a session that lasts no longer than the token.
func (s *Sessions) SignIn(w http.ResponseWriter, r *http.Request, token string) error {
	stored, err := s.prove(r.Context(), token)
	if err != nil {
		return s.service.countFailure(r, err)
	}
	return s.start(w, r, stored)
}

// prove gives a token's identity in its stored form.
func (s *Sessions) prove(ctx context.Context, token string) ([]byte, error) {
	who, _, err := s.service.identify(ctx, strings.TrimSpace(token), false)
	if err != nil {
		return nil, err
	}
	return json.Marshal(who)
}

// start ends the session that the browser had, so that an id planted before a sign-in is worth nothing.
func (s *Sessions) start(w http.ResponseWriter, r *http.Request, stored []byte) error {
	ctx, err := s.load(r)
	if err == nil {
		err = s.manager.RenewToken(ctx)
	}
	if err != nil {
		return err
	}
	s.manager.Put(ctx, identityKey, stored)
	id, expires, err := s.manager.Commit(ctx)
	if err == nil {
		s.manager.WriteSessionCookie(ctx, w, id, expires)
	}
	return err
}

// SignOut ends the session, if there is one.
func (s *Sessions) SignOut(w http.ResponseWriter, r *http.Request) error {
	ctx, err := s.load(r)
	if err == nil && s.manager.Exists(ctx, identityKey) {
		err = s.manager.Destroy(ctx)
	}
	if err == nil {
		s.manager.WriteSessionCookie(ctx, w, "", time.Time{})
	}
	return err
}

// NewCode gives a code that signs in as a token, once and within CodeLifetime. Unlike the token it
// may go into a URL.
func (s *Sessions) NewCode(ctx context.Context, token string) (string, error) {
	stored, err := s.prove(ctx, token)
	if err != nil {
		return "", err
	}
	code := core.NewID()
	return code, s.service.store.SaveSession(ctx, codeID(code), stored, time.Now().Add(CodeLifetime))
}

// SignInWithCode spends a code from NewCode.
func (s *Sessions) SignInWithCode(w http.ResponseWriter, r *http.Request, code string) error {
	// Looking first keeps a wrong code from costing a write.
	stored, err := s.service.store.Session(r.Context(), codeID(code))
	if stored != nil {
		stored, err = s.service.store.TakeSession(r.Context(), codeID(code))
	}
	switch {
	case err != nil:
	case stored == nil:
		err = unauthorized("This sign-in link has been used or has expired. Sign in with a token.")
	default:
		_, err = s.service.storedCaller(r.Context(), stored)
	}
	if err != nil {
		return s.service.countFailure(r, err)
	}
	return s.start(w, r, stored)
}

// codeID cannot be a session's id, which has no colon.
func codeID(code string) string { return "code:" + hex.EncodeToString(hash(code)) }

// sessionStore is an scs.CtxStore. scs calls only the methods that take a context.
type sessionStore struct{ db Store }

func (s sessionStore) FindCtx(ctx context.Context, id string) ([]byte, bool, error) {
	body, err := s.db.Session(ctx, id)
	return body, body != nil, err
}

func (s sessionStore) CommitCtx(ctx context.Context, id string, body []byte, expires time.Time) error {
	return s.db.SaveSession(ctx, id, body, expires)
}

func (s sessionStore) DeleteCtx(ctx context.Context, id string) error {
	_, err := s.db.TakeSession(ctx, id)
	return err
}

func (s sessionStore) Find(id string) ([]byte, bool, error) {
	return s.FindCtx(context.Background(), id)
}

func (s sessionStore) Commit(id string, body []byte, expires time.Time) error {
	return s.CommitCtx(context.Background(), id, body, expires)
}

func (s sessionStore) Delete(id string) error { return s.DeleteCtx(context.Background(), id) }
