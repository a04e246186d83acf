package web

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

const (
	// Files come back with the plan's form, in base64 twice over. Nothing this size is put on disk.
	maxImportBytes = 2 * document.MaxApplyBytes
	// A plan lists this many configs and faults, those that replace machines first.
	maxListed = 500
)

// upload is what an import carries, sealed, from its plan to its confirmation: files may hold secrets.
type upload struct {
	Sources                    []source
	KeepNames, Override, Force bool
	// Review is nil until a plan has been shown.
	Review *binding
}

type source struct {
	Name    string
	Content []byte
}

type importPage struct {
	frame
	// Answered is set on the page that answers the form, and shows only the plan or the faults.
	Answered bool
	Errors   []located
	Skipped  []located
	Items    []importItem
	// Tally counts the configs by action, and Unlisted those that Items leaves out.
	Tally    map[wire.Action]int
	Unlisted int
	Consent  *consent
	State    string
	// Forced says that the plan takes fields from other managers. Forcing is the sealed upload that offers to.
	Forced  bool
	Forcing string

	// origins gives, for each document's number, the name of its source.
	origins map[int]string
}

// located is a message with the file and line that it is about.
type located struct{ Where, Detail string }

type importItem struct {
	*wire.MachineConfig
	Cloud string
	View  planView
	// Drawn is the start of a name whose end the apply will draw.
	Drawn string
}

func (page *importPage) Count(action wire.Action) int { return page.Tally[action] }

func newImportPage() *importPage {
	return &importPage{frame: frame{Title: "Import", Section: "import"}, Tally: map[wire.Action]int{}, origins: map[int]string{}}
}

func showImport(v *visit) error {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	return v.render(http.StatusOK, "import", newImportPage())
}

func submitImport(v *visit) error {
	// Only a caller who may write somewhere gets to spend the memory.
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	if err := v.readForm(maxImportBytes, func() error { return v.r.ParseMultipartForm(maxImportBytes) }); err != nil {
		return err
	}
	select {
	case v.imports <- struct{}{}:
		defer func() { <-v.imports }()
	case <-v.ctx.Done():
		return v.ctx.Err()
	}
	page := newImportPage()
	page.Answered = true
	u, err := v.upload()
	if err == nil && v.proposes() {
		return v.handOver(handedOver{Title: "Import " + u.Sources[0].Name, Sources: u.Sources, Override: u.Override, Force: u.Force})
	}
	var applied *machineconfig.Outcome
	status := http.StatusOK
	if err == nil {
		applied, status, err = page.run(v, u)
	}
	if applied != nil {
		return v.showWhatWasApplied(applied)
	}
	if err != nil {
		var refusal *core.Error
		refusal, status = v.refusal(err)
		for _, fault := range faultsOf(refusal) {
			page.refuse(page.origins[fault.Document], fault)
		}
		if refusal.Code == wire.CodeFieldConflict {
			u.Force, u.Review = true, nil
			page.Forcing = sealState(v, u)
		}
	}
	return v.render(status, "import", page)
}

func (v *visit) upload() (upload, error) {
	if v.r.PostForm.Has(stateField) {
		return postedState[upload](v)
	}
	u := upload{KeepNames: v.field("keepNames") != "", Override: v.field("override") != ""}
	// The browser has made every line end CRLF, which the reader takes as it does LF.
	if text := []byte(v.field("text")); len(bytes.TrimSpace(text)) > 0 {
		u.Sources = append(u.Sources, source{"Pasted text", text})
	}
	size := len(v.field("text"))
	for _, header := range v.r.MultipartForm.File["files"] {
		content, err := contentOf(header)
		if err != nil {
			return u, err
		}
		u.Sources, size = append(u.Sources, source{header.Filename, content}), size+len(content)
	}
	switch {
	case len(u.Sources) == 0:
		return u, core.Errorf(wire.CodeUnreadable, "There is nothing to import. Paste some YAML or JSON, or choose files.")
	case size > document.MaxApplyBytes:
		return u, core.Errorf(wire.CodeTooLarge, "An import takes up to %d MiB. Split it.", document.MaxApplyBytes>>20)
	}
	return u, nil
}

