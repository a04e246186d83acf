package machineconfig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Surveyor tells the Service what Rancher says of itself.
type Surveyor interface {
	// KnownIn gives what was last learned, without asking Rancher.
	KnownIn(ctx context.Context, r core.Reader) (Known, error)
	// Refresh asks Rancher, unless it has only just answered.
	Refresh(ctx context.Context) error
	// Confirm asks Rancher if it seems to lack one of the namespaces, which may be new.
	Confirm(ctx context.Context, namespaces ...string) (Known, error)
}

// Known is what was last learned of Rancher.
type Known struct {
	// Configured is false for a Paddock that has no Rancher to talk to.
	Configured bool
	// Trouble says why Rancher did not answer when it was last asked, and is empty if it did.
	Trouble    string
	Version    string
	Workspaces []string
	// Catalog is the built-in tables until Rancher has Described its drivers.
	Catalog   *drivers.Catalog
	Described bool
}

// NoRancher is the Trouble of a Paddock that has no Rancher to talk to.
const NoRancher = "No Rancher is configured. Set PADDOCK_RANCHER_URL and PADDOCK_RANCHER_TOKEN."

// explain says why a config that is queued has to wait. An outage is a fact about Rancher, so it is
// stored once and not in each config, which costs no work for as long as the outage lasts.
func (k Known) explain(view *wire.MachineConfig) *wire.MachineConfig {
	status := &view.Status
	if k.Trouble == "" || status.Reason != wire.ReasonQueued {
		return view
	}
	if status.Reason, status.Message = wire.ReasonUnreachable, k.Trouble; !k.Configured {
		status.Reason = wire.ReasonNoRancher
	}
	status.Conditions = slices.Clone(status.Conditions)
	for i := range status.Conditions {
		if condition := &status.Conditions[i]; condition.Reason == wire.ReasonQueued {
			condition.Reason, condition.Message = status.Reason, status.Message
		}
	}
	return view
}

// Lacks reports whether Rancher has answered, and has no Fleet workspace of that name.
func (k Known) Lacks(namespace string) bool {
	return k.Trouble == "" && len(k.Workspaces) > 0 && !slices.Contains(k.Workspaces, namespace)
}

// NoWorkspace words the fault of a namespace that Rancher lacks. It names no other, which the caller may not know of.
func NoWorkspace(namespace string) string {
	return "Rancher has no Fleet workspace " + core.Quote(namespace) + ". Check the spelling, or make the workspace in Rancher first."
}

// RancherAway is the refusal of a request that needs an answer from Rancher.
func RancherAway(cause error) *core.Error {
	return &core.Error{Code: wire.CodeUnavailable, Detail: cause.Error(), RetryAfter: 5 * time.Second}
}

func (s *Service) known(ctx context.Context) (Known, error) { return s.surveyor.KnownIn(ctx, s.store) }

// Catalog gives the drivers as the live Rancher was last seen to have them.
func (s *Service) Catalog(ctx context.Context) (*drivers.Catalog, error) {
	known, err := s.known(ctx)
	return known.Catalog, err
}

// read reads documents. If one names a driver or field that is not known, it first asks Rancher
// whether that is new.
func (s *Service) read(ctx context.Context, readAll func(*drivers.Catalog) []*request) ([]*request, error) {
	known, err := s.known(ctx)
	if err != nil {
		return nil, err
	}
	readBy := func(catalog *drivers.Catalog) []*request {
		requests := readAll(catalog)
		for _, req := range requests {
			req.workspaceUnknown = known.Lacks(req.fleetNamespace())
		}
		return requests
	}
	requests := readBy(known.Catalog)
	foreign := slices.IndexFunc(requests, func(r *request) bool { return r.foreignBlock != "" && !r.misspeltBlock(known.Catalog) })
	mayBeNew := func(r *request) bool { return r.foreignBlock != "" || len(r.strays) > 0 }
	if !known.Configured || !slices.ContainsFunc(requests, mayBeNew) || foreign < 0 && known.Trouble != "" {
		return requests, nil
	}
	if err := s.surveyor.Refresh(ctx); err != nil {
		if foreign < 0 {
			return requests, nil
		}
		away := RancherAway(core.AsError(err))
		away.Detail = fmt.Sprintf("Paddock has never seen the driver of %s, and cannot ask Rancher now. Check the name, or try again later. %s",
			core.Quote(requests[foreign].foreignBlock), core.AsError(err).Detail)
		return nil, away
	}
	catalog, err := s.Catalog(ctx)
	if err != nil || catalog == known.Catalog {
		return requests, err
	}
	return readBy(catalog), nil
}

// confirmNamespaces makes sure that what is known of the requests' namespaces is current.
func (s *Service) confirmNamespaces(ctx context.Context, caller core.Caller, requests ...*request) error {
	var namespaces []string
	for _, req := range requests {
		if namespace := req.fleetNamespace(); req.workspaceUnknown && core.ValidNamespace(namespace) && caller.CanWithin(wire.RoleEditor, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	if len(namespaces) == 0 {
		return nil
	}
	_, err := s.surveyor.Confirm(ctx, slices.Compact(namespaces)...)
	return err
}

// misspeltBlock reports whether the request's unknown block is a near miss of a known one.
func (r *request) misspeltBlock(catalog *drivers.Catalog) bool {
	var names []string
	for _, driver := range catalog.All() {
		names = append(names, driver.Name, driver.RancherName)
	}
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(r.foreignBlock), "config"), "_")
	return r.blocks > 1 || drivers.Nearest(name, names) != ""
}
