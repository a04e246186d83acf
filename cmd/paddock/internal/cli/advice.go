package cli

import "github.com/paddock/paddock/client/wire"

// adviceByCode says in the terminal's own terms what to do about a fault or a warning. The server names no flag or command.
var adviceByCode = map[wire.Code]string{
	wire.CodeConsentNeeded:  "The real write asks first. --allow-rollout consents without the question.",
	wire.CodeChangeRequired: "In an emergency an admin may set the rollout rules aside, with --break-glass REASON.",
	wire.CodeChangeConflict: "paddock changes --state Running,Paused,Halted lists those that have yet to finish.",
	wire.CodeHeld:           rollOutAdvice,
	wire.CodeSuspended:      resumeAdvice,
	wire.CodeInUse:          releaseAdvice,
	wire.CodeFieldConflict:  "--force takes the field over.",
	wire.CodeSoftPolicy:     "An operator may set a soft policy aside with --override.",
	wire.CodeNameNotKept:    "An operator may keep the name with --keep-names.",
	wire.CodeManifest:       "paddock apply takes manifests.",
	wire.CodeUnknownField:   "paddock explain DRIVER lists the fields.",
	wire.CodeUnknownDriver:  "paddock explain --live lists the drivers.",
	wire.CodeUnknownPreset:  "paddock presets list shows the presets.",
	wire.CodeUnknownObject:  "paddock unmanaged lists what can be adopted.",
}

// adviceByReason does the same for the reason of a config's state.
var adviceByReason = map[string]string{
	wire.ReasonConsentRequired: rollOutAdvice,
	wire.ReasonConsentLapsed:   rollOutAdvice,
	wire.ReasonSuspended:       resumeAdvice,
	wire.ReasonInUse:           releaseAdvice,
	wire.ReasonDrifted:         "paddock rollout restores the values, and paddock accept-drift takes Rancher's.",
	wire.ReasonRefused:         syncAdvice,
	wire.ReasonValueDropped:    syncAdvice,
	wire.ReasonNameTaken:       "paddock delete --orphan releases this config, and paddock adopt then takes that object.",
}

// adviceByHealth is for machines that were waited for.
var adviceByHealth = map[wire.Health]string{
	wire.HealthFailing:  undoAdvice,
	wire.HealthStalled:  undoAdvice,
	wire.HealthDegraded: "paddock machines CLUSTER/POOL shows which machines are unhealthy.",
}

// adviceByChangeState says what comes next. ID stands for the change's.
var adviceByChangeState = map[wire.ChangeState]string{
	wire.ChangeProposed: "An operator approves it with paddock changes approve ID.",
	wire.ChangeRunning:  "paddock changes watch ID follows it.",
	wire.ChangePaused:   "An operator lets it go on with paddock changes resume ID.",
	wire.ChangeHalted:   "Go on with paddock changes retry ID STEP or paddock changes skip ID STEP. Stop with cancel, or take it all back with undo.",
}

const (
	undoAdvice    = "paddock machines CLUSTER/POOL shows the machines, and paddock rollback goes back to the values before."
	rollOutAdvice = "An operator consents with paddock rollout."
	resumeAdvice  = "paddock resume lifts the suspension."
	releaseAdvice = "paddock delete --orphan releases it, and leaves it in Rancher."
	syncAdvice    = "Once that is mended, paddock sync tries again at once."
)

func adviceOn(notes []note) (hints []string) {
	for _, n := range notes {
		hints = append(hints, adviceByCode[n.Code])
	}
	return hints
}

func adviceOnStatus(configs ...*wire.MachineConfig) (hints []string) {
	for _, config := range configs {
		hints = append(hints, adviceByReason[config.Status.Reason])
	}
	return hints
}

// hint prints each piece of advice once, however many faults it is for.
func (s *session) hint(hints ...string) {
	for _, hint := range hints {
		if hint != "" && !s.hinted[hint] {
			s.hinted[hint] = true
			s.log.line("hint: %s", hint)
		}
	}
}
