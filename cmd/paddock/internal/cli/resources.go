package cli

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/internal/document"
)

// resource is one kind of administrative resource. Its commands pass bodies through as they
// are, so only the server has to know what they hold.
type resource struct {
	// name is the command's and the route's.
	name, singular, help string
	// commands gives a new grammar for the subcommands.
	commands func() any
	// columns begin with the member that names an entry in its route.
	columns []column
	// byNamespace means that -n narrows the list.
	byNamespace bool
}

// column shows one member of an entry.
type column struct {
	title, key string
	show       func(*document.Node) string
}

var (
	nameColumn       = column{"NAME", "name", cell}
	grantsColumn     = column{"GRANTS", "grants", grantsCell}
	namespacesColumn = column{"NAMESPACES", "fleetNamespaces", cellOr("*")}
	ageColumn        = column{"AGE", "createdAt", ageCell}
)

func resources() []*resource {
	return []*resource{
		{"tokens", "token", "Make, list and revoke API tokens.", newOf[tokenCommands], []column{
			{"ID", "id", cell}, nameColumn, grantsColumn, {"EXPIRES", "expiresAt", timeCell}, {"EXPIRED", "expired", cell}, {"LAST USED", "lastUsedAt", ageCell}, ageColumn,
		}, false},
		{"binding-rules", "binding-rule", "Turn OIDC claims into grants.", newOf[collectionCommands], []column{
			nameColumn, grantsColumn, {"SELECTOR", "selector", cell}, {"ISSUERS", "issuers", cellOr("main")},
		}, false},
		{"policies", "policy", "Keep and try CEL policies.", newOf[policyCommands], []column{
			nameColumn, {"ENFORCEMENT", "enforcement", cell}, namespacesColumn, {"MESSAGE", "message", cell},
		}, false},
		{"rollout-rules", "rollout-rule", "Say when, and on whose word, machines are replaced.", newOf[rolloutRuleCommands], []column{
			nameColumn, namespacesColumn, {"CLUSTERS", "clusterSelector", cellOr("*")}, {"APPROVALS", "approvals", cellOr("0")},
			{"WINDOWS", "windows", windowsCell}, {"FREEZES", "freezes", freezesCell},
		}, false},
		{"quotas", "quota", "Limit the configs and machines of a namespace.", newOf[collectionCommands], []column{
			{"NAMESPACE", "name", cell}, {"CONFIGS", "maxConfigs", cell}, {"PER DRIVER", "maxConfigsPerDriver", cell}, {"MACHINES", "maxMachines", cell},
		}, false},
		{"presets", "preset", "Keep parts of requests, with locked fields.", newOf[presetCommands], []column{
			nameColumn, {"DRIVER", "driver", cell}, namespacesColumn, {"LOCKED", "locked", cell},
		}, true},
		{"receivers", "receiver", "Take signed webhooks in.", newOf[collectionCommands], []column{
			nameColumn, {"SCHEME", "scheme", cell}, {"ACTION", "action", cell}, grantsColumn, {"SELECTOR", "labelSelector", cell},
		}, false},
		{"subscriptions", "subscription", "Send events out, and see their deliveries.", newOf[subscriptionCommands], []column{
			nameColumn, {"URL", "url", cell}, {"EVENTS", "events", cellOr("*")}, namespacesColumn, {"DISABLED", "disabled", cellOr("false")},
		}, false},
	}
}

func newOf[T any]() any { return new(T) }

func resourceCommands() (options []kong.Option) {
	for _, r := range resources() {
		options = append(options, kong.DynamicCommand(r.name, r.help, "Administration:", r.commands()))
	}
	return options
}

// resourceOf gives the resource that a subcommand belongs to, or nil.
func resourceOf(command *kong.Node) *resource {
	for _, r := range resources() {
		if command.Parent != nil && command.Parent.Name == r.name {
			return r
		}
	}
	return nil
}

func (r *resource) entries(s *session) client.Collection[*document.Node] {
	return client.CollectionOf[*document.Node](s.api, r.name)
}

func layoutOf(columns []column) layout[*document.Node] {
	shape := layout[*document.Node]{name: func(entry *document.Node) string { return cell(entry.Get(columns[0].key)) }}
	for _, c := range columns {
		shape.header = append(shape.header, c.title)
	}
	shape.row = func(entry *document.Node) (row []string) {
		for _, c := range columns {
			row = append(row, clip(c.show(entry.Get(c.key)), 100))
		}
		return row
	}
	return shape
}

// textCell fits free text into a table.
func textCell(text string) string {
	return cmp.Or(clip(strings.Join(strings.Fields(text), " "), 100), "-")
}

func cell(value *document.Node) string { return cellOr("-")(value) }

func cellOr(none string) func(*document.Node) string {
	return func(value *document.Node) string {
		if value.IsNull() {
			return none
		}
		parts := strings.Fields(value.Text)
		if len(parts) > 0 {
			return strings.Join(parts, " ")
		}
		for _, item := range value.Items {
			parts = append(parts, cell(item))
		}
		for _, member := range value.Members {
			parts = append(parts, member.Key+"="+cell(member.Value))
		}
		if len(parts) == 0 {
			return none
		}
		return strings.Join(parts, ",")
	}
}

func grantsCell(value *document.Node) string {
	var grants []wire.Grant
	if text, err := json.Marshal(value); err != nil || json.Unmarshal(text, &grants) != nil {
		return cell(value)
	}
	return shownGrants(grants)
}

func timeCell(value *document.Node) string { return showTime(value, timestamp) }

func ageCell(value *document.Node) string { return showTime(value, age) }

func showTime(value *document.Node, show func(time.Time) string) string {
	at, err := time.Parse(time.RFC3339, cell(value))
	if err != nil {
		return "-"
	}
	return show(at)
}
