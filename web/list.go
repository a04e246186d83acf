package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

type listPage struct {
	frame
	Filter     wire.Filter
	Field      string
	Filtered   bool
	Error      string
	Namespaces []string
	Drivers    []*drivers.Driver
	Tallies    []tally
	Total      int
	Rows       []listRow
	Paging     paging
}

// tally is the number of configs in a state or, without one, in all.
type tally struct {
	State   wire.State
	Configs int
	Link    string
	Current bool
}

type listRow struct {
	*wire.MachineConfig
	Cloud, Gist string
	Machines    int
}

var talliedStates = []wire.State{
	"", wire.StateReady, wire.StatePending, wire.StateDrifted, wire.StateHeld,
	wire.StateFailed, wire.StateSuspended, wire.StateDeleting,
}

func showList(v *visit) error {
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	filter := wire.Filter{
		FleetNamespace: v.query("fleetNamespace"), Driver: v.query("driver"), State: v.query("state"),
		LabelSelector: v.query("labelSelector"), Search: v.query("q"),
	}
	field := strings.TrimSpace(v.query("field"))
	if field != "" {
		filter.Fields = []string{field}
	}
	page := &listPage{
		frame: frame{Title: "Machine configs", Section: "configs"}, Filter: filter, Field: field, Drivers: catalog.All(),
		Filtered:   filter.FleetNamespace+filter.Driver+filter.State+filter.LabelSelector+filter.Search+field+v.query("cursor") != "",
		Namespaces: v.namespaces(wire.RoleViewer, filter.FleetNamespace),
	}
	status := http.StatusOK
	if err := v.fillList(page, catalog); err != nil {
		var refusal *core.Error
		if refusal, status = v.refusal(err); refusal.Code != wire.CodeUnreadable {
			return err
		}
		page.Error = refusal.Summary()
	}
	return v.render(status, "list", page)
}

func (v *visit) fillList(page *listPage, catalog *drivers.Catalog) error {
	list, err := v.Configs.List(v.ctx, v.caller, page.Filter, v.page())
	if err != nil {
		return err
	}
	anyState := page.Filter
	anyState.State = ""
	counts, err := v.Configs.Count(v.ctx, v.caller, anyState)
	if err != nil {
		return err
	}
	byState := map[wire.State]int{}
	for _, count := range counts {
		byState[count.State] += count.Configs
		byState[""] += count.Configs
		page.Namespaces = append(page.Namespaces, count.FleetNamespace)
	}
	page.Namespaces = sortedSet(page.Namespaces)
	for _, state := range talliedStates {
		t := tally{state, byState[state], v.link("state", string(state)), strings.EqualFold(page.Filter.State, string(state))}
		if state == "" {
			t.Link = v.link("state")
		}
		if page.Tallies = append(page.Tallies, t); t.Current {
			page.Total = t.Configs
		}
	}
	for _, config := range list.Items {
		driver := catalog.ByName(config.Driver)
		row := listRow{MachineConfig: config, Cloud: driver.Title, Gist: gist(driver, config.Fields)}
		for _, pool := range config.Status.UsedBy {
			row.Machines += pool.Machines
		}
		page.Rows = append(page.Rows, row)
	}
	page.Paging = v.paging(list.NextCursor)
	return nil
}

// gist gives the first few short values of a block, which tell configs apart at a glance.
func gist(driver *drivers.Driver, values drivers.Values) string {
	var parts []string
	for _, field := range driver.Fields {
		text := values[field.Name].String()
		if field.Group != drivers.MainGroup || field.Sensitive() || field.Type != drivers.TypeString || text == "" || len(text) > 24 {
			continue
		}
		if field.Integer {
			text += " " + cmp.Or(field.Unit, field.Label)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts[:min(len(parts), 3)], " · ")
}

// namespaces gives the known ones in which the caller holds a role, and any others that are named.
func (v *visit) namespaces(role wire.Role, others ...string) []string {
	scope := v.caller.Scope(role).Reach()
	names := scope.Namespaces
	if scope.All {
		rancher, _ := v.Surveyor.Known(v.ctx) // they are only offers
		names = append([]string{wire.DefaultNamespace}, rancher.Workspaces...)
	}
	return sortedSet(append(names, others...))
}

func sortedSet(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
