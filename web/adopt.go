package web

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// adoptSizes are the lengths of a page. The longest keeps its form within the number of fields that a request may have.
var adoptSizes = []int{pageSize, 500, 2000}

type adoptPage struct {
	frame
	Namespace, Driver, Search string
	Size                      int
	Sizes                     []int
	Paging                    paging
	Namespaces                []string
	Drivers                   []*drivers.Driver
	Items                     []adoptItem
	Total                     int
	Errors, Warnings          []wire.Fault
}

type adoptItem struct {
	wire.Unmanaged
	Value, Cloud      string
	Adoptable, Picked bool
}

func showAdopt(v *visit) error { return v.renderAdopt(nil) }

// renderAdopt shows what Rancher has now, with the error of an attempt to adopt some of it.
func (v *visit) renderAdopt(failed error) error {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	page := &adoptPage{
		frame: frame{Title: "Adopt from Rancher", Section: "import"}, Namespace: v.query("fleetNamespace"), Driver: v.query("driver"),
		Namespaces: v.namespaces(wire.RoleViewer, v.query("fleetNamespace")), Drivers: catalog.All(),
		Search: strings.TrimSpace(v.query("q")), Size: pageSize, Sizes: adoptSizes,
	}
	if size, _ := strconv.Atoi(v.query("limit")); slices.Contains(adoptSizes, size) {
		page.Size = size
	}
	list, err := v.Configs.Unmanaged(v.ctx, v.caller, page.Namespace, page.Driver)
	if err != nil {
		list, failed = &wire.UnmanagedList{}, err
	}
	items := slices.DeleteFunc(list.Items, func(item wire.Unmanaged) bool { return !mentions(item, page.Search) })
	page.Total, page.Warnings = len(items), advised(list.Warnings)
	items, page.Paging = pageOf(v, items, page.Size)
	for _, item := range items {
		value := item.FleetNamespace + "/" + item.Kind + "/" + item.Name
		page.Items = append(page.Items, adoptItem{
			Unmanaged: item, Value: value, Cloud: catalog.ByName(item.Driver).Title,
			Adoptable: v.caller.CanOver(wire.RoleOperator, item.FleetNamespace, item.Labels), Picked: slices.Contains(v.r.PostForm["item"], value),
		})
	}
	if failed == nil {
		return v.render(http.StatusOK, "adopt", page)
	}
	refusal, status := v.refusal(failed)
	page.Errors = faultsOf(refusal)
	return v.render(status, "adopt", page)
}

// mentions looks for a text, in any case, in an object's name, labels and pools.
func mentions(item wire.Unmanaged, text string) bool {
	texts := []string{item.FleetNamespace + "/" + item.Name}
	for key, value := range item.Labels {
		texts = append(texts, key+"="+value)
	}
	for _, pool := range item.UsedBy {
		texts = append(texts, pool.Cluster+" / "+pool.Pool)
	}
	return strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(text))
}

func submitAdopt(v *visit) error {
	var items []wire.Identity
	for _, value := range v.r.PostForm["item"] {
		if parts := strings.SplitN(value, "/", 3); len(parts) == 3 {
			items = append(items, wire.Identity{FleetNamespace: parts[0], Kind: parts[1], Name: parts[2]})
		}
	}
	if len(items) == 0 {
		return v.renderAdopt(core.Errorf(wire.CodeInvalid, "Tick the configs to adopt."))
	}
	if _, err := v.Configs.Adopt(v.ctx, v.caller, items, machineconfig.Options{Wait: settleWait}); err != nil {
		return v.renderAdopt(err)
	}
	return v.redirect("/?done=adopted")
}
