package webhook

import (
	"context"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

const maxURLBytes = 2048

// Subscription sends the events of configs, pools and changes to a URL. Its JSON form is the storage format.
type Subscription struct {
	URL string `json:"url" doc:"Its user, password and query read as (secret). Sending it back as it reads keeps them."`
	Secrets
	Events          []wire.EventType `json:"events,omitempty" doc:"Types such as machineconfig.ready, families such as pool.*, or *. None means machineconfig.*."`
	FleetNamespaces []string         `json:"fleetNamespaces,omitempty" doc:"None means all."`
	Disabled        bool             `json:"disabled,omitempty" doc:"Nothing is queued or sent. An answer of 410 sets it."`
	DisabledReason  string           `json:"disabledReason,omitempty" readOnly:"true" doc:"Why Paddock disabled it."`
}

// EventChoices lists all that a subscription can ask for: the wildcards, and then each type.
func EventChoices() []wire.EventType {
	return slices.Concat([]wire.EventType{"*", "machineconfig.*", "pool.*", "change.*"}, wire.EventTypes(), wire.PoolEventTypes(), wire.ChangeEventTypes())
}

// wants is false for every administrative event: those are for admins alone.
func (s *Subscription) wants(event *wire.Event) bool {
	family, _, _ := strings.Cut(string(event.Type), ".")
	// A subscriber that names no type may know only those of configs.
	asked := selects(s.Events, event.Type, "*", wire.EventType(family+".*")) && (len(s.Events) > 0 || family == "machineconfig")
	return asked && !s.Disabled && event.FleetNamespace != "" && selects(s.FleetNamespaces, event.FleetNamespace, wire.AllNamespaces)
}

func selects[T comparable](list []T, value T, wildcards ...T) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(item T) bool { return item == value || slices.Contains(wildcards, item) })
}

func (s Subscription) masked() Subscription {
	s.URL, s.Secrets = MaskURL(s.URL), s.Secrets.masked()
	return s
}

var (
	urlUser  = regexp.MustCompile(`^([^/]*//)[^/?#]*@`)
	urlQuery = regexp.MustCompile(`\?.*`)
)

// MaskURL gives a subscription's URL as it may be shown, without its user, password and query.
func MaskURL(address string) string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(address, "${1}"+drivers.Masked+"@"), "?"+drivers.Masked)
}

func (n Networks) checkSubscription(_ context.Context, _ string, next, old *Subscription) error {
	var found faults
	stored, unkept := Secrets{}, noneStored
	next.URL, next.DisabledReason = strings.TrimSpace(next.URL), ""
	if old != nil && (next.URL == old.URL || next.URL == MaskURL(old.URL)) {
		// The address is not judged again, so that one which is no longer allowed can still be disabled.
		next.URL, stored = old.URL, old.Secrets
	} else if n.checkURL(next.URL, &found); old != nil {
		unkept = "the url changes too"
	}
	next.settle(stored, unkept, standardSecret, &found)
	if old != nil && next.Disabled {
		next.DisabledReason = old.DisabledReason
	}

	for i, kind := range next.Events {
		if !slices.Contains(EventChoices(), kind) {
			found.add("events/"+strconv.Itoa(i), wire.CodeInvalidValue, "%.80q is not a type of event. Choose from %v.", kind, EventChoices())
		}
	}
	for i, namespace := range next.FleetNamespaces {
		if namespace != wire.AllNamespaces && !core.ValidNamespace(namespace) {
			found.add("fleetNamespaces/"+strconv.Itoa(i), wire.CodeInvalidValue, "%.80q cannot be a namespace. Write one such as fleet-default, or * for all.", namespace)
		}
	}
	return found.err()
}

// checkURL quotes nothing of the URL, which may hold a secret. A host name is judged when it is dialled.
func (n Networks) checkURL(address string, found *faults) {
	if strings.Contains(address, drivers.Masked) {
		found.add("url", wire.CodeSecretNeeded, "url holds %s, which keeps a stored URL only if nothing else in it changes. Send the whole URL.", drivers.Masked)
		return
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || !validPort(parsed.Port()) ||
		len(address) > maxURLBytes || strings.ContainsAny(address, " #") {
		found.add("url", wire.CodeInvalidValue, "url must read like https://portal.example.com/events, without spaces or #, in up to %d characters.", maxURLBytes)
		return
	}
	if literal, err := netip.ParseAddr(parsed.Hostname()); err == nil && !n.permit(literal) {
		found.add("url", wire.CodeInvalidValue, "%v", forbiddenAddressError{literal})
	}
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
