package client_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
)

type schema struct {
	Type       any
	Format     string
	Properties map[string]schema
}

type openAPI struct {
	Paths      map[string]map[string]struct{ OperationID string }
	Components struct{ Schemas map[string]schema }
}

func (w *world) openAPI() (spec openAPI) {
	reply, err := http.Get(w.server.URL + "/openapi.json")
	succeeds(w.t, err)
	defer reply.Body.Close()
	succeeds(w.t, json.NewDecoder(reply.Body).Decode(&spec))
	return spec
}

func TestEveryOperationHasAMethod(t *testing.T) {
	w := startWith(t, sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2}))
	for _, tour := range []func(*testing.T, *world){tourConfigs, tourFiles, tourCatalog, tourAccess, tourRules, tourWebhooks, tourCredentials, tourFleet, tourChanges} {
		tour(t, w)
	}
	for path, operations := range w.openAPI().Paths {
		route := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "[^/]+") + "$")
		for method, operation := range operations {
			called := func(r *http.Request) bool {
				return strings.EqualFold(r.Method, method) && route.MatchString(r.URL.Path)
			}
			// A receiver is called by another system, with a signature and no token.
			if operation.OperationID != "callReceiver" && !slices.ContainsFunc(w.requests(), called) {
				t.Errorf("no method was seen to call %s %s", method, path)
			}
		}
	}
}

func tourConfigs(t *testing.T, w *world) {
	ctx, config := t.Context(), w.create("web")
	id := config.ConfigID()
	size := func(config *wire.MachineConfig, err error) string {
		return must(config, err)(t).Fields["size"].String()
	}

	whole := droplet("web")
	whole.Labels, whole.Fields["size"] = map[string]string{"team": "shop", "env": "test"}, wire.Text("s-4vcpu-8gb")
	equal(t, "the replaced size", size(w.ReplaceConfig(ctx, id, whole, client.WriteOptions{IfGeneration: 1, FieldManager: "portal"})), "s-4vcpu-8gb")
	_, err := w.ReplaceConfig(ctx, id, whole, client.WriteOptions{IfGeneration: 1})
	equal(t, "a stale write's code", failsWith[*client.Error](t, err).Code, wire.CodeStaleGeneration)

	unset := wire.ConfigPatch{Labels: map[string]*string{"env": nil}, Block: block, Fields: wire.Values{"region": {}}}
	patched := must(w.MergePatch(ctx, id, unset, plainly))(t)
	equal(t, "the labels", patched.Labels, map[string]string{"team": "shop"})
	equal(t, "whether the region is set", patched.Fields["region"].IsSet(), false)

	_, err = w.ApplyPatch(ctx, id, resize("c-2"), plainly)
	equal(t, "a conflict's code", failsWith[*client.Error](t, err).Code, wire.CodeFieldConflict)
	equal(t, "the forced size", size(w.ApplyPatch(ctx, id, resize("c-2"), client.WriteOptions{Force: true})), "c-2")
	equal(t, "the suspended state", must(w.Suspend(ctx, id, plainly))(t).Status.State, wire.StateSuspended)
	equal(t, "the size before", size(w.Rollback(ctx, id, 0, plainly)), "s-4vcpu-8gb")
	equal(t, "the first size", size(w.Rollback(ctx, id, 1, plainly)), "s-2vcpu-4gb")
	equal(t, "the resumed state", must(w.Resume(ctx, id, settled))(t).Status.State, wire.StateReady)
	equal(t, "the revisions", len(must(w.Revisions(id).Take(ctx, "", 0))(t).Items), 8)

	w.server.Use(w.rancher, config, "prod", 3)
	drift := func() {
		must(w.rancher.Patch(config.Kind, id.Namespace, id.Name, sandbox.Object{"size": "c-4"}))(t)
		w.server.AwaitState(config, wire.StateDrifted, "")
	}
	drift()
	equal(t, "the machines of a rollout", must(w.Rollout(ctx, id, settled))(t).Plan.Machines, 3)
	drift()
	equal(t, "the accepted size", size(w.AcceptDrift(ctx, id, settled)), "c-4")
	equal(t, "a sync's action", must(w.Sync(ctx, id, settled))(t).Plan.Action, wire.ActionNone)
	equal(t, "the size as read", size(w.Config(ctx, id)), "c-4")
	equal(t, "the consents", len(must(w.Events(wire.EventFilter{Consented: true, Since: config.CreatedAt}).Take(ctx, "", 0))(t).Items), 1)
	for event, err := range w.Follow(ctx, wire.EventFilter{Name: id.Name}, 0) {
		equal(t, "the first event", must(event, err)(t).Type, wire.EventCreated)
		break
	}

	_, err = w.DeleteConfig(ctx, id, plainly)
	equal(t, "the code of a deletion", failsWith[*client.Error](t, err).Code, wire.CodeInUse)
	succeeds(t, w.Await(ctx, []*wire.MachineConfig{must(w.ReleaseConfig(ctx, id, plainly))(t)}, client.AwaitOptions{}))
	equal(t, "the configs", must(w.Configs(wire.Filter{}).Take(ctx, "", 0))(t).Items, []*wire.MachineConfig{})
}

