package access

import (
	"context"
	"errors"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// The Resource that says that a server has started on this database before.
const startedKind, startedName = "access", "started"

// ownActor is Paddock itself, outside any request.
func ownActor(entrance string) wire.Actor {
	return wire.Actor{Name: "paddock", Entrance: entrance, RequestID: core.NewID()}
}

// Bootstrap gives a new admin token if none is set and this is the database's very first start. Of
// several replicas that start at once, one gets it. A later start gives none, so that an admin
// token that was revoked or unset stays away.
func (s *Service) Bootstrap(ctx context.Context) (secret string, _ error) {
	err := s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		secret = ""
		if started, err := hasStarted(ctx, tx); err != nil || started {
			return err
		}
		if s.adminHash == nil {
			token, records := mint(ownActor("server"), adminName, adminGrants(), 0, tx.Now)
			secret = token.Secret
			tx.Put(records...)
		}
		tx.Put(core.Resource{Kind: startedKind, Name: startedName, Body: []byte("{}"), UpdatedAt: tx.Now})
		return nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

func hasStarted(ctx context.Context, r core.Reader) (bool, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return false, err
	}
	_, started := resources.Get(startedKind, startedName)
	return started, nil
}

// NewAdmin makes a further admin token, for whoever holds the database and its key.
func (t *Tokens) NewAdmin(ctx context.Context) (wire.Token, error) {
	started, err := hasStarted(ctx, t.store)
	if err != nil {
		return wire.Token{}, err
	}
	if !started {
		return wire.Token{}, errors.New("no server has run on this database: give the same PADDOCK_DATA_DIR or PADDOCK_DATABASE_URL as the server")
	}
	token, records := mint(ownActor("command"), adminName, adminGrants(), 0, t.store.Now())
	return t.commit(ctx, token, records)
}
