package access

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
)

const (
	tokenKind = "token"
	// A secret reads pdk_<id>_<130 random bits>. The prefix lets a secret scanner find one.
	secretPrefix = "pdk_"
	idLength     = 16
	// keepExpired is how long an expired token stays listed, so that its holder's errors can be explained.
	keepExpired = 30 * 24 * time.Hour

	adminName = "admin"
)

// reservedNames are Paddock's own actors. Those of OIDC users and receivers have a colon, which no token's can.
var reservedNames = []string{adminName, "paddock", "reconciler"}

// storedToken is the storage format. The Resource's name is the token's id.
type storedToken struct {
	Name      string       `json:"name"`
	Hash      []byte       `json:"hash"`
	Grants    []wire.Grant `json:"grants"`
	CreatedBy string       `json:"createdBy"`
	ExpiresAt *time.Time   `json:"expiresAt,omitempty"`
}

func (t storedToken) expired(now time.Time) bool {
	return t.ExpiresAt != nil && !now.Before(*t.ExpiresAt)
}

func (t storedToken) view(id string, created, now time.Time) wire.Token {
	return wire.Token{
		ID: id, Name: t.Name, Grants: slices.Clone(t.Grants),
		CreatedAt: created, CreatedBy: t.CreatedBy, ExpiresAt: t.ExpiresAt, Expired: t.expired(now),
	}
}

// Tokens makes, lists and revokes tokens. Each method that has a caller takes an admin.
type Tokens struct {
	store   Store
	lacking registry.Lacking
	// stored only decodes. Tokens are not put by name, so they are written here.
	stored *registry.Collection[storedToken]
	uses   *uses
}

// NewTokens serves a command that needs no other part of a Service. Only Create calls lacking.
func NewTokens(db Store, lacking registry.Lacking) *Tokens {
	return &Tokens{store: db, lacking: lacking, stored: registry.New(db, registry.Kind[storedToken]{Name: tokenKind}), uses: newUses()}
}

// MayManage refuses anyone but an admin. A handler may ask before it reads a body.
func (t *Tokens) MayManage(caller core.Caller) error {
	return registry.RequireAdmin(caller, "Managing tokens")
}

// Create makes a token and gives it with its secret. A dry run gives no id or secret.
func (t *Tokens) Create(ctx context.Context, caller core.Caller, request wire.TokenRequest, dryRun bool) (wire.Token, error) {
	if err := t.MayManage(caller); err != nil {
		return wire.Token{}, err
	}
	ttl, faults := checkTokenRequest(request)
	lacked, err := t.lacking.Faults(ctx, GrantedNamespaces(request.Grants), nil)
	if err = cmp.Or(err, registry.Refusal(append(faults, lacked...))); err != nil {
		return wire.Token{}, err
	}
	token, records := mint(caller.Actor, request.Name, request.Grants, ttl, t.store.Now())
	if dryRun {
		token.ID, token.Secret = "", ""
		return token, nil
	}
	return t.commit(ctx, token, records)
}

func (t *Tokens) commit(ctx context.Context, token wire.Token, records []any) (wire.Token, error) {
	if err := core.Commit(ctx, t.store, records...); err != nil {
		return wire.Token{}, err
	}
	return token, nil
}

func checkTokenRequest(r wire.TokenRequest) (ttl time.Duration, faults []wire.Fault) {
	if err := registry.CheckName(r.Name); err != nil {
		faults = core.AsError(err).Faults
	} else if slices.Contains(reservedNames, strings.ToLower(r.Name)) {
		faults = append(faults, wire.Fault{
			Pointer: "/name", Code: wire.CodeReserved,
			Detail: fmt.Sprintf("The name %s is Paddock's own in the audit log. Name the token after its holder.", r.Name),
		})
	}
	faults = append(faults, CheckGrants(r.Grants)...)
	if r.TTL != "" {
		var err error
		if ttl, err = time.ParseDuration(strings.TrimSpace(r.TTL)); err != nil || ttl <= 0 {
			faults = append(faults, wire.Fault{
				Pointer: "/ttl", Code: wire.CodeInvalidValue,
				Detail: "ttl must be a time in hours, minutes or seconds, such as 720h for 30 days. Leave it out for a token that never expires.",
			})
		}
	}
	return ttl, faults
}

// mint gives a new token and the records that store it. A ttl of 0 never expires.
func mint(by wire.Actor, name string, grants []wire.Grant, ttl time.Duration, now time.Time) (wire.Token, []any) {
	id := core.NewID()[:idLength]
	secret := secretPrefix + id + "_" + core.NewID()
	stored := storedToken{Name: name, Hash: hash(secret), Grants: grants, CreatedBy: by.Name}
	event := core.NewEvent("token.created", by, name, now)
	event.Message = "Token " + id + ". " + DescribeGrants(grants)
	if ttl > 0 {
		stored.ExpiresAt = new(now.Add(ttl))
		event.Message += " Expires " + stored.ExpiresAt.Format(time.RFC3339) + "."
	}
	body, _ := json.Marshal(stored) // no Duration reaches a year that JSON cannot hold
	token := stored.view(id, now, now)
	token.Secret = secret
	return token, []any{core.Resource{Kind: tokenKind, Name: id, Body: body, CreatedAt: now, UpdatedAt: now}, event}
}

