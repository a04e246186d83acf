package web

import (
	"net/http"
	"net/url"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// appliedItem is a config that an import made or changed.
type appliedItem struct {
	ID     wire.ID
	Action wire.Action
	// State is empty for one that has since been deleted.
	State wire.State `json:"-"`
}

type appliedPage struct {
	frame
	Items            []appliedItem
	Created, Updated int
	Paging           paging
}

func (v *visit) showWhatWasApplied(outcome *machineconfig.Outcome) error {
	items := []appliedItem{}
	for _, config := range outcome.Items {
		if config.Plan.Action != wire.ActionNone {
			items = append(items, appliedItem{ID: config.ConfigID(), Action: config.Plan.Action})
		}
	}
	page := withKeptID("/import/applied", url.Values{})
	if v.keep(page, items) != nil { // the import is stored all the same
		return v.redirect("/?done=applied")
	}
	return v.redirect(page.String())
}

func showApplied(v *visit) error {
	items, err := kept[[]appliedItem](v, v.r.URL)
	if err != nil {
		return err
	}
	if items == nil {
		return core.Errorf(wire.CodeNotFound, "This list is no longer kept. The audit log has each config that the import made or changed.")
	}
	page := &appliedPage{frame: frame{Title: "The import was applied", Section: "import"}}
	for _, item := range *items {
		if item.Action == wire.ActionCreate {
			page.Created++
		} else {
			page.Updated++
		}
	}
	page.Items, page.Paging = pageOf(v, *items, pageSize)
	for i, item := range page.Items {
		config, err := v.Configs.Get(v.ctx, v.caller, item.ID)
		if err == nil {
			page.Items[i].State = config.Status.State
		} else if !isNotFound(err) {
			return err
		}
	}
	return v.render(http.StatusOK, "applied", page)
}
