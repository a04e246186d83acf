package credential

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
)

// scene is what Paddock itself knows of credentials, as far as one caller may see it. It does no I/O.
type scene struct {
	catalog   *drivers.Catalog
	resources *core.Resources
	// users are the caller's pools by their credential.
	users map[string][]*fleet.Pool
	// whole means that the caller operates everything.
	whole  bool
	unseen int
}

func newScene(catalog *drivers.Catalog, resources *core.Resources, pools []*fleet.Pool, whole bool) *scene {
	s := &scene{catalog: catalog, resources: resources, users: map[string][]*fleet.Pool{}, whole: whole}
	for _, pool := range pools {
		s.users[pool.Credential] = append(s.users[pool.Credential], pool)
		if pool.Health == wire.HealthUnknown {
			s.unseen++
		}
	}
	return s
}

func (s *scene) shows(id string) bool { return s.whole || len(s.users[id]) > 0 }

// doubts keeps stale uses from passing for current ones.
func (s *scene) doubts() []wire.Fault {
	if s.unseen == 0 {
		return []wire.Fault{}
	}
	return []wire.Fault{{Code: wire.CodeIncomplete, Detail: fmt.Sprintf(
		"Paddock cannot see all about %s just now, so some uses and overrides may be missing or out of date.", core.Count(s.unseen, "pool"))}}
}

// guarded hides a secret of the driver's that an administrator has added to its credentials as a visible field.
func (s *scene) guarded(credential rancher.Credential) rancher.Credential {
	driver := s.catalog.ByName(credential.Driver)
	for name := range credential.Visible {
		if field := fieldOf(driver, name); field != nil && field.Sensitive() && !field.Credential {
			delete(credential.Visible, name)
			credential.Secrets = append(credential.Secrets, name)
		}
	}
	slices.Sort(credential.Secrets)
	return credential
}

func (s *scene) view(credential rancher.Credential) *wire.Credential {
	view := &wire.Credential{
		ID: credential.ID, Name: credential.Name, Description: credential.Description, Driver: credential.Driver,
		Fields: maps.Clone(credential.Visible), SecretFields: append([]string{}, credential.Secrets...),
		CreatedAt: credential.CreatedAt, ExpiresAt: credential.ExpiresAt, LastChange: HistoryOf(s.resources, credential.ID).Last,
		UsedBy: []wire.CredentialUse{}, OverriddenBy: s.overrides(credential, nil),
	}
	if driver := s.catalog.ByName(credential.Driver); driver != nil {
		view.Driver = driver.Name
	}
	for _, pool := range s.users[credential.ID] {
		view.UsedBy = append(view.UsedBy, wire.CredentialUse{
			PoolID: pool.PoolID, Config: pool.Config, Machines: pool.Size, Health: pool.Health,
			Suspect: pool.Health == wire.HealthFailing && len(pool.Failures) > 0 && pool.Failures[0].SuspectCredential == credential.ID,
		})
	}
	return view
}

// overrides names each config with values that win over the credential's. With only, it looks at those fields alone.
func (s *scene) overrides(credential rancher.Credential, only []string) []wire.CredentialOverride {
	overrides, done := []wire.CredentialOverride{}, map[wire.ID]bool{}
	for _, pool := range s.users[credential.ID] {
		var fields []string
		for name, own := range pool.SignIn {
			// A value that the credential has too, or a visible one that it lacks, keeps nothing from a machine.
			value := credential.Visible[name]
			if (slices.Contains(credential.Secrets, name) || value != "" && value != own) && (only == nil || slices.Contains(only, name)) {
				fields = append(fields, name)
			}
		}
		if slices.Sort(fields); len(fields) > 0 && !done[pool.ConfigID()] {
			done[pool.ConfigID()] = true
			overrides = append(overrides, wire.CredentialOverride{FleetNamespace: pool.FleetNamespace, Name: pool.Config, Managed: pool.Managed, Fields: fields})
		}
	}
	return overrides
}
