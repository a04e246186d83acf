package policy

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
)

// Quota bounds the configs and machines of a fleet namespace. 0 is a limit, and nil is none.
type Quota struct {
	FleetNamespace      string         `json:"fleetNamespace" required:"false" doc:"The quota's name."`
	MaxConfigs          *int           `json:"maxConfigs,omitempty" minimum:"0"`
	MaxMachines         *int           `json:"maxMachines,omitempty" minimum:"0" doc:"No change adds machines past this many, over all pools of the namespace."`
	MaxConfigsPerDriver *document.Node `json:"maxConfigsPerDriver,omitempty"`
}

func mayReadQuota(caller core.Caller, quota Quota) bool {
	return caller.CanWithin(wire.RoleViewer, quota.FleetNamespace)
}

func (q Quota) namespaces() []registry.Mention {
	return []registry.Mention{{Pointer: "/fleetNamespace", Namespace: q.FleetNamespace}}
}

func (q Quota) describe() string {
	limits, _ := json.Marshal(q) // a checked quota always encodes
	return "It is now " + string(limits) + "."
}

func (b *Book) checkQuota(ctx context.Context, name string, next, _ *Quota) error {
	catalog, err := b.configs().Catalog(ctx)
	if err != nil {
		return err
	}
	var faults []wire.Fault
	if !core.ValidNamespace(name) {
		faults = append(faults, invalidNamespace("/fleetNamespace", name))
	} else if next.FleetNamespace != "" && next.FleetNamespace != name {
		faults = append(faults, fault("/fleetNamespace", wire.CodeConflictingFields, "fleetNamespace must be %s, as in the path. Leave it out.", name))
	}
	next.FleetNamespace = name
	if next.MaxConfigs != nil && *next.MaxConfigs < 0 {
		faults = append(faults, fault("/maxConfigs", wire.CodeOutOfRange, "maxConfigs must be 0 or more. Leave it out for no limit."))
	}
	if next.MaxMachines != nil && *next.MaxMachines < 0 {
		faults = append(faults, fault("/maxMachines", wire.CodeOutOfRange, "maxMachines must be 0 or more. Leave it out for no limit."))
	}
	perDriver, more := readPerDriver(catalog, next.MaxConfigsPerDriver)
	next.MaxConfigsPerDriver = perDriver
	return registry.Refusal(append(faults, more...))
}

// readPerDriver gives one number for every driver, or a map by Paddock's names, each in one spelling.
func readPerDriver(catalog *drivers.Catalog, sent *document.Node) (*document.Node, []wire.Fault) {
	const at = "/maxConfigsPerDriver"
	if limit, ok := limitOf(sent); ok {
		return numberNode(limit), nil
	} else if sent.IsNull() {
		return nil, nil
	} else if sent.Kind != document.Map {
		return nil, []wire.Fault{fault(at, wire.CodeInvalidValue, `maxConfigsPerDriver must be a whole number of 0 or more, or such numbers by driver, as in {"amazonec2": 20}.`)}
	}
	var faults []wire.Fault
	limits := document.NewMap()
	for _, member := range sent.Members {
		pointer, driver := at+core.Pointer(member.Key), catalog.ByName(member.Key)
		switch limit, ok := limitOf(member.Value); {
		case driver == nil:
			faults = append(faults, fault(pointer, wire.CodeUnknownDriver, "%.80q is not a driver. Use a driver's name, such as amazonec2.", member.Key))
		case member.Value.IsNull():
		case !ok:
			faults = append(faults, fault(pointer, wire.CodeInvalidValue, "The limit of %s must be a whole number of 0 or more.", driver.Name))
		case limits.Get(driver.Name) != nil:
			faults = append(faults, fault(pointer, wire.CodeDuplicate, "%s is given twice, under two names. Keep one.", driver.Name))
		default:
			limits = limits.With([]string{driver.Name}, numberNode(limit))
		}
	}
	slices.SortFunc(limits.Members, func(a, b document.Member) int { return strings.Compare(a.Key, b.Key) })
	return limits, faults
}

func limitOf(node *document.Node) (int, bool) {
	text, _ := node.Scalar()
	limit, err := strconv.Atoi(text)
	return limit, err == nil && limit >= 0
}

func numberNode(n int) *document.Node {
	return &document.Node{Kind: document.Number, Text: strconv.Itoa(n)}
}

func (q Quota) limits(catalog *drivers.Catalog) *machineconfig.Quota {
	limits := &machineconfig.Quota{MaxConfigs: q.MaxConfigs, MaxConfigsPerDriver: map[string]int{}}
	for _, driver := range catalog.All() {
		limit, ok := limitOf(q.MaxConfigsPerDriver)
		if !ok {
			limit, ok = limitOf(q.MaxConfigsPerDriver.Get(driver.Name))
		}
		if ok {
			limits.MaxConfigsPerDriver[driver.Name] = limit
		}
	}
	return limits
}

// MaxMachines gives the limit of each namespace that has one.
func (b *Book) MaxMachines(resources *core.Resources) (map[string]int, error) {
	quotas, err := b.Quotas.All(resources)
	limits := map[string]int{}
	for _, entry := range quotas {
		if most := entry.Value.MaxMachines; most != nil {
			limits[entry.Name] = *most
		}
	}
	return limits, err
}
