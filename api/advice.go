package api

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
)

// adviceByCode says in the API's own terms what to do. The services name no parameter and no route.
var adviceByCode = map[wire.Code]string{
	wire.CodeRolloutRequired: "To consent to exactly this plan, send its digest as planDigest. Or send allowRollout=true.",
	wire.CodeConsentNeeded:   "To consent to exactly this plan, send its digest as planDigest. Or send allowRollout=true.",
	wire.CodePlanChanged:     "Review the new plan, and send its digest as planDigest.",
	wire.CodeChangeRequired:  "POST it to " + prefix + "/changes. An admin may send breakGlass=<reason>.",
	wire.CodeHeld:            "POST to the config's /rollout to consent.",
	wire.CodeSuspended:       "Set suspended to false to resume it.",
	wire.CodeInUse:           "To release it, delete with orphan=true.",
	wire.CodeFieldConflict:   "Send force=true to take it over.",
	wire.CodeSoftPolicy:      "An operator may send override=true.",
	wire.CodeNameNotKept:     "Send keepNames=true to keep it.",
	wire.CodeManifest:        "Send it to POST " + prefix + "/apply.",
	wire.CodeUnknownField:    prefix + "/drivers/{driver}/schema lists the fields.",
	wire.CodeUnknownDriver:   prefix + "/drivers lists the drivers.",
	wire.CodeUnknownPreset:   prefix + "/presets lists the presets.",
	wire.CodeUnknownObject:   prefix + "/unmanaged lists what can be adopted.",
}

// advised gives a copy, since a fault may be shared between requests.
func advised(faults []wire.Fault) []wire.Fault {
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].Advice = adviceByCode[faults[i].Code]
	}
	return faults
}

// withAdvice readies the reply to a write.
func withAdvice(configs ...*wire.MachineConfig) []*wire.MachineConfig {
	for _, config := range configs {
		config.Warnings = advised(config.Warnings)
	}
	return configs
}
