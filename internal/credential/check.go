package credential

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
)

// maxValueBytes leaves room for a kubeconfig with its certificates.
const maxValueBytes = 128 << 10

// accountFields say whose the secret is.
var accountFields = []string{"accessKey", "clientId", "username"}

func faultAt(name string, code wire.Code, format string, args ...any) wire.Fault {
	return core.Faultf(core.Pointer("fields", name), code, format, args...)
}

// changesOf gives what is to be written: the secrets, and the other values that are new. Its error
// lists every fault, and quotes no secret.
func changesOf(credential rancher.Credential, driver *drivers.Driver, fields map[string]string) (map[string]string, error) {
	names := slices.Concat(slices.Sorted(maps.Keys(credential.Visible)), credential.Secrets)
	if len(fields) == 0 {
		return nil, core.Refuse(wire.CodeInvalid, wire.Fault{
			Pointer: "/fields", Code: wire.CodeRequired, Detail: "Give a new value for at least one of " + strings.Join(names, ", ") + ".",
		})
	}
	var faults []wire.Fault
	changes := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := strings.TrimSpace(fields[name]) // as Rancher does
		if stored := credential.Visible[name]; stored != "" && stored == value {
			continue
		}
		if !slices.Contains(names, name) {
			faults = append(faults, unknownField(name, names))
			continue
		}
		changes[name] = value
		faults = append(faults, valueFaults(driver, name, value)...)
	}
	faults = append(faults, addressFaults(credential, driver, changes)...)
	if len(faults) > 0 {
		return nil, core.Refuse(wire.CodeInvalid, faults[:min(len(faults), 100)]...)
	}
	return changes, nil
}

// unknownField repeats only a near miss: any other name may be a secret in the wrong place.
func unknownField(name string, names []string) wire.Fault {
	if nearest := drivers.Nearest(name, names); nearest != "" {
		return faultAt(name, wire.CodeUnknownMember, "%s is not a field of this credential. Did you mean %s?", core.Quote(name), nearest)
	}
	return wire.Fault{Pointer: "/fields", Code: wire.CodeUnknownMember, Detail: "One of the fields is unknown. This credential has " + strings.Join(names, ", ") + "."}
}

func valueFaults(driver *drivers.Driver, name, value string) (faults []wire.Fault) {
	switch field := fieldOf(driver, name); {
	case value == "":
		faults = append(faults, faultAt(name, wire.CodeRequired, "%s is blank, which would erase it for good. Give a value, or leave the field out to keep it.", name))
	case value == drivers.Masked:
		faults = append(faults, faultAt(name, wire.CodeSecretNeeded, "%s is %s, which only stands for a secret. Give the value itself, or leave the field out to keep it.", name, drivers.Masked))
	case drivers.Placeholder(value) != "", value == "null", value == "undefined":
		faults = append(faults, faultAt(name, wire.CodePlaceholder, "%s holds what a template or a script prints for a value that it lacks. Give the real value.", name))
	case len(value) > maxValueBytes:
		faults = append(faults, faultAt(name, wire.CodeTooLarge, "%s is larger than %d KiB. Check that it is the right file.", name, maxValueBytes>>10))
	case field != nil && field.Control == "" && strings.ContainsAny(value, "\r\n"):
		faults = append(faults, faultAt(name, wire.CodeInvalidValue, "%s has several lines. Give the value alone.", name))
	case field != nil:
		for _, finding := range driver.CheckAlone(field, value) {
			faults = append(faults, faultAt(name, finding.Code, "%s.", finding.Detail))
		}
	}
	return faults
}

// addressFaults keeps a stored secret from being sent to a server of the caller's choice.
func addressFaults(credential rancher.Credential, driver *drivers.Driver, changes map[string]string) (faults []wire.Fault) {
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if field := fieldOf(driver, name); field != nil && field.Address || field == nil && drivers.SeemsAddress(name) {
			for _, secret := range keptSecrets(credential, changes) {
				faults = append(faults, faultAt(secret, wire.CodeSecretNeeded, "The new %s would send the stored %s to another address. Give %[2]s too.", name, secret))
			}
			break
		}
	}
	return faults
}

func keptSecrets(credential rancher.Credential, changes map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(credential.Secrets), func(name string) bool { return changes[name] != "" })
}

// warnings says what a write does not do. credential is as it will be afterwards.
func (s *scene) warnings(credential rancher.Credential, changes map[string]string) []wire.Fault {
	warnings := []wire.Fault{{Code: wire.CodeUntested, Detail: "No machine is replaced, and nothing tests the new values until the next machine is made or deleted. " +
		"Rancher does not give the old secret back: keep it valid until then."}}
	if credential.Driver == "harvester" && changes["kubeconfigContent"] != "" {
		warnings[0].Detail = "No machine is replaced, and nothing tests the new kubeconfig until the next machine is made or deleted. " +
			"From 2.12, Rancher deletes the token of the old one at once."
	}
	kept := keptSecrets(credential, changes)
	for _, name := range accountFields {
		if changes[name] != "" && len(kept) > 0 && len(kept) == len(credential.Secrets) {
			warnings = append(warnings, faultAt(name, wire.CodeDoubtful, "%s changes and %s does not, so they may no longer belong together.", name, strings.Join(kept, ", ")))
		}
	}
	const most = 10
	overrides := s.overrides(credential, slices.Collect(maps.Keys(changes)))
	for _, config := range overrides[:min(len(overrides), most)] {
		warnings = append(warnings, wire.Fault{Code: wire.CodeOverridden, Detail: fmt.Sprintf(
			"The config %s/%s has its own %s, which its machines go on using.", config.FleetNamespace, config.Name, strings.Join(config.Fields, " and "))})
	}
	if more := len(overrides) - most; more > 0 {
		warnings = append(warnings, wire.Fault{Code: wire.CodeOverridden, Detail: "The same holds for " + core.Count(more, "more config") + "."})
	}
	return append(warnings, s.doubts()...)
}
