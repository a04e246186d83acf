package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/web/internal/form"
)

// adminKind is one kind of administrative resource, with a list, a form and a page to delete one.
type adminKind struct {
	Slug, Title, Noun, Intro string
	// Columns head the cells of each row, after its name.
	Columns []string
	// Removal is the verb for deleting one, and Aftermath says what follows from it.
	Removal, Aftermath string
	// Delivers is set if each resource has a page of deliveries.
	Delivers bool

	rows func(*visit) ([]adminRow, error)
	// inputs begins with the name's. stored is nil for a new resource.
	inputs func(v *visit, stored *document.Node) ([]*form.Input, error)
	// load gives a resource, masked and shaped as its inputs are. It is nil if none can be edited.
	load func(v *visit, name string) (*document.Node, error)
	// save may put a secret, to be shown once, in the page.
	save   func(v *visit, page *adminFormPage, name string, body *document.Node) error
	remove func(v *visit, id string) error
	// choose, unless nil, is the page that picks the driver of a new one.
	choose handler
	// try, unless nil, says what a resource would do without storing it.
	try func(v *visit, body *document.Node) (*wire.Trial, error)
}

func adminKinds(o Options) []*adminKind {
	return []*adminKind{
		tokenKind(o.Access.Tokens), bindingRuleKind(o.Access.Rules), policyKind(o.Rules), quotaKind(o.Rules), presetKind(o.Rules.Presets),
		rolloutRuleKind(o.Changes.Rules),
		receiverKind(o.Webhooks.Receivers), subscriptionKind(o.Webhooks.Subscriptions),
	}
}

type adminRow struct {
	// ID is the name, unless names may repeat.
	ID, Name string
	Cells    []adminCell
}

type adminCell struct {
	Text string
	Code bool
	Tags []string
	Time *time.Time
}

func (k *adminKind) Path() string { return "/admin/" + k.Slug }

func (k *adminKind) PathOf(id string) string { return k.Path() + "/" + url.PathEscape(id) }

func (k *adminKind) Editable() bool { return k.load != nil }

func (k *adminKind) Triable() bool { return k.try != nil }

// collection is what registry.Collection and the presets have in common.
type collection[T any] interface {
	Get(ctx context.Context, caller core.Caller, name string) (registry.Entry[T], error)
	Delete(ctx context.Context, caller core.Caller, name string, dryRun bool) error
}

// reading lets a kind load and remove the entries of a collection.
func reading[T any](k *adminKind, entries collection[T]) *adminKind {
	k.Removal = "Delete"
	k.remove = func(v *visit, name string) error { return entries.Delete(v.ctx, v.caller, name, false) }
	k.load = func(v *visit, name string) (*document.Node, error) {
		entry, err := entries.Get(v.ctx, v.caller, name)
		if err != nil {
			return nil, err
		}
		var node document.Node
		text, err := json.Marshal(entry.Value)
		if err == nil {
			err = json.Unmarshal(text, &node)
		}
		return grantsAsRows(&node), err
	}
	return k
}

// keptIn lets a kind do all that it does through a collection. row describes one entry.
func keptIn[T any](k *adminKind, entries *registry.Collection[T], row func(*visit, registry.Entry[T]) []adminCell) *adminKind {
	k.rows = func(v *visit) (rows []adminRow, _ error) {
		list, err := entries.List(v.ctx, v.caller)
		for _, entry := range list {
			rows = append(rows, adminRow{ID: entry.Name, Name: entry.Name, Cells: row(v, entry)})
		}
		return rows, err
	}
	k.save = func(v *visit, _ *adminFormPage, name string, body *document.Node) error {
		value, err := bind.Read[T](grantsAsObjects(body))
		if err == nil {
			_, _, err = entries.Put(v.ctx, v.caller, name, value, false)
		}
		return err
	}
	return reading(k, entries)
}

// adminFrame adds the tabs of the administration to a page.
type adminFrame struct {
	frame
	Kinds []*adminKind
	Kind  *adminKind
}

func (k *adminKind) frame(v *visit, title string) adminFrame {
	return adminFrame{frame{Title: title, Section: "admin"}, v.kinds, k}
}

type adminListPage struct {
	adminFrame
	Rows []adminRow
	// Doomed is the row that the page asks about deleting.
	Doomed *adminRow
}

func (k *adminKind) showList(v *visit) error {
	rows, err := k.rows(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "admin-list", &adminListPage{adminFrame: k.frame(v, k.Title), Rows: rows})
}

