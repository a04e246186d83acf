// Package credential shows and changes Rancher's cloud credentials. A secret passes through on its
// way to Rancher, and is neither stored nor given back.
package credential

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// Store is a database that holds pools and configs.
type Store interface {
	fleet.Store
	machineconfig.Reader
}

// Service answers for cloud credentials, on any replica. It asks Rancher each time. Its refusals are *core.Error values.
type Service struct {
	store    Store
	surveyor machineconfig.Surveyor
	rancher  *rancher.Client
}

// NewService makes a Service. client is nil when no Rancher is configured.
func NewService(store Store, surveyor machineconfig.Surveyor, client *rancher.Client) *Service {
	return &Service{store, surveyor, client}
}

// List gives the credentials of the pools that the caller operates. One who operates everything also sees those that no pool uses.
func (s *Service) List(ctx context.Context, caller core.Caller) (*wire.CredentialList, error) {
	seen, err := s.sceneFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	credentials, err := s.rancher.Credentials(ctx)
	if err != nil {
		return nil, refusalOf(err)
	}
	list := &wire.CredentialList{Items: []*wire.Credential{}, Warnings: seen.doubts()}
	for _, credential := range credentials {
		if seen.shows(credential.ID) {
			list.Items = append(list.Items, seen.view(seen.guarded(credential)))
		}
	}
	return list, nil
}

// Get gives one credential by its id, which may lack the namespace. To a caller who may not see it, it does not exist.
func (s *Service) Get(ctx context.Context, caller core.Caller, id string) (*wire.Credential, error) {
	seen, credential, err := s.find(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	view := seen.view(credential)
	view.Warnings = seen.doubts()
	return view, nil
}

func (s *Service) find(ctx context.Context, caller core.Caller, id string) (*scene, rancher.Credential, error) {
	seen, err := s.sceneFor(ctx, caller)
	if err != nil {
		return nil, rancher.Credential{}, err
	}
	missing := core.Errorf(wire.CodeNotFound, "There is no cloud credential %s. Name one by its id, such as cc-abcde.", core.Quote(id))
	name := strings.TrimPrefix(id, rancher.CredentialNamespace+":")
	if id = rancher.CredentialNamespace + ":" + name; len(validation.IsDNS1123Subdomain(name)) > 0 || !seen.shows(id) {
		return nil, rancher.Credential{}, missing
	}
	switch credential, err := s.rancher.Credential(ctx, id); {
	case rancher.ReasonOf(err) == rancher.NotFound:
		return nil, credential, missing
	case err != nil:
		return nil, credential, refusalOf(err)
	default:
		return seen, seen.guarded(credential), nil
	}
}

func (s *Service) sceneFor(ctx context.Context, caller core.Caller) (*scene, error) {
	scope := caller.Scope(wire.RoleOperator)
	if scope.Empty() {
		return nil, core.Errorf(wire.CodeForbidden, "Reading cloud credentials takes the operator role.")
	}
	if s.rancher == nil {
		return nil, core.Errorf(wire.CodeUnavailable, machineconfig.NoRancher)
	}
	known, err := s.surveyor.KnownIn(ctx, s.store)
	if err != nil {
		return nil, err
	}
	resources, err := s.store.Resources(ctx)
	if err != nil {
		return nil, err
	}
	pools, err := s.store.Pools(ctx, fleet.Query{Scope: scope})
	if err != nil {
		return nil, err
	}
	seen := newScene(known.Catalog, resources, pools, scope.All)
	return seen, s.hideConfigs(ctx, caller.Scope(wire.RoleViewer), pools)
}

// hideConfigs forgets what the pools say of configs that are not the caller's to read: a team's cluster may use another's.
func (s *Service) hideConfigs(ctx context.Context, readable core.Scope, pools []*fleet.Pool) error {
	var doubtful []*fleet.Pool
	var ids []wire.ID
	for _, pool := range pools {
		if len(pool.SignIn) > 0 && !readable.Has(pool.FleetNamespace) {
			doubtful, ids = append(doubtful, pool), append(ids, pool.ConfigID())
		}
	}
	configs, err := s.store.Configs(ctx, ids...)
	for _, pool := range doubtful {
		if config := configs[pool.ConfigID()]; config == nil || !readable.Covers(config.Place()) {
			pool.SignIn = nil
		}
	}
	return err
}

// refusalOf words a failed call to Rancher that has changed nothing.
func refusalOf(err error) *core.Error {
	code, known := codeByReason[rancher.ReasonOf(err)]
	if !known {
		return machineconfig.RancherAway(err)
	}
	return core.Errorf(code, "%s", err)
}

var codeByReason = map[rancher.Reason]wire.Code{
	rancher.Forbidden: wire.CodeForbidden, rancher.NotFound: wire.CodeNotFound, rancher.Refused: wire.CodeInvalid, rancher.Conflict: wire.CodeWrongState,
}

// fieldOf gives the row for a credential's field in its driver's table, or nil.
func fieldOf(driver *drivers.Driver, name string) *drivers.Field {
	if driver == nil {
		return nil
	}
	return driver.ByRancher(name)
}
