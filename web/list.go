package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

type listPage struct {
	frame
	Filter   wire.Filter
	Field    string
	Healths  []wire.Health
	Filtered bool
	// Propose leads to the form that changes all that the filters select.
	Propose    string
	Error      string
	Namespaces []string
	Drivers    []*drivers.Driver
	Tallies    []tally
	Total      int
	Rows       []listRow
	Paging     paging
}

// tally counts what is in a state or, without one, all.
type tally struct {
	State   string
	Count   int
	Link    string
	Current bool
}

// tally leads to this list with the parameter set to the state.
func (v *visit) tally(parameter, state string, n int) tally {
	t := tally{state, n, v.link(parameter, state), strings.EqualFold(v.query(parameter), state)}
	if state == "" {
		t.Link = v.link(parameter)
	}
	return t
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
	filter := v.configFilter()
	page := &listPage{
		frame: frame{Title: "Machine configs", Section: "configs"}, Filter: filter, Field: strings.Join(filter.Fields, ""), Drivers: catalog.All(),
		Filtered:   len(v.filterQuery()) > 0 || v.query("cursor") != "",
		Namespaces: v.namespaces(wire.RoleViewer, filter.FleetNamespace), Healths: wire.Healths(),
	}
	if query := v.filterQuery(); len(query) > 0 && v.canSomewhere(wire.RoleEditor) {
		page.Propose = proposePath + "?" + query.Encode()
	}
	return v.renderFiltered("list", page, &page.Error, v.fillList(page, catalog))
}

// filterQuery gives the list's filters that the address sets.
func (v *visit) filterQuery() url.Values {
	query := url.Values{}
	for _, name := range []string{"fleetNamespace", "driver", "state", "labelSelector", "field", "q", "cluster", "clusterSelector", "health"} {
		if text := strings.TrimSpace(v.query(name)); text != "" {
			query.Set(name, text)
		}
	}
	return query
}

func (v *visit) configFilter() wire.Filter {
	q := v.filterQuery()
	return wire.Filter{
		FleetNamespace: q.Get("fleetNamespace"), Driver: q.Get("driver"), State: q.Get("state"), LabelSelector: q.Get("labelSelector"),
		Fields: q["field"], Search: q.Get("q"), Cluster: q.Get("cluster"), ClusterSelector: q.Get("clusterSelector"), Health: q.Get("health"),
	}
}

// renderFiltered shows a list. If err is about its filters, that goes in fault, so that they can be mended.
func (v *visit) renderFiltered(name string, page framed, fault *string, err error) error {
	if err == nil {
		return v.render(http.StatusOK, name, page)
	}
	refusal, status := v.refusal(err)
	if refusal.Code != wire.CodeUnreadable {
		return err
	}
	*fault = refusal.Summary()
	return v.render(status, name, page)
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
		t := v.tally("state", string(state), byState[state])
		if page.Tallies = append(page.Tallies, t); t.Current {
			page.Total = t.Count
		}
	}
	for _, config := range list.Items {
		driver := catalog.ByName(config.Driver)
		row := listRow{MachineConfig: config, Cloud: driver.Title, Gist: gist(driver, config.Fields), Machines: wire.MachinesIn(config.Status.UsedBy)}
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
