package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	// A page has this many pools in its clusters' cards, and above them this many that are not at rest.
	cardedPools, restlessPools = 120, 20
	// The chart has this many images, of which the commonest are unfolded.
	chartedImages, unfoldedImages = 50, 8
)

// restlessHealths are in the order in which someone should look at them.
var restlessHealths = []wire.Health{wire.HealthFailing, wire.HealthBlocked, wire.HealthStalled, wire.HealthDegraded, wire.HealthRolling}

type fleetPage struct {
	frame
	Filter     wire.PoolFilter
	Filtered   bool
	Error      string
	Namespaces []string
	Roles      []wire.PoolRole
	Tallies    []tally
	Total      int

	// Pools are the first of those that are not at rest, or with a filter on health a page of its pools.
	Pools []*wire.Pool
	// Unlisted counts the pools that are not at rest and not in Pools.
	Unlisted int
	// Unseen is one of the UnseenPools, whose health is Unknown.
	Unseen      *wire.Pool
	UnseenPools int
	Clusters    []clusterCard
	Paging      paging

	Images, RarerImages []imageBar
	Uncharted           int
	// AnyImage is this page without its filter on an image.
	AnyImage string
}

type clusterCard struct {
	Namespace, Name string
	Pools           []*wire.Pool
}

type imageBar struct {
	wire.InventoryItem
	Link string
	Bar  bar
}

func showFleet(v *visit) error {
	text := func(name string) string { return strings.TrimSpace(v.query(name)) }
	filter := wire.PoolFilter{
		FleetNamespace: text("fleetNamespace"), Cluster: text("cluster"), ClusterSelector: text("clusterSelector"),
		Role: text("role"), Health: text("health"), Image: v.query("image"),
	}
	page := &fleetPage{
		frame: frame{Title: "Fleet", Section: "fleet"}, Filter: filter, Roles: wire.PoolRoles(), AnyImage: v.link("image"),
		Filtered:   filter.FleetNamespace+filter.Cluster+filter.ClusterSelector+filter.Role+filter.Health+filter.Image+text("cursor") != "",
		Namespaces: v.namespaces(wire.RoleViewer, filter.FleetNamespace),
	}
	err := page.fillPools(v)
	if err == nil {
		err = page.fillChart(v)
	}
	return v.renderFiltered("fleet", page, &page.Error, err)
}

func (page *fleetPage) list(v *visit, health wire.Health, within core.Page) (*wire.List[*wire.Pool], error) {
	filter := page.Filter
	filter.Health = string(health)
	return v.Fleet.List(v.ctx, v.caller, filter, within)
}

func (page *fleetPage) fillPools(v *visit) error {
	counts, err := page.fillTallies(v)
	if err != nil {
		return err
	}
	if page.Filter.Health != "" {
		list, err := page.list(v, wire.Health(page.Filter.Health), v.page())
		if err == nil {
			page.Pools, page.Paging = list.Items, v.paging(list.NextCursor)
		}
		return err
	}
	if err := page.fillRestless(v, counts); err != nil {
		return err
	}
	return page.fillClusters(v)
}

func (page *fleetPage) fillTallies(v *visit) (map[wire.Health]int, error) {
	anyHealth := page.Filter
	anyHealth.Health = ""
	counts, err := v.Fleet.Count(v.ctx, v.caller, anyHealth)
	for _, n := range counts {
		page.Total += n
	}
	page.Tallies = []tally{v.tally("health", "", page.Total)}
	for _, health := range slices.Concat(restlessHealths, []wire.Health{wire.HealthUnknown, wire.HealthHealthy}) {
		page.Tallies = append(page.Tallies, v.tally("health", string(health), counts[health]))
	}
	return counts, err
}

func (page *fleetPage) fillRestless(v *visit, counts map[wire.Health]int) error {
	for _, health := range restlessHealths {
		room := min(counts[health], restlessPools-len(page.Pools))
		if page.Unlisted += counts[health] - room; room == 0 {
			continue
		}
		list, err := page.list(v, health, core.Page{Limit: room})
		if err != nil {
			return err
		}
		page.Pools = append(page.Pools, list.Items...)
	}
	// Pools are lost from sight all at once, and for one reason.
	if page.UnseenPools = counts[wire.HealthUnknown]; page.UnseenPools == 0 {
		return nil
	}
	list, err := page.list(v, wire.HealthUnknown, core.Page{Limit: 1})
	if err == nil && len(list.Items) > 0 {
		page.Unseen = list.Items[0]
	}
	return err
}

func (page *fleetPage) fillClusters(v *visit) error {
	list, err := page.list(v, "", core.Page{Limit: cardedPools, Cursor: v.page().Cursor})
	if err != nil {
		return err
	}
	for _, pool := range list.Items {
		if n := len(page.Clusters); n == 0 || page.Clusters[n-1].Name != pool.Cluster || page.Clusters[n-1].Namespace != pool.FleetNamespace {
			page.Clusters = append(page.Clusters, clusterCard{Namespace: pool.FleetNamespace, Name: pool.Cluster})
		}
		card := &page.Clusters[len(page.Clusters)-1]
		card.Pools = append(card.Pools, pool)
	}
	// The last cluster may have more pools, so it begins the next page.
	if last := len(page.Clusters) - 1; list.NextCursor != "" && last > 0 {
		list = core.PageOf(list.Items, len(list.Items)-len(page.Clusters[last].Pools), (*wire.Pool).Path)
		page.Clusters = page.Clusters[:last]
	}
	page.Paging = v.paging(list.NextCursor)
	return nil
}

func (page *fleetPage) fillChart(v *visit) error {
	inventory, err := v.Fleet.Inventory(v.ctx, v.caller, "", page.Filter)
	if err != nil {
		return err
	}
	items := inventory.Items[:min(len(inventory.Items), chartedImages)]
	bars := make([]imageBar, len(items))
	for i, item := range items {
		bars[i] = imageBar{InventoryItem: item, Link: v.link("image", item.Value)}
		bars[i].Bar.add("plain", "machines", item.Machines, item.Machines)
		bars[i].Bar.Width = items[0].Machines
	}
	fold := min(len(bars), unfoldedImages)
	page.Images, page.RarerImages, page.Uncharted = bars[:fold], bars[fold:], len(inventory.Items)-len(items)
	return nil
}

type poolPage struct {
	frame
	Pool     *wire.Pool
	Machines []wire.Machine
	Paging   paging
}

func showPool(v *visit) error {
	id := wire.PoolID{FleetNamespace: v.param("namespace"), Cluster: v.param("cluster"), Pool: v.param("pool")}
	pool, err := v.Fleet.Get(v.ctx, v.caller, id)
	if err != nil {
		return err
	}
	machines, err := v.Fleet.Machines(v.ctx, v.caller, id)
	if err != nil {
		return err
	}
	page := &poolPage{frame: frame{Title: id.Cluster + " / " + id.Pool, Section: "fleet"}, Pool: pool}
	unready := slices.DeleteFunc(slices.Clone(machines.Items), func(m wire.Machine) bool { return m.Ready })
	ready := slices.DeleteFunc(machines.Items, func(m wire.Machine) bool { return !m.Ready })
	page.Machines, page.Paging = pageOf(v, slices.Concat(unready, ready), pageSize)
	return v.render(http.StatusOK, "pool", page)
}