func (k *adminKind) showDelete(v *visit) error {
	rows, err := k.rows(v)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if row.ID == v.param("name") {
			return v.render(http.StatusOK, "admin-delete", &adminListPage{adminFrame: k.frame(v, k.Removal+" this "+k.Noun), Doomed: &row})
		}
	}
	return core.Errorf(wire.CodeNotFound, "There is no such %s.", k.Noun)
}

func (k *adminKind) submitDelete(v *visit) error {
	if err := k.remove(v, v.param("name")); err != nil {
		return err
	}
	return v.redirect(k.Path() + "?done=" + k.Removal)
}

type adminFormPage struct {
	adminFrame
	Form      *form.Form
	State     string
	Submitted bool
	Trial     *wire.Trial
	// Secret is that of a token which was just made.
	Secret string

	stored form.Values
	draft  draft
}

// form makes the page with its inputs as they are stored or, with a draft, as they were last shown.
func (k *adminKind) form(v *visit, d *draft) (*adminFormPage, error) {
	page := &adminFormPage{adminFrame: k.frame(v, "New "+k.Noun)}
	var stored *document.Node
	var err error
	if name := v.param("name"); name != "" {
		if stored, err = k.load(v, name); err != nil {
			return nil, err
		}
		page.Title, stored = "Edit "+name, stored.With([]string{"name"}, document.NewString(name))
	}
	driver, _ := stored.Get("driver").Scalar()
	inputs, err := k.inputs(v, stored)
	if err != nil {
		return nil, err
	}
	inputs[0].Required, inputs[0].Locked = true, stored != nil
	if page.stored = form.ValuesIn(stored, inputs); d == nil {
		d = &draft{State: form.State{Stored: page.stored}, Driver: driver}
	}
	page.Form, page.draft = form.New(inputs, d.State), *d
	return page, nil
}

func (page *adminFormPage) show(v *visit, status int) error {
	page.draft.State = page.Form.State()
	page.State = sealState(v, page.draft)
	page.draft.carryOver(page.Form)
	return v.render(status, "admin-form", page)
}

func (k *adminKind) showForm(v *visit) error {
	if k.choose != nil && v.param("name")+v.query("driver") == "" {
		return k.choose(v)
	}
	d, err := v.keptDraft()
	if err != nil {
		return err
	}
	page, err := k.form(v, d)
	if err != nil {
		return err
	}
	page.Form.Read(v.r.PostForm)
	return page.show(v, http.StatusOK)
}

func (k *adminKind) submitForm(v *visit) error {
	d, err := postedState[draft](v)
	if err != nil {
		return err
	}
	page, err := k.form(v, &d)
	if isNotFound(err) && v.param("name") != "" {
		return v.startOver(d, withKeptID(k.Path()+"/new", url.Values{"driver": {d.Driver}}),
			"This "+k.Noun+" was deleted while you were editing it. Its values are here with all that you typed, and saving makes it again.")
	}
	if err != nil {
		return err
	}
	page.Form.Read(v.r.PostForm)
	name, body := page.Form.Input("name").Text, page.Form.Whole().Without("name")
	switch page.Submitted = v.saving(); {
	case !page.Submitted:
		return page.show(v, http.StatusOK)
	case !page.Form.Valid():
		return page.show(v, http.StatusUnprocessableEntity)
	case v.field("do") == "try" && k.try != nil:
		if page.Trial, err = k.try(v, body); err == nil {
			return page.show(v, http.StatusOK)
		}
	case !d.Stored.Equal(page.stored):
		d.State = page.Form.Rebased(page.stored)
		if page, err = k.form(v, &d); err != nil {
			return err
		}
		page.Form.Errors = []string{"Someone else saved this " + k.Noun + " meanwhile. Your changes are now merged with theirs: look them over, then save."}
		return page.show(v, http.StatusPreconditionFailed)
	default:
		if err = k.refuseTakenName(v, name); err == nil {
			err = k.save(v, page, name, body)
		}
	}
	if err != nil {
		refusal, status := v.refusal(err)
		page.Form.Refuse(faultsOf(refusal)...)
		return page.show(v, status)
	}
	if page.Secret != "" {
		return v.render(http.StatusCreated, "admin-secret", page)
	}
	return v.redirect(k.Path() + "?done=saved")
}

// refuseTakenName keeps the form for a new resource from replacing one that exists.
func (k *adminKind) refuseTakenName(v *visit, name string) error {
	if k.load == nil || v.param("name") != "" {
		return nil
	}
	if _, err := k.load(v, name); err != nil {
		return nil // saving meets any trouble but NotFound again
	}
	return core.Refuse(wire.CodeNameTaken, wire.Fault{Pointer: "/name", Detail: "There is already a " + k.Noun + " of this name. Edit it, or choose another name."})
}
