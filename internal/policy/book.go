// Package policy keeps an installation's guard rails: policies in CEL, quotas and presets. It
// checks them when they are saved and hands them to machineconfig.Service, which enforces them.
package policy

import (
	"context"
	"sync/atomic"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
)

// Book holds the policies, quotas and presets.
type Book struct {
	Policies *registry.Collection[Policy]
	// Quotas are named by their fleet namespace.
	Quotas  *registry.Collection[Quota]
	Presets *Presets

	configs func() *machineconfig.Service
	last    atomic.Pointer[rules]
}

// NewBook makes a Book. The Service is made from the Book's InForce, so configs is not called yet.
func NewBook(store core.Store, lacking registry.Lacking, configs func() *machineconfig.Service) *Book {
	b := &Book{configs: configs, Presets: newPresets(store, lacking, configs)}
	b.Policies = registry.New(store, registry.Kind[Policy]{
		Name: "policy", Check: checkPolicy, Describe: Policy.describe,
		Lacking: lacking, Namespaces: func(p Policy) []registry.Mention { return registry.Listed(p.FleetNamespaces) },
	})
	b.Quotas = registry.New(store, registry.Kind[Quota]{
		Name: "quota", Check: b.checkQuota, Readable: mayReadQuota, Describe: Quota.describe, Lacking: lacking, Namespaces: Quota.namespaces,
	})
	return b
}

// InForce is the Service's Rulebook.
func (b *Book) InForce(resources *core.Resources, catalog *drivers.Catalog) (machineconfig.Rules, error) {
	last := b.last.Load()
	if last != nil && last.from == resources && last.catalog == catalog {
		return last, nil
	}
	policies, err := b.Policies.All(resources)
	if err != nil {
		return nil, err
	}
	quotas, err := b.Quotas.All(resources)
	if err != nil {
		return nil, err
	}
	next := &rules{from: resources, catalog: catalog, quotas: map[string]*machineconfig.Quota{}}
	if next.presets, err = b.Presets.stored.All(resources); err != nil {
		return nil, err
	}
	for _, entry := range policies {
		next.policies = append(next.policies, compiledPolicy{entry.Name, entry.Value, last.testFor(entry.Value.Expression)})
	}
	for _, entry := range quotas {
		next.quotas[entry.Name] = entry.Value.limits(catalog)
	}
	b.last.Store(next)
	return next, nil
}

// rules is what one snapshot of the resources holds. It never changes.
type rules struct {
	from     *core.Resources
	catalog  *drivers.Catalog
	policies []compiledPolicy
	quotas   map[string]*machineconfig.Quota
	presets  []registry.Entry[storedPreset]
}

type compiledPolicy struct {
	name string
	Policy
	test test
}

// testFor compiles only what is new, since a change to any resource makes a new snapshot.
func (r *rules) testFor(source string) test {
	if r != nil {
		for _, policy := range r.policies {
			if policy.Expression == source {
				return policy.test
			}
		}
	}
	return compile(source)
}

func (r *rules) Preset(namespace, name string) *machineconfig.Preset {
	for _, entry := range r.presets {
		if entry.Name == name && entry.Value.FleetNamespaces.scope().Has(namespace) {
			return entry.Value.preset(name)
		}
	}
	return nil
}

func (r *rules) Quota(namespace string) *machineconfig.Quota { return r.quotas[namespace] }

func (r *rules) Judge(ctx context.Context, namespace string, review func() machineconfig.Review) []machineconfig.Verdict {
	var verdicts []machineconfig.Verdict
	var write subject
	for _, policy := range r.policies {
		if !policy.FleetNamespaces.scope().Has(namespace) {
			continue
		}
		if write == nil {
			write = newSubject(r.catalog, review())
		}
		if holds, err := policy.test.run(ctx, write); !holds {
			verdicts = append(verdicts, machineconfig.Verdict{Policy: policy.name, Message: policy.complaint(err), Enforcement: policy.Enforcement})
		}
	}
	return verdicts
}
