package web

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/web/internal/form"
)

// unsetInput lists the fields that a change takes back to their defaults.
const unsetInput = "unset"

// proposalInputs are shaped as a request for a change. With a nil driver they have no patch.
func proposalInputs(driver *drivers.Driver) []*form.Input {
	const group = "What and why"
	return slices.Concat([]*form.Input{
		required(newInput(group, "title", "Title", "A few words that tell an approver what this is.")),
		newInput(group, "reason", "Reason", "Why it is needed, or a ticket."),
	}, patchInputs(driver), strategyInputs())
}

// patchInputs are the driver's form, in which whatever is left empty stays as each config has it.
func patchInputs(driver *drivers.Driver) (inputs []*form.Input) {
	if driver == nil {
		return nil
	}
	var names []string
	for _, in := range configInputs(driver, nil, nil, false) {
		if in.Group == settingsGroup {
			continue
		}
		in.Path, in.Required, in.Default = append([]string{"patch"}, in.Path...), false, drivers.Value{}
		in.Captions = map[string]string{"": "Leave as it is"}
		if in.Type == drivers.TypeBoolean { // a switch has no third position
			in.Type, in.Allowed = drivers.TypeString, []string{"true", "false"}
		}
		if inputs = append(inputs, in); in.Rancher != "" {
			names = append(names, in.Name)
		}
	}
	unset := newInput("Back to defaults", unsetInput, "Fields to unset", "Each config then gets Rancher's default for them.")
	return append(inputs, typedInput(drivers.TypeList, unset, names...))
}

func strategyInputs() []*form.Input {
	const group = "Strategy"
	part := func(name, label, fallback, description string) *form.Input {
		in := newInput(group, name, label, description)
		in.Path, in.Default = []string{"strategy", name}, drivers.Text(fallback)
		return in
	}
	waves := part("waves", "Waves", "", "Each begins when the one before has succeeded, and a manual gate also waits for an operator. Clusters that match none go last.")
	waves.Table = form.Records("wave",
		form.Column{Label: "Name", Member: "name", Example: "staging"},
		form.Column{Label: "Clusters' labels", Member: "clusterSelector", Example: "env=staging"},
		form.Column{Label: "Gate", Member: "gate", Allowed: []string{wire.GateManual}},
		form.Column{Label: "Steps at once", Member: "maxConcurrent", Number: true},
	)
	concurrent := part("maxConcurrent", "Steps at once", "5", "A step is one config. The first of each wave runs alone.")
	failures := part("maxFailedMachines", "Failed VMs", "2", "This many fail a step.")
	concurrent.Integer, failures.Integer = true, true
	onFailure := part("onFailure", "When a step fails", wire.OnFailureUndo, "Either way, nothing more starts.")
	onFailure.Allowed = []string{wire.OnFailureHalt}
	onFailure.Captions = map[string]string{wire.OnFailureUndo: "Put its old values back", wire.OnFailureHalt: "Leave it as it is"}
	canary := part("holdCanary", "First new machine", "true", "Soaking it first takes the right to edit clusters in Rancher.")
	canary.Allowed, canary.Captions = []string{"false"}, map[string]string{"true": "Soak it before any old one goes", "false": "Roll on at once"}
	return []*form.Input{
		waves, concurrent, part("soak", "Soak", "5m", "How long a step's pools must stay healthy."),
		failures, part("deadline", "Deadline", "30m", "How long a step may go without progress."), onFailure, canary,
		newInput(group, "notBefore", "Not before", "A time with its offset, such as 2027-01-09T02:00:00Z."),
	}
}