func tourFiles(t *testing.T, w *world) {
	ctx := t.Context()
	found := must(w.Unmanaged(ctx, wire.DefaultNamespace, "digitalocean"))(t).Items[0]
	equal(t, "an adoption's action", must(w.Adopt(ctx, []wire.Identity{found.Identity}, settled))(t).Items[0].Plan.Action, wire.ActionAdopt)
	file := append(must(w.Export(ctx, wire.Filter{Fields: []string{"size=c-4"}}))(t), "---\n{apiVersion: v1, kind: Secret, metadata: {name: other}}"...)
	result := must(w.Apply(ctx, client.Raw(file), client.WriteOptions{KeepNames: true}))(t)
	equal(t, "an export's plan", result.Plan.Action, wire.ActionNone)
	equal(t, "what was skipped", result.Skipped[0].Name, "other")
}

func tourCatalog(t *testing.T, w *world) {
	equal(t, "the first driver", must(w.Drivers(t.Context()))(t)[0].Block, "amazonec2Config")
	equal(t, "Rancher's version", must(w.Rancher(t.Context()))(t).Version, sandbox.Version)
	hasProperty(t, must(w.DriverSchema(t.Context(), "digitalocean"))(t), "region")
}

func hasProperty(t *testing.T, text json.RawMessage, name string) {
	t.Helper()
	var read struct{ Properties map[string]any }
	if succeeds(t, json.Unmarshal(text, &read)); read.Properties[name] == nil {
		t.Errorf("the schema has no %s: %s", name, text)
	}
}

// tourCollection leaves the entry in place while more runs. What was read must be fit to put back.
func tourCollection[T any](t *testing.T, collection client.Collection[T], name string, entry T, more func(stored T)) {
	t.Helper()
	ctx := t.Context()
	must(collection.Put(ctx, name, entry, client.AdminOptions{DryRun: true}))(t)
	equal(t, "the entries after a dry run", len(must(collection.List(ctx))(t)), 0)
	stored := must(collection.Put(ctx, name, entry, client.AdminOptions{}))(t)
	equal(t, "the entry", must(collection.Get(ctx, name))(t), stored)
	equal(t, "the list", must(collection.List(ctx))(t), []T{stored})
	more(must(collection.Put(ctx, name, stored, client.AdminOptions{}))(t))
	succeeds(t, collection.Delete(ctx, name, client.AdminOptions{}))
	_, err := collection.Get(ctx, name)
	equal(t, "whether it has gone", client.HasCode(err, wire.CodeNotFound), true)
}

var editor = []wire.Grant{{Role: wire.RoleEditor, FleetNamespace: "team-a"}}

func tourAccess(t *testing.T, w *world) {
	ctx := t.Context()
	token := must(w.CreateToken(ctx, wire.TokenRequest{Name: "ci", Grants: editor, TTL: "1h"}, client.AdminOptions{}))(t)
	who := must(must(client.New(w.front.URL+"/api/v1/", token.Secret+"\n"))(t).Whoami(ctx))(t)
	equal(t, "the caller", []any{who.Name, who.Grants}, []any{"ci", editor})
	equal(t, "the token's end", must(w.Token(ctx, token.ID))(t).ExpiresAt, token.ExpiresAt)
	succeeds(t, w.RevokeToken(ctx, token.ID, client.AdminOptions{}))
	equal(t, "the tokens", must(w.Tokens(ctx))(t), []wire.Token{})
	tourCollection(t, w.BindingRules(), "developers", wire.BindingRule{Selector: `"dev" in claims.groups`, Grants: editor}, func(rule wire.BindingRule) {
		equal(t, "the rule's grants", rule.Grants, editor)
	})
}

