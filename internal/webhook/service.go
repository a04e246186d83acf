// Package webhook takes signed calls in through receivers, and sends events out to subscriptions.
package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
)

// entrance is how the audit log says that something came by webhook.
const entrance = "webhook"

// Options are what a Service needs.
type Options struct {
	Store   *store.Store
	Configs *machineconfig.Service
	Changes *change.Service
	// Allowed are the networks that deliveries may reach although they are not public.
	Allowed Networks
	// Limit refuses a verified caller that calls too often.
	Limit func(core.Caller) error
	// CountBadCall passes a refusal on, or one that asks for a pause.
	CountBadCall func(receiver string, refusal error) error
	// Lacking judges the namespaces of receivers and subscriptions.
	Lacking registry.Lacking
	Log     *slog.Logger
}

// Service is both directions of webhooks. Its refusals are *core.Error values.
type Service struct {
	Receivers     *registry.Collection[Receiver]
	Subscriptions *registry.Collection[Subscription]

	options  Options
	outbox   *store.Outbox
	client   *http.Client
	programs atomic.Pointer[programCache]
}

const subscriptionKind = "subscription"

// New makes a Service. The store must have been opened with NewRouter.
func New(options Options) (_ *Service, err error) {
	s := &Service{options: options, client: options.Allowed.client()}
	s.Receivers = registry.New(options.Store, registry.Kind[Receiver]{
		Name: "receiver", Check: checkReceiver, Show: Receiver.masked,
		Describe: func(r Receiver) string { return access.DescribeGrants(r.Grants) },
		Lacking:  options.Lacking, Namespaces: func(r Receiver) []registry.Mention { return access.GrantedNamespaces(r.Grants) },
	})
	s.Subscriptions = registry.New(options.Store, registry.Kind[Subscription]{
		Name: subscriptionKind, Check: options.Allowed.checkSubscription, Show: Subscription.masked,
		Describe: func(s Subscription) string { return s.DisabledReason },
		Lacking:  options.Lacking, Namespaces: func(s Subscription) []registry.Mention { return registry.Listed(s.FleetNamespaces) },
	})
	s.outbox, err = options.Store.NewOutbox(s.send)
	return s, err
}

// Run makes deliveries until ctx ends.
func (s *Service) Run(ctx context.Context) {
	s.outbox.Run(ctx)
	s.client.CloseIdleConnections()
}

// find gives an entry with its secrets, or nil.
func find[T any](collection *registry.Collection[T], resources *core.Resources, name string) (*registry.Entry[T], error) {
	entries, err := collection.All(resources)
	if at := slices.IndexFunc(entries, func(entry registry.Entry[T]) bool { return entry.Name == name }); at >= 0 {
		return &entries[at], nil
	}
	return nil, err
}

// faults gathers what is wrong with a body, to report all of it at once.
type faults []wire.Fault

func (f *faults) add(field string, code wire.Code, format string, args ...any) {
	*f = append(*f, core.Faultf("/"+field, code, format, args...))
}

func (f faults) err() error { return registry.Refusal(f) }
