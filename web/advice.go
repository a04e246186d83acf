package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// adviceByCode says in terms of pages and buttons what to do about a fault. The services name none.
var adviceByCode = map[wire.Code]string{
	wire.CodeSoftPolicy:       "An operator can tick Override the soft policies.",
	wire.CodeNameNotKept:      "To do so, tick Keep names.",
	wire.CodeManifest:         "Use Import for it.",
	wire.CodeHeld:             "The config's page then offers Review and consent.",
	wire.CodeSuspended:        "Resume is on the config's page.",
	wire.CodeInUse:            "An operator finds Release under More on the config's page.",
	wire.CodeSecretNeeded:     "In a form, choose Replace and type it.",
	wire.CodeUnknownNamespace: "Rancher lists its workspaces under Continuous Delivery.",
	wire.CodeUnknownDriver:    "New config lists the clouds that Rancher has.",
	wire.CodeUnknownPreset:    "New config lists the presets that you can use.",
	wire.CodeUnknownObject:    "It may have been deleted since the list was drawn.",
}

// advised gives a copy, since a fault may be shared between requests.
func advised(faults []wire.Fault) []wire.Fault {
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].Advice = adviceByCode[faults[i].Code]
	}
	return faults
}

func explain(fault wire.Fault) string { return strings.TrimSpace(fault.Detail + " " + fault.Advice) }

// faultsOf gives a refusal as faults, even if it lists none.
func faultsOf(refusal *core.Error) []wire.Fault {
	if len(refusal.Faults) == 0 {
		return advised([]wire.Fault{{Code: refusal.Code, Detail: refusal.Detail}})
	}
	return advised(refusal.Faults)
}

// warningsOf leaves out a dry run's call for consent, which a page makes in its own way.
func warningsOf(config *wire.MachineConfig) []wire.Fault {
	return slices.DeleteFunc(advised(config.Warnings), func(warning wire.Fault) bool { return warning.Code == wire.CodeConsentNeeded || isBarred(warning) })
}

// overridable reports whether only soft policies stand in the way of a write.
func overridable(refusal *core.Error) bool {
	return refusal.Code == wire.CodePolicyDenied &&
		!slices.ContainsFunc(refusal.Faults, func(fault wire.Fault) bool { return fault.Code != wire.CodeSoftPolicy })
}

var meaningByState = map[wire.State]string{
	wire.StateReady:     "Rancher holds these values, and machine pools can use them.",
	wire.StatePending:   "Paddock has stored this, and has yet to write it to Rancher.",
	wire.StateDrifted:   "Rancher no longer holds what Paddock wrote.",
	wire.StateHeld:      "Writing this would replace machines, so it waits for an operator's consent.",
	wire.StateFailed:    "Rancher refuses this config.",
	wire.StateSuspended: "Paddock is leaving this config alone.",
	wire.StateDeleting:  "This is being removed.",
}

// byReason holds a closer meaning than the state's, if there is one, and what to do on the page.
var byReason = map[string]struct{ meaning, advice string }{
	wire.ReasonConsentLapsed: {
		"The consent to this change lapsed before it was written.",
		"A consent ends after a while, and when its cluster is made again. To call the change off, choose Roll back under More.",
	},
	wire.ReasonConsentRequired: {"", "To call the change off, choose Roll back under More."},
	wire.ReasonValueDropped:    {"Rancher dropped one of these values.", "Empty the field with Edit, or choose Retry now once the driver has it."},
	wire.ReasonRefused:         {"", "Mend the value with Edit, or choose Retry now if Rancher has changed."},
	wire.ReasonDriverInactive:  {"", "Activate the node driver in Rancher, under Cluster Management, then Drivers."},
	wire.ReasonInUse:           {"", "To keep it in Rancher, an operator can choose Release under More."},
	wire.ReasonNameTaken:       {"Another object in Rancher has this name.", "Delete this config, which leaves that object alone, then adopt it under Import."},
	wire.ReasonGone:            {"The object was deleted in Rancher.", ""},
}

// Meaning says the config's state in plain words.
func (s *subject) Meaning() string {
	return cmp.Or(byReason[s.Status.Reason].meaning, meaningByState[s.Status.State])
}

// Advice is only for those who have the buttons that it names.
func (s *subject) Advice() string {
	if !s.Editable {
		return ""
	}
	return byReason[s.Status.Reason].advice
}
