package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// subject is the config that a page is about.
type subject struct {
	*wire.MachineConfig
	Cloud *drivers.Driver
	Path  string
	// Editable and Operable say what the caller's role allows.
	Editable, Operable bool
}

func (v *visit) configID() wire.ID {
	return wire.ID{Namespace: v.param("namespace"), Name: v.param("name")}
}

func (v *visit) subject() (*subject, error) { return v.subjectOf(v.configID()) }

func (v *visit) subjectOf(id wire.ID) (*subject, error) {
	config, err := v.Configs.Get(v.ctx, v.caller, id)
	if err != nil {
		return nil, err
	}
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return nil, err
	}
	return &subject{
		MachineConfig: config, Cloud: catalog.ByName(config.Driver), Path: pathOf(config),
		Editable: v.caller.CanOver(wire.RoleEditor, id.Namespace, config.Labels), Operable: v.caller.CanOver(wire.RoleOperator, id.Namespace, config.Labels),
	}, nil
}

// editable is subject for a page that writes.
func (v *visit) editable() (*subject, error) {
	config, err := v.subject()
	if err != nil {
		return nil, err
	}
	return config, v.require(wire.RoleEditor, config.FleetNamespace)
}

func (s *subject) OnDrift() string { return driftCaptions[string(s.DriftPolicy)] }

func (s *subject) Leaving() bool { return s.Status.State == wire.StateDeleting }

// MayRollOut reports whether the caller may have the desired values written now.
func (s *subject) MayRollOut() bool {
	return !s.Leaving() && (s.Operable || s.Editable && len(s.Status.UsedBy) == 0)
}

// configPage is a config's overview, history or events.
type configPage struct {
	frame
	Config *subject
	Tab    string

	Set, Defaulted []valueRow
	Drift          []difference
	Warnings       []wire.Fault
	Reference      string
	// Pools are those that have been seen with their machines.
	Pools []*wire.Pool

	Revisions []revision
	Events    []*wire.Event
	Paging    paging
}

// valueRow sets a field's value against Rancher's default.
type valueRow struct {
	drivers.Field
	Value  drivers.Value
	Locked bool
}

type revision struct {
	wire.Revision
	Changes []difference
	// Present is set if the revision has the values that the config has now.
	Present bool
}

// configTab makes the handler of one of a config's pages.
func configTab(tab string, fill func(*visit, *configPage) error) handler {
	return func(v *visit) error {
		config, err := v.subject()
		if err != nil {
			return err
		}
		page := &configPage{frame: frame{Title: config.Name, Section: "configs"}, Config: config, Tab: tab}
		if err := fill(v, page); err != nil {
			return err
		}
		return v.render(http.StatusOK, "config", page)
	}
}

func fillOverview(v *visit, page *configPage) error {
	config := page.Config
	page.Set, page.Defaulted = valueRows(config)
	if err := v.Configs.RevealDrift(v.ctx, v.caller, config.MachineConfig); err != nil {
		return err
	}
	page.Drift, page.Warnings = changesOfDrift(config.Cloud, config.Status.Drift), warningsOf(config.MachineConfig)
	reference := document.NewMap(
		document.Member{Key: "apiVersion", Value: document.NewString(config.MachineConfigRef.APIVersion)},
		document.Member{Key: "kind", Value: document.NewString(config.Kind)},
		document.Member{Key: "name", Value: document.NewString(config.Name)},
	)
	page.Reference = yamlOf(document.NewMap(document.Member{Key: "machineConfigRef", Value: reference}))
	pools, err := v.Fleet.List(v.ctx, v.caller, wire.PoolFilter{Config: config.ID}, core.Page{Limit: wire.MaxLimit})
	if err == nil {
		page.Pools = pools.Items
	}
	return err
}

func valueRows(config *subject) (set, defaulted []valueRow) {
	fields := slices.Clone(config.Cloud.Fields)
	for _, name := range slices.Sorted(maps.Keys(config.Fields)) {
		if config.Cloud.Field(name) == nil { // Rancher's driver has lost it
			fields = append(fields, drivers.Field{Name: name, Label: name})
		}
	}
	for _, field := range fields {
		field.Default = config.Cloud.MaskValue(field.Name, field.Default)
		row := valueRow{field, config.Fields[field.Name], slices.Contains(config.LockedFields, field.Name)}
		if row.Value.IsSet() {
			set = append(set, row)
		} else if row.Value = config.Status.Effective[field.Name]; !row.Value.IsEmpty() || !field.Default.IsEmpty() && !field.Unsupported {
			defaulted = append(defaulted, row)
		}
	}
	return set, defaulted
}

func fillHistory(v *visit, page *configPage) error {
	revisions, next, err := v.revisions(page.Config, v.page())
	page.Revisions, page.Paging = revisions, v.paging(next)
	return err
}

// revisions gives a page of the history, newest first, and the cursor of the next.
func (v *visit) revisions(config *subject, page core.Page) (shown []revision, next string, _ error) {
	list, err := v.Configs.Revisions(v.ctx, v.caller, config.ConfigID(), page)
	if err == nil {
		err = v.Configs.RevealRevisions(v.ctx, v.caller, config.MachineConfig, list.Items)
	}
	if err != nil {
		return nil, "", err
	}
	present := page.Cursor == ""
	for _, item := range list.Items {
		shown = append(shown, revision{item, changesOf(config.Cloud, item.Changes), present})
		present = present && !slices.ContainsFunc(item.Changes, func(c wire.Change) bool { return c.Field != "suspended" && c.Field != "driftPolicy" })
	}
	return shown, list.NextCursor, nil
}

func fillEvents(v *visit, page *configPage) (err error) {
	page.Events, page.Paging, err = v.events(wire.EventFilter{FleetNamespace: page.Config.FleetNamespace, Name: page.Config.Name})
	return err
}

func yamlOf(node *document.Node) string {
	var text strings.Builder
	_ = document.WriteYAML(&text, node) // a Builder takes everything
	return text.String()
}
