package provider

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// advice stands in for the server's, which speaks of routes and parameters.
var advice = map[wire.Code]string{
	wire.CodeSoftPolicy:      "An operator may set override_policies = true.",
	wire.CodeRolloutRequired: "The plan did not show this, so nothing was stored. Plan again.",
	wire.CodePlanChanged:     "Plan again to see what it is now.",
	wire.CodeChangeRequired:  "Propose it with the paddock client. Once it has run, the plan is empty.",
	wire.CodeUnauthorized:    "Check the provider's token, PADDOCK_TOKEN or PADDOCK_TOKEN_FILE.",
	wire.CodeInUse: "Terraform removes the pool first if the config has had create_before_destroy since an earlier apply. " +
		"To leave the config in Rancher, use a removed block with destroy = false.",
}

// arguments are the members of a request that are no driver's fields.
var arguments = map[string]string{
	"generateName": "generate_name", "fleetNamespace": "fleet_namespace", "driftPolicy": "drift_policy",
	"preset": "preset", "labels": "labels", "annotations": "annotations",
}

func hasFault(err error, code wire.Code) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && slices.ContainsFunc(refusal.Faults, func(fault wire.Fault) bool { return fault.Code == code })
}

// reportError puts each fault of a refusal at its argument. config is nil where the call sent none.
func reportError(diags *diag.Diagnostics, config *model, summary string, err error) {
	refusal, refused := errors.AsType[*client.Error](err)
	if _, lost := errors.AsType[*client.UnknownOutcomeError](err); lost || !refused {
		diags.AddError(summary, err.Error())
		return
	}
	faults := refusal.Faults
	if len(faults) == 0 {
		faults = []wire.Fault{{Code: refusal.Code, Detail: refusal.Detail}}
	}
	for _, fault := range faults {
		diags.Append(place(config, fault, diag.NewErrorDiagnostic(fmt.Sprintf("%s (%s)", summary, fault.Code), explain(config, fault))))
	}
}

func reportWarnings(diags *diag.Diagnostics, config *model, warnings []wire.Fault) {
	for _, warning := range warnings {
		diags.Append(place(config, warning, diag.NewWarningDiagnostic(fmt.Sprintf("Paddock warns (%s)", warning.Code), explain(config, warning))))
	}
}

func explain(config *model, fault wire.Fault) string {
	detail := fault.Detail
	if config != nil {
		detail = respell(config.driver, detail)
	}
	if more := advice[fault.Code]; more != "" {
		detail += "\n\n" + more
	}
	return detail
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~").Replace

// place follows a fault's pointer as far as the configuration goes.
func place(config *model, fault wire.Fault, d diag.Diagnostic) diag.Diagnostic {
	member, rest, _ := strings.Cut(strings.TrimPrefix(fault.Pointer, "/"), "/")
	key, _, _ := strings.Cut(rest, "/")
	switch {
	case config == nil:
		return d
	case arguments[member] != "" && key != "":
		return diag.WithPath(path.Root(arguments[member]).AtMapKey(unescapePointer(key)), d)
	case arguments[member] != "":
		return diag.WithPath(path.Root(arguments[member]), d)
	case config.driver == nil || member != config.driver.Block:
		return d
	}
	// A policy judges the whole block, so it is shown at the first field that its author's message names.
	for _, spelling := range append([]string{key}, quotedOrCamelCase.FindAllString(fault.Detail, -1)...) {
		if f := config.driver.Lookup(spelling); f != nil {
			return diag.WithPath(fieldPath(config.driver, config.nameOf(f)), d)
		}
	}
	return d
}

var quotedOrCamelCase = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b[a-z][a-z0-9]*[A-Z]\w*`)

// respell names fields as the configuration does. It leaves quoted values alone.
func respell(d *drivers.Driver, text string) string {
	return quotedOrCamelCase.ReplaceAllStringFunc(text, func(word string) string {
		if argument := arguments[word]; argument != "" {
			return argument
		}
		return argumentsOf(d, []string{word})
	})
}

func argumentsOf(d *drivers.Driver, fields []string) string {
	names := slices.Clone(fields)
	for i, name := range names {
		if d != nil && d.Field(name) != nil {
			names[i] = d.Field(name).Argument()
		}
	}
	return strings.Join(names, ", ")
}

func countMachines(n int) string {
	if n == 1 {
		return "1 machine"
	}
	return fmt.Sprintf("%d machines", n)
}

func machinesOf(pools []wire.PoolUse) string { return countMachines(wire.MachinesIn(pools)) }

// listPools indents its lines, which Terraform then does not wrap.
func listPools(pools []wire.PoolUse) string {
	var list strings.Builder
	for _, pool := range pools {
		fmt.Fprintf(&list, "  %s: %s", pool.Key(), countMachines(pool.Machines))
		for _, role := range pool.Roles {
			list.WriteString(", " + string(role))
		}
		list.WriteString("\n")
	}
	return list.String()
}

// standing says how a config and its machines are, in the cloud's words where it has refused them.
func standing(config *wire.MachineConfig) string {
	status := config.Status
	if machines := status.Machines; machines != nil && (status.State == wire.StateReady || status.State == wire.StateDrifted) {
		return strings.TrimSpace(fmt.Sprintf("Its machines are %s. %s", machines.Health, machines.Message))
	}
	return strings.TrimSpace(fmt.Sprintf("It is %s. %s", status.State, status.Message))
}
