package machineconfig

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Kubernetes allows 256 KiB of annotations. The rest is room for Rancher's and for the marks.
const maxAnnotationBytes = 250 << 10

// maxLabels bounds what one config adds to the index, which is written while all other writes wait.
const maxLabels = 100

// check adds every fault and warning of the finished Spec. Requests, unlike manifests, must also
// have the fields that the Terraform provider requires.
func (d *draft) check(requireFields bool) {
	d.checkRules(requireFields)
	d.checkAddresses()
	d.checkLocks()
	d.checkMetadata()
	for _, field := range d.driver.Fields {
		if field.Rancher == "" {
			delete(d.spec, FieldPath(field.Name))
		}
	}
	if d.old == nil && d.driver.Inactive {
		d.warnings = append(d.warnings, d.req.fault(d.req.blockAt, wire.CodeDriverInactive,
			"The %s node driver is not active in Rancher. The config will wait until it is.", d.driver.RancherName))
	}
}

// checkRules refuses only the faults that the write adds, so that an adopted config can be edited.
func (d *draft) checkRules(requireFields bool) {
	report := inspect(d.driver, d.spec.Fields(), requireFields)
	var known []drivers.Finding
	if d.old != nil && len(report.Faults) > 0 {
		known = inspect(d.driver, d.old.Spec.Fields(), requireFields).Faults
	}
	for _, finding := range report.Faults {
		path := FieldPath(finding.Field)
		// The same words about another value are another fault, unless they are about a list's item.
		untouched := d.spec[path].Equivalent(d.oldSpec()[path]) || d.spec[path].Type() == drivers.TypeList
		switch {
		case d.req.unread[path]:
		case untouched && slices.Contains(known, finding):
			if !d.spec[path].IsEmpty() {
				d.warnings = append(d.warnings, d.about(path, finding.Code, "%s", finding.Detail))
			}
		default:
			d.faults = append(d.faults, d.about(path, finding.Code, "%s", finding.Detail))
		}
	}
	for _, finding := range report.Warnings {
		d.warnings = append(d.warnings, d.about(FieldPath(finding.Field), finding.Code, "%s", finding.Detail))
	}
}

// inspect runs the driver's rules, and finds the fields that the live Rancher would drop.
func inspect(driver *drivers.Driver, fields drivers.Values, requireFields bool) drivers.Report {
	report := driver.Check(fields)
	if requireFields {
		for _, missing := range driver.Missing(fields) {
			if !slices.ContainsFunc(report.Faults, func(f drivers.Finding) bool { return f.Field == missing.Field }) {
				report.Faults = append(report.Faults, missing)
			}
		}
	}
	for i := range driver.Fields {
		if field := &driver.Fields[i]; field.Unsupported && field.Rancher != "" && !fields[field.Name].IsEmpty() {
			report.Faults = append(report.Faults, drivers.Finding{
				Field: field.Name, Code: wire.CodeUnsupported,
				Detail: field.Name + " does not exist in this Rancher's " + driver.RancherName + " driver, which would drop it. Remove it, or upgrade Rancher.",
			})
		}
	}
	return report
}

// checkAddresses keeps a caller from having a secret it never knew sent to a server of its choice.
func (d *draft) checkAddresses() {
	for i := range d.driver.Fields {
		if address := &d.driver.Fields[i]; address.Address {
			where := FieldPath(address.Name)
			target := Stored(d.driver, address.Name, d.spec[where])
			for j := range d.driver.Fields {
				secret := &d.driver.Fields[j]
				if source := d.sourceOf(secret); source != nil && !Stored(d.driver, address.Name, source[where]).Equivalent(target) {
					d.faults = append(d.faults, d.about(FieldPath(secret.Name), wire.CodeSecretNeeded,
						"%s changes, so the stored %s would be sent to another address. Send %[2]s again in the same write, or unset it.", where, secret.Name))
				}
			}
		}
	}
}

// sourceOf gives the Spec that a secret was meant for, or nil if it is none, is empty or is the caller's own.
func (d *draft) sourceOf(field *drivers.Field) Spec {
	if !field.Secret {
		return nil
	}
	path := FieldPath(field.Name)
	if d.old != nil && !d.old.Observed.Drift[field.Name].IsEmpty() && d.spec[path].Equal(d.old.Spec[path]) {
		return d.old.Spec // it was set in Rancher, and this write leaves it there
	}
	if d.spec[path].IsEmpty() {
		return nil
	}
	return d.borrowed[path]
}

func (d *draft) checkLocks() {
	for path, locked := range d.preset.locks(d.driver) {
		want := d.preset.Spec[path]
		if d.old != nil {
			want = d.old.Spec[path]
		}
		// A request default may fill in a field that is locked while unset.
		_, sent := d.req.values[path]
		switch {
		case d.spec[path].Equal(want) || !sent && d.old == nil:
		case path == locked:
			d.faults = append(d.faults, d.about(path, wire.CodeLocked, "%s is locked by the preset %s. Leave it as it is.", path, d.preset.Name))
		case !d.spec[path].IsEmpty() || !d.preset.Spec[path].IsEmpty():
			d.faults = append(d.faults, d.about(path, wire.CodeLocked,
				"%s chooses the same thing as %s, which is locked by the preset %s. Leave it as it is.", path, locked, d.preset.Name))
		}
	}
}

// outgrows reports whether a write takes a measure past its limit. What was adopted past it may stay so.
func (d *draft) outgrows(limit int, measure func(Spec) int) bool {
	size := measure(d.spec)
	return size > limit && size > measure(d.oldSpec())
}

func (d *draft) checkMetadata() {
	d.checkAnnotations()
	if d.outgrows(maxAnnotationBytes, annotationBytes) {
		d.refuse(place{"/annotations", d.req.blockAt.line}, wire.CodeTooLarge, "annotations hold more than %d KiB. Shorten them.", maxAnnotationBytes>>10)
	}
	if d.outgrows(maxLabels, func(spec Spec) int { return len(spec.Labels()) }) {
		d.refuse(place{"/labels", d.req.blockAt.line}, wire.CodeTooLarge, "There are more than %d labels. Make some of them annotations.", maxLabels)
	}
}

func annotationBytes(spec Spec) (size int) {
	for key, value := range spec.Annotations() {
		size += len(key) + len(value)
	}
	return size
}

// refusal gives the error that the draft earns, if any.
func (d *draft) refusal() error {
	if len(d.faults) > 0 {
		slices.SortStableFunc(d.faults, func(a, b wire.Fault) int { return a.Line - b.Line })
		return core.Refuse(wire.CodeInvalid, d.faults...)
	}
	if d.outgrows(document.MaxConfigBytes, encodedSize) {
		return core.Refuse(wire.CodeTooLarge, d.req.fault(d.req.blockAt, wire.CodeTooLarge,
			"The config would take %d KiB, and the limit is %d KiB. Shorten its user data.", encodedSize(d.spec)>>10, document.MaxConfigBytes>>10))
	}
	return nil
}

// encodedSize is exact for a Spec that could be near the limit, where escapes count.
func encodedSize(spec Spec) int {
	const longestEscape = len(`\u0000`)
	size := 0
	for path, value := range spec {
		size += len(path) + len(value.String())
	}
	if size*longestEscape < document.MaxConfigBytes {
		return size
	}
	sent := maps.Clone(spec)
	maps.DeleteFunc(sent, func(path Path, _ drivers.Value) bool { return path.isSetting() })
	encoded, _ := json.Marshal(sent) // a Spec always encodes
	return len(encoded)
}
