package policy

import (
	"sync"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/expression"
	"github.com/paddock/paddock/machineconfig"
)

var variableNames = []string{"driver", "fields", "config", "old", "caller"}

// subject is a write as the variables of an expression. Each is built only if a policy reads it.
type subject expression.Variables

type object = map[string]any

func newSubject(catalog *drivers.Catalog, review machineconfig.Review) subject {
	driver := catalog.ByName(review.Config.Driver)
	fields := sync.OnceValue(func() any { return everyField(driver, review.Fields) })
	return subject{
		"driver": driver.Name,
		"fields": fields,
		"config": sync.OnceValue(func() any { return configObject(review.Config, fields()) }),
		"old": sync.OnceValue(func() any {
			if review.Old == nil {
				return nil
			}
			return configObject(review.Old, everyField(driver, driver.Mask(driver.Effective(review.Old.Fields), false)))
		}),
		"caller": sync.OnceValue(func() any { return callerObject(review.Caller, review.Config) }),
	}
}

// everyField gives "", false or [] for what is unset, so that an expression needs no has().
func everyField(driver *drivers.Driver, values drivers.Values) object {
	fields := make(object, len(driver.Fields))
	for i := range driver.Fields {
		field := &driver.Fields[i]
		value := values[field.Name]
		if !value.IsSet() {
			value = drivers.Empty(field.Type)
		}
		fields[field.Name] = value.Native()
	}
	return fields
}

// configObject uses the names of the API's replies.
func configObject(view *wire.MachineConfig, fields any) object {
	block := make(object, len(view.Fields))
	for name, value := range view.Fields {
		block[name] = value.Native()
	}
	usedBy := make([]any, len(view.Status.UsedBy))
	for i, use := range view.Status.UsedBy {
		usedBy[i] = object{"cluster": use.Cluster, "pool": use.Pool, "machines": use.Machines}
	}
	return object{
		"id": view.ID, "name": view.Name, "generateName": view.GenerateName, "fleetNamespace": view.FleetNamespace,
		"driver": view.Driver, "kind": view.Kind, "generation": view.Generation,
		"labels": view.Labels, "annotations": view.Annotations, view.Block: block, "fields": fields,
		"preset": view.Preset, "driftPolicy": string(view.DriftPolicy), "suspended": view.Suspended,
		"status": object{"usedBy": usedBy},
	}
}

func callerObject(caller core.Caller, config *wire.MachineConfig) object {
	grants := make([]any, len(caller.Grants))
	for i, grant := range caller.Grants {
		shown := object{"role": string(grant.Role), "fleetNamespace": grant.FleetNamespace}
		if grants[i] = shown; grant.Team != "" {
			shown["team"] = grant.Team
		}
	}
	var highest wire.Role
	for _, role := range wire.Roles() {
		if caller.CanOver(role, config.FleetNamespace, config.Labels) {
			highest = role
		}
	}
	return object{"name": caller.Name, "entrance": caller.Entrance, "grants": grants, "role": string(highest)}
}
