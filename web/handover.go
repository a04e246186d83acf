package web

import (
	"net/url"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// givenParam names, in the address of a proposal's form, the write that was handed over to it.
const givenParam = "given"

// handedOver is a reviewed write that is to become a proposal. It may hold secrets, so it waits on the shelf.
type handedOver struct {
	Title string
	// Patch is for Config, and Shown is that patch without its secrets. An import has Sources instead.
	Config          wire.ID
	Patch           *document.Node
	Shown           string
	Sources         []source
	Override, Force bool
}

// proposes reports whether a review was answered with Propose this.
func (v *visit) proposes() bool { return v.field("do") == "propose" }

func givenPlace(id string) *url.URL {
	return &url.URL{Path: proposePath + "/" + givenParam, RawQuery: url.Values{keptParam: {id}}.Encode()}
}

func (v *visit) handOver(write handedOver) error {
	id := core.NewID()
	if err := v.keep(givenPlace(id), write); err != nil {
		return err
	}
	return v.redirect(withKeptID(proposePath, url.Values{givenParam: {id}}).String())
}

func (v *visit) handedOver() (*handedOver, error) {
	write, err := kept[handedOver](v, givenPlace(v.query(givenParam)))
	if err == nil && write == nil {
		err = core.Errorf(wire.CodeNotFound, "What was to be proposed is no longer kept. Make the edit or the import again.")
	}
	return write, err
}

// complete adds the write to a request for a change.
func (h *handedOver) complete(body *document.Node) (*document.Node, error) {
	if h.Patch != nil {
		return body.With([]string{"patch"}, h.Patch).
			With([]string{"select", "fleetNamespace"}, document.NewString(h.Config.Namespace)).
			With([]string{"select", "name"}, document.NewString(h.Config.Name)), nil
	}
	all := document.NewList()
	for _, s := range h.Sources {
		documents, _, err := document.ReadAll(s.Content)
		if err != nil {
			return nil, err
		}
		for _, doc := range documents {
			all.Items = append(all.Items, doc.Node)
		}
	}
	return body.With([]string{"documents"}, all), nil
}

// patchOfPlan gives a merge patch that sets what a plan does. It is nil if the plan sets nothing, or hides a value.
func patchOfPlan(driver *drivers.Driver, changes []difference) (patch *document.Node) {
	for _, c := range changes {
		path := strings.SplitN(c.Name, ".", 2) // labels.<key> or annotations.<key>
		if driver.Field(c.Name) != nil {
			path = []string{driver.Block, c.Name}
		}
		if drivers.IsMasked(c.To) || len(path) < 2 {
			return nil
		}
		if patch == nil {
			patch = document.NewMap()
		}
		patch = patch.With(path, machineconfig.NodeOf(c.To))
	}
	return patch
}