func contentOf(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// run applies the upload if this is the confirmation of its plan, and else shows that plan.
func (page *importPage) run(v *visit, u upload) (applied *machineconfig.Outcome, status int, _ error) {
	documents := page.read(u.Sources)
	if len(page.Errors) > 0 {
		return nil, http.StatusUnprocessableEntity, nil
	}
	apply := func(options machineconfig.Options) (*machineconfig.Outcome, error) {
		options.KeepNames, options.Override, options.Force = u.KeepNames, u.Override, u.Force
		return v.Configs.Apply(v.ctx, v.caller, documents, options)
	}
	var why setback
	if u.Review != nil && !u.Review.typed(v) {
		why = mistyped
	} else if u.Review != nil {
		applied, err := apply(u.Review.options(v))
		if err == nil || core.AsError(err).Code != wire.CodePlanChanged {
			return applied, 0, err
		}
		why = planChanged
	}
	planned, err := apply(machineconfig.Options{DryRun: true})
	if err == nil {
		err = v.Configs.RevealApply(v.ctx, v.caller, documents, planned)
	}
	if err != nil {
		return nil, 0, err
	}
	u.Review = bindingTo(planned.Plan())
	page.Consent, page.State, page.Forced = v.consentTo(planned.Plan(), planned.Items...), sealState(v, u), u.Force
	page.Consent.offerProposal(!u.KeepNames)
	status, faults := why.mark(page.Consent)
	for _, fault := range faults {
		page.refuse("", fault)
	}
	return nil, status, page.list(v, planned.Items, documents)
}

// read numbers the documents of all sources as one file's.
func (page *importPage) read(sources []source) (all []document.Document) {
	for _, s := range sources {
		documents, skipped, err := document.ReadAll(s.Content)
		if err != nil {
			for _, fault := range faultsOf(core.AsError(err)) {
				page.refuse(s.Name, fault)
			}
		}
		for _, doc := range documents {
			doc.Index = len(all) + 1
			all, page.origins[doc.Index] = append(all, doc), s.Name
		}
		for _, other := range skipped[:min(len(skipped), maxListed)] {
			page.Skipped = append(page.Skipped, located{where(s.Name, other.Line), other.Kind + " " + other.Name})
		}
	}
	if len(all) > document.MaxDocuments {
		page.refuse("", wire.Fault{Detail: "An import takes up to " + count(document.MaxDocuments, "document") + ". Split it."})
	}
	return all
}

func (page *importPage) refuse(origin string, fault wire.Fault) {
	if len(page.Errors) < maxListed {
		page.Errors = append(page.Errors, located{where(origin, fault.Line), explain(fault)})
	}
}

func where(origin string, line int) string {
	if origin == "" || line == 0 {
		return origin
	}
	return fmt.Sprintf("%s, line %d", origin, line)
}

func (page *importPage) list(v *visit, configs []*wire.MachineConfig, documents []document.Document) error {
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	var rolling, changing, rest []importItem
	for i, config := range configs {
		driver := catalog.ByName(config.Driver)
		config.Warnings = warningsOf(config)
		item := importItem{MachineConfig: config, Cloud: driver.Title, View: viewOfPlan(driver, config.Plan)}
		if config.Plan.Action == wire.ActionCreate && config.Name != nameIn(documents[i]) {
			item.Drawn = wire.NamePrefix(config.GenerateName)
		}
		switch page.Tally[config.Plan.Action]++; {
		case len(config.Plan.Replaces) > 0:
			rolling = append(rolling, item)
		case config.Plan.Action != wire.ActionNone:
			changing = append(changing, item)
		default:
			rest = append(rest, item)
		}
	}
	items := slices.Concat(rolling, changing, rest)
	page.Items = items[:min(len(items), max(maxListed, len(rolling)))]
	page.Unlisted = len(items) - len(page.Items)
	return nil
}

func nameIn(doc document.Document) string {
	node := doc.Node
	if doc.Manifest {
		node = node.Get("metadata")
	}
	name, _ := node.Get("name").Scalar()
	return name
}
