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
	Sources             []source
	KeepNames, Override bool
	Key, Seen           string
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

	// origins gives, for each document's number, the name of its source.
	origins map[int]string
}

// located is a message with the file and line that it is about.
type located struct{ Where, Detail string }

type importItem struct {
	*wire.MachineConfig
	Cloud   string
	Changes []change
	// Drawn is set if the name is only one that the dry run drew.
	Drawn bool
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
	if err == nil {
		var applied bool
		if applied, err = page.run(v, u); applied {
			return v.redirect("/?done=applied")
		}
	}
	status := http.StatusOK
	if err != nil {
		var refusal *core.Error
		refusal, status = v.refusal(err)
		for _, fault := range faultsOf(refusal) {
			page.refuse(page.origins[fault.Document], fault)
		}
	} else if len(page.Errors) > 0 {
		status = http.StatusUnprocessableEntity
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

// run plans the upload, and applies it if this is the confirmation of that very plan.
func (page *importPage) run(v *visit, u upload) (applied bool, _ error) {
	documents := page.read(u.Sources)
	if len(page.Errors) > 0 {
		return false, nil
	}
	options := machineconfig.Options{DryRun: true, KeepNames: u.KeepNames, Override: u.Override}
	planned, err := v.Configs.Apply(v.ctx, v.caller, documents, options)
	if err != nil {
		return false, err
	}
	page.Consent = v.consentTo(planned.Plan(), "")
	seen := fingerprint(planned.Items...)
	options.DryRun, options.IdempotencyKey, options.Wait = false, u.Key, settleWait
	switch {
	case u.Key == "":
	case planned.Plan().Action == wire.ActionNone: // as after a second click
		return true, nil
	case u.Seen != seen:
		page.refuse("", wire.Fault{Detail: planMoved})
	case !page.Consent.give(v, &options):
	default:
		_, err := v.Configs.Apply(v.ctx, v.caller, documents, options)
		return err == nil, err
	}
	u.Key, u.Seen = core.NewID(), seen
	page.State = sealState(v, u)
	return false, page.list(v, planned.Items, u.KeepNames)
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
		page.Errors = append(page.Errors, located{where(origin, fault.Line), fault.Detail})
	}
}

func where(origin string, line int) string {
	if origin == "" || line == 0 {
		return origin
	}
	return fmt.Sprintf("%s, line %d", origin, line)
}

func (page *importPage) list(v *visit, configs []*wire.MachineConfig, keepNames bool) error {
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	var rolling, changing, rest []importItem
	for _, config := range configs {
		driver := catalog.ByName(config.Driver)
		config.Warnings = warningsOf(config)
		item := importItem{config, driver.Title, changesOf(driver, config.Plan.Changes), config.Plan.Action == wire.ActionCreate && !keepNames}
		switch page.Tally[config.Plan.Action]++; {
		case config.Plan.Machines > 0:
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
