package web

import (
	"net/http"
	"strings"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/web/internal/form"
)

func receiverKind(receivers *registry.Collection[webhook.Receiver]) *adminKind {
	return keptIn(&adminKind{
		Slug: "receivers", Title: "Receivers", Noun: "receiver", Columns: []string{"Address", "Scheme", "Action", "Grants"},
		Intro: "A receiver turns a signed webhook call into a write.", Aftermath: "Calls to its address are refused from now on.",
		inputs: receiverInputs,
	}, receivers, func(v *visit, entry registry.Entry[webhook.Receiver]) []adminCell {
		r := entry.Value
		return []adminCell{{Text: v.PublicURL + "/hooks/" + entry.Name, Code: true}, {Text: string(r.Scheme)}, {Text: string(r.Action)}, grantsCell(r.Grants)}
	})
}

func receiverInputs(*visit, *document.Node) ([]*form.Input, error) {
	const group, shaping = "Receiver", "Which calls, and which configs"
	scheme := required(newInput(group, "scheme", "Scheme", "How the sender signs its calls."))
	scheme.Allowed = []string{"standard", "github", "gitlab", "port"}
	scheme.Captions = map[string]string{"standard": "Standard Webhooks", "github": "GitHub", "gitlab": "GitLab", "port": "Port"}
	action := required(newInput(group, "action", "Action", "What a call does."))
	action.Allowed = []string{string(webhook.Create), string(webhook.Apply), string(webhook.Patch), string(webhook.Delete), string(webhook.Change)}
	secret, previous := secretInputs(group)
	return []*form.Input{
		nameInput(group), action, scheme,
		typedInput(drivers.TypeBoolean, newInput(group, "allowRollout", "May replace machines", "Consents by itself, or approves its own changes, wherever a grant is an operator's.")),
		secret, previous, grantsInput(group),
		newInput(shaping, "labelSelector", "Label selector", "For patch, delete and change: the only configs that a call can reach."),
		celInput(shaping, "filter", "Filter", "CEL over body and headers. A call for which it is not true is ignored."),
		celInput(shaping, "mapping", "Mapping", "CEL over body and headers that gives the request. Without it the body is the request."),
	}, nil
}

func secretInputs(group string) (secret, previous *form.Input) {
	secret = required(newInput(group, "secret", "Secret", "Shared with the other side. For Standard Webhooks, whsec_ and the base64 of 16 or more bytes."))
	previous = newInput(group, "previousSecret", "Previous secret", "A second secret that also counts while you change over. Beside a new secret, type (secret) for the one that it replaces.")
	secret.Secret, previous.Secret = true, true
	return secret, previous
}

func subscriptionKind(subscriptions *registry.Collection[webhook.Subscription]) *adminKind {
	return keptIn(&adminKind{
		Slug: "subscriptions", Title: "Subscriptions", Noun: "subscription", Columns: []string{"URL", "Events", "Namespaces", "State"},
		Intro: "A subscription sends signed events to a URL, and tries again until they arrive.", Aftermath: "No more events are sent to it.",
		Delivers: true, inputs: subscriptionInputs,
	}, subscriptions, func(_ *visit, entry registry.Entry[webhook.Subscription]) []adminCell {
		s, state := entry.Value, "active"
		if s.Disabled {
			state = strings.TrimSuffix("disabled: "+s.DisabledReason, ": ")
		}
		events := adminCell{Text: "all of configs"}
		for _, kind := range s.Events {
			events.Tags = append(events.Tags, string(kind))
		}
		return []adminCell{{Text: s.URL, Code: true}, events, namespacesCell(s.FleetNamespaces), {Text: state}}
	})
}

func subscriptionInputs(v *visit, _ *document.Node) ([]*form.Input, error) {
	const group = "Subscription"
	address := required(newInput(group, "url", "URL", "Where events are posted. One with a password or a query is not shown whole again."))
	address.Redact = webhook.MaskURL
	var kinds []string
	for _, kind := range webhook.EventChoices() {
		kinds = append(kinds, string(kind))
	}
	secret, previous := secretInputs(group)
	return []*form.Input{
		nameInput(group), address, secret, previous,
		typedInput(drivers.TypeList, newInput(group, "events", "Events", "The types to send, or a family such as pool.*. With none, all that happens to configs."), kinds...), namespacesInput(v, group),
		typedInput(drivers.TypeBoolean, newInput(group, "disabled", "Disabled", "Nothing is queued or sent.")),
	}, nil
}

type deliveriesPage struct {
	frame
	Name         string
	Subscription webhook.Subscription
	Deliveries   []*webhook.Delivery
	Paging       paging
}

func showDeliveries(v *visit) error {
	list, err := v.Webhooks.Deliveries(v.ctx, v.caller, v.param("name"), v.page())
	if err != nil {
		return err
	}
	entry, err := v.Webhooks.Subscriptions.Get(v.ctx, v.caller, v.param("name"))
	if err != nil {
		return err
	}
	page := &deliveriesPage{frame{Title: "Deliveries to " + entry.Name, Section: "admin"}, entry.Name, entry.Value, list.Items, v.paging(list.NextCursor)}
	return v.render(http.StatusOK, "deliveries", page)
}

// submitDelivery enables the subscription, sends one delivery again, or else sends a test event.
func submitDelivery(v *visit) (err error) {
	name, done := v.param("name"), "test"
	switch id := v.field("delivery"); {
	case v.field("do") == "enable":
		done, err = "enabled", enableSubscription(v, name)
	case id != "":
		done = "redelivered"
		_, err = v.Webhooks.Redeliver(v.ctx, v.caller, name, id)
	default:
		_, err = v.Webhooks.SendTest(v.ctx, v.caller, name)
	}
	if err != nil {
		return err
	}
	return v.redirect(v.r.URL.EscapedPath() + "?done=" + done)
}

func enableSubscription(v *visit, name string) error {
	entry, err := v.Webhooks.Subscriptions.Get(v.ctx, v.caller, name)
	if err == nil {
		entry.Value.Disabled = false
		_, _, err = v.Webhooks.Subscriptions.Put(v.ctx, v.caller, name, entry.Value, false)
	}
	return err
}
