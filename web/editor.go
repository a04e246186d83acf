package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/web/internal/form"
)

// editorPage is the form for a new config or, with Config, for an edit.
type editorPage struct {
	frame
	Form   *form.Form
	Cloud  *drivers.Driver
	Config *subject
	Preset string
	// Source is the config that this is a clone of.
	Source string
	// Meanwhile is what others saved while the form was open.
	Meanwhile []revision
	// Checked is set once the Service has seen the values, and Submitted if that was to save them.
	Checked, Submitted bool
	// AsksForPool means that a pool is proposed with the new config.
	AsksForPool bool
	// MayOverride offers to set soft policies aside, and Override takes that offer.
	MayOverride, Override bool
	Replaces              *consent

	NamePrefix, State, YAML, Curl string

	draft draft
	// withholds is set if the Service was not shown the secrets that replace stored ones.
	withholds bool
}

// saving reports whether a form was sent by its main button, and not to check it or change its rows.
func (v *visit) saving() bool {
	return v.field("do") != "check" && !v.r.PostForm.Has("add") && !v.r.PostForm.Has("remove")
}

// read takes the posted inputs.
func (page *editorPage) read(v *visit) {
	page.Form.Read(v.r.PostForm)
	page.Submitted, page.Override = v.saving(), v.field("override") != ""
	page.MayOverride = page.Override
}

// answer puts the Service's answer in the form, and gives the page's status. Whatever the error,
// the form is shown again, so that nothing typed is lost.
func (page *editorPage) answer(v *visit, namespace string, planned *wire.MachineConfig, err error) int {
	status := http.StatusUnprocessableEntity
	page.Checked = true
	if err == nil {
		page.Form.Warn(warningsOf(planned)...)
		page.Replaces = v.consentTo(planned.Plan, planned)
	} else {
		var refusal *core.Error
		refusal, status = v.refusal(err)
		page.Form.Refuse(slices.DeleteFunc(faultsOf(refusal), page.asksForWithheld)...)
		page.MayOverride = (page.Override || overridable(refusal)) && v.caller.CanWithin(wire.RoleOperator, namespace)
		// A refusal carries no warnings.
		for _, warning := range page.Cloud.Check(markIdle(page.Form, page.Cloud, page.Config == nil)).Warnings {
			page.Form.Warn(advised([]wire.Fault{{Pointer: core.Pointer(page.Cloud.Block, warning.Field), Code: warning.Code, Detail: warning.Detail}})...)
		}
	}
	if !page.Submitted {
		return http.StatusOK
	}
	return status
}

func (page *editorPage) asksForWithheld(fault wire.Fault) bool {
	in := page.Form.PointedAt(fault.Pointer)
	return page.withholds && fault.Code == wire.CodeSecretNeeded && in != nil && in.Held()
}

func (page *editorPage) show(v *visit, status int) error {
	page.Section, page.draft.State = "configs", page.Form.State()
	page.State = sealState(v, page.draft)
	page.draft.carryOver(page.Form)
	markIdle(page.Form, page.Cloud, page.Config == nil)

	request, path := page.Form.MaskedPatch(), "/machine-configs"
	options := []string{"-H 'Content-Type: application/yaml'"}
	if page.Config == nil {
		page.AsksForPool = request.Get(change.OrderKey) != nil
		request = page.newRequest(request.Without(change.OrderKey))
		page.NamePrefix = wire.NamePrefix(page.Form.Input("generateName").Text)
	} else {
		path += "/" + page.Config.ID
		options = []string{"-X PATCH -H 'Content-Type: application/merge-patch+json'", fmt.Sprintf(`-H 'If-Match: "%d"'`, page.draft.Generation)}
	}
	page.YAML = yamlOf(request)
	page.Curl = curl(v.PublicURL+"/api/v1"+path, options, page.YAML)
	return v.render(status, "editor", page)
}

// newRequest completes a patch to nothing, or to the preset, into a request.
func (page *editorPage) newRequest(patch *document.Node) *document.Node {
	if page.Preset != "" {
		return patch.With([]string{"preset"}, document.NewString(page.Preset))
	}
	if patch.Get(page.Cloud.Block) == nil {
		return patch.With([]string{page.Cloud.Block}, document.NewMap())
	}
	return patch
}

// curl writes a command for a POSIX shell. No line of YAML that holds a map can be a bare EOF.
func curl(address string, options []string, yaml string) string {
	parts := append([]string{"curl '" + address + "'", `-H "Authorization: Bearer $PADDOCK_TOKEN"`}, options...)
	return strings.Join(append(parts, "--data-binary @- <<'EOF'"), " \\\n  ") + "\n" + yaml + "EOF\n"
}