func tourRules(t *testing.T, w *world) {
	ctx := t.Context()
	tourCollection(t, w.Policies(), "never", wire.Policy{Expression: "false"}, func(wire.Policy) {
		equal(t, "the stored policy's breaches", must(w.TryPolicy(ctx, "never", nil))(t).Broken, 1)
		equal(t, "another's", must(w.TryPolicy(ctx, "never", wire.Policy{Expression: "true"}))(t).Broken, 0)
	})
	for _, limits := range []*wire.DriverLimits{nil, {Each: 0}, {Each: 7}, {ByDriver: map[string]int{"azure": 2}}} {
		tourCollection(t, w.Quotas(), "team-a", wire.Quota{MaxConfigs: new(0), MaxConfigsPerDriver: limits}, func(quota wire.Quota) {
			equal(t, "the limits", []any{quota.MaxConfigs, quota.MaxConfigsPerDriver}, []any{new(0), limits})
		})
	}
	preset := wire.Preset{Config: must(json.Marshal(droplet("")))(t), Locked: []string{"size"}, FleetNamespaces: []string{"team-a"}}
	tourCollection(t, w.Presets(), "small", preset, func(wire.Preset) {
		equal(t, "the presets of another namespace", len(must(w.Presets().ListIn(ctx, "team-b"))(t)), 0)
		hasProperty(t, must(w.PresetSchema(ctx, "small"))(t), "generateName")
	})
}

func tourWebhooks(t *testing.T, w *world) {
	const secret = "whsec_b25seS1mb3ItdGhlLXRlc3RzLW9mLXRoZS1jbGllbnQ="
	ctx := t.Context()
	tourCollection(t, w.Receivers(), "images", wire.Receiver{Scheme: "standard", Secret: secret, Grants: editor, Action: "create"}, func(receiver wire.Receiver) {
		equal(t, "the receiver's secret", receiver.Secret, wire.Masked)
	})
	sink := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer sink.Close()
	tourCollection(t, w.Subscriptions(), "portal", wire.Subscription{URL: sink.URL, Secret: secret}, func(wire.Subscription) {
		sent := must(w.TestSubscription(ctx, "portal"))(t)
		equal(t, "the delivery's event", must(w.Deliveries("portal").Take(ctx, "", 1))(t).Items[0].EventID, sent.EventID)
		equal(t, "the redelivery's event", must(w.Redeliver(ctx, "portal", sent.ID))(t).EventID, sent.EventID)
	})
}

func TestTheClientsOwnTypesMatchTheOpenAPIDocument(t *testing.T) {
	schemas := start(t).openAPI().Components.Schemas
	for _, value := range []any{
		wire.Whoami{}, wire.Token{}, wire.TokenRequest{}, wire.BindingRule{}, wire.Policy{}, wire.Trial{}, wire.Violation{},
		wire.Quota{}, wire.Preset{}, wire.Receiver{}, wire.Subscription{}, wire.Delivery{},
	} {
		name := reflect.TypeOf(value).Name()
		matchesSchema(t, value, schemas[name].Properties)
	}
	request := maps.Clone(schemas["MachineConfigV2"].Properties)
	maps.DeleteFunc(request, func(name string, _ schema) bool { return strings.HasSuffix(name, "Config") })
	matchesSchema(t, wire.ConfigRequest{}, request)
}

func matchesSchema(t *testing.T, value any, properties map[string]schema) {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || name == "-" {
			continue
		}
		names = append(names, name)
		described := properties[name].Type
		if nullable, ok := described.([]any); ok {
			described = nullable[0]
		}
		if own := jsonType(field.Type); described != nil && own != described {
			t.Errorf("%T.%s is a JSON %s, and the server's a %s", value, field.Name, own, described)
		}
	}
	slices.Sort(names)
	equal(t, reflect.TypeOf(value).Name(), names, slices.Sorted(maps.Keys(properties)))
}

func jsonType(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return jsonType(t.Elem())
	case t == reflect.TypeFor[time.Time](), t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.Int:
		return "integer"
	case t.Kind() == reflect.Slice && t != reflect.TypeFor[json.RawMessage]():
		return "array"
	default:
		return "object"
	}
}
