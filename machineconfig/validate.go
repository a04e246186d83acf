package machineconfig

import (
	"maps"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Validate checks documents as Apply would check new configs, with no server: against the built-in
// tables alone, and without policies, quotas or presets. keepNames is as in Options.
func Validate(documents []document.Document, keepNames bool) (faults, warnings []wire.Fault) {
	catalog := drivers.NewCatalog(nil)
	seen := claims{}
	for _, req := range readDocuments(catalog, documents) {
		if req.preset.text != "" {
			faults = append(faults, req.ownFaults()...)
			warnings = append(warnings, req.fault(req.preset.at, wire.CodeIncomplete, "Only the server knows this preset, so the driver's rules were not checked."))
			continue
		}
		target := claim{id: req.family(), family: true}
		// A name of Paddock's own making most likely belongs to a stored config, as in an export.
		stored := req.name.text != "" && req.name.text != req.generateName.text
		if req.name.text != "" && (keepNames || stored) {
			target = claim{id: req.id()}
			if req.generateName.text == "" {
				req.generateName = req.name
			}
			assumeStoredSecrets(req)
		}
		if err := seen.claim(req, target); err != nil {
			faults = append(faults, core.AsError(err).Faults...)
			continue
		}
		d := draftNew(catalog, req, nil)
		if err := d.refusal(); err != nil {
			faults = append(faults, core.AsError(err).Faults...)
		}
		warnings = append(warnings, d.warnings...)
	}
	return faults, warnings
}

// assumeStoredSecrets stands a harmless value in for each "(secret)", which only the server can resolve.
func assumeStoredSecrets(req *request) {
	for path, value := range maps.Clone(req.values) {
		if name, ok := path.Field(); ok && drivers.IsMasked(value) && req.driver.Field(name).Sensitive() {
			req.values[path], req.unread[path] = drivers.Text("stored=value"), true
		}
	}
}