func (t *Tokens) all(ctx context.Context, r core.Reader) ([]registry.Entry[storedToken], error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return nil, err
	}
	return t.stored.All(resources)
}

// find gives nil for an unknown id.
func (t *Tokens) find(ctx context.Context, r core.Reader, id string) (*storedToken, error) {
	all, err := t.all(ctx, r)
	at, found := slices.BinarySearchFunc(all, id, func(entry registry.Entry[storedToken], id string) int { return cmp.Compare(entry.Name, id) })
	if !found {
		return nil, err
	}
	return &all[at].Value, nil
}

// List gives every token, by name and then by age.
func (t *Tokens) List(ctx context.Context, caller core.Caller) ([]wire.Token, error) {
	if err := t.MayManage(caller); err != nil {
		return nil, err
	}
	all, err := t.all(ctx, t.store)
	if err != nil {
		return nil, err
	}
	saved, err := t.store.TokenUses(ctx)
	if err != nil {
		return nil, err
	}
	tokens := make([]wire.Token, len(all))
	for i, entry := range all {
		tokens[i] = entry.Value.view(entry.Name, entry.CreatedAt, time.Now())
		if used := t.uses.latest(entry.Name, saved[entry.Name]); !used.IsZero() {
			tokens[i].LastUsedAt = &used
		}
	}
	slices.SortStableFunc(tokens, func(a, b wire.Token) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.CreatedAt.Compare(b.CreatedAt))
	})
	return tokens, nil
}

// errNoToken does not quote the id, in case a secret was sent in its place.
var errNoToken = core.Errorf(wire.CodeNotFound, "There is no token with that id. The list of tokens gives each one's id.")

// Get gives one token.
func (t *Tokens) Get(ctx context.Context, caller core.Caller, id string) (wire.Token, error) {
	tokens, err := t.List(ctx, caller)
	if at := slices.IndexFunc(tokens, func(token wire.Token) bool { return token.ID == id }); at >= 0 {
		return tokens[at], nil
	}
	return wire.Token{}, cmp.Or(err, error(errNoToken))
}

// Revoke ends a token and its sessions, at once and on every replica.
func (t *Tokens) Revoke(ctx context.Context, caller core.Caller, id string, dryRun bool) error {
	if err := t.MayManage(caller); err != nil {
		return err
	}
	return t.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		token, err := t.find(ctx, tx, id)
		if token == nil {
			return cmp.Or(err, error(errNoToken))
		}
		if !dryRun {
			remove(tx, caller.Actor, id, token.Name, "was revoked")
		}
		return nil
	})
}

func remove(tx *core.Tx, by wire.Actor, id, name, why string) {
	event := core.NewEvent("token.deleted", by, name, tx.Now)
	event.Message = "Token " + id + " " + why + "."
	tx.Put(core.Resource{Kind: tokenKind, Name: id}, event)
}

func (t *Tokens) prune(ctx context.Context, now time.Time) error {
	t.uses.forget(now)
	return t.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		all, err := t.all(ctx, tx)
		for _, entry := range all {
			if entry.Value.expired(now.Add(-keepExpired)) {
				remove(tx, ownActor("server"), entry.Name, entry.Value.Name, "expired 30 days ago")
			}
		}
		return err
	})
}

var errBadToken = unauthorized("This token is not valid: it is mistyped, or has been revoked.")

func (t *Tokens) authenticate(ctx context.Context, secret string) (id string, _ core.Caller, _ error) {
	rest, ours := strings.CutPrefix(secret, secretPrefix)
	if !ours {
		return "", core.Caller{}, errBadToken
	}
	id, _, _ = strings.Cut(rest, "_")
	token, err := t.find(ctx, t.store, id)
	if token == nil || !equal(hash(secret), token.Hash) {
		return "", core.Caller{}, cmp.Or(err, errBadToken)
	}
	caller, err := t.use(id, token)
	return id, caller, err
}

// caller serves a session, which has shown the token's secret before.
func (t *Tokens) caller(ctx context.Context, id string) (core.Caller, error) {
	token, err := t.find(ctx, t.store, id)
	if token == nil {
		return core.Caller{}, cmp.Or(err, unauthorized("The token that you signed in with has been revoked."))
	}
	return t.use(id, token)
}

func (t *Tokens) use(id string, token *storedToken) (core.Caller, error) {
	if token.expired(time.Now()) {
		return core.Caller{}, unauthorized("This token expired at %s. Ask an admin for a new one.", token.ExpiresAt.Format(time.RFC3339))
	}
	t.uses.note(id, t.store.Now())
	return core.Caller{Actor: wire.Actor{Name: token.Name}, ID: id, Grants: slices.Clone(token.Grants)}, nil
}
