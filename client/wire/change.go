package wire

import (
	"slices"
	"time"
)

// ChangeRequest proposes a staged change. It has Select and Patch, or else Documents, or else Pools.
type ChangeRequest struct {
	Title     string        `json:"title"`
	Reason    string        `json:"reason,omitempty"`
	Select    *Select       `json:"select,omitempty"`
	Patch     any           `json:"patch,omitempty" doc:"A merge patch for each selected config."`
	Documents []any         `json:"documents,omitempty" doc:"Requests and manifests, as for /apply."`
	Pools     []PoolRequest `json:"pools,omitempty" doc:"Worker pools to add, scale or remove."`
	NotBefore string        `json:"notBefore,omitempty" format:"date-time" doc:"No step starts before this time."`
	Strategy  *Strategy     `json:"strategy,omitempty"`
}

// PoolRequest adds a worker pool if it has a Config, and otherwise scales or removes one.
type PoolRequest struct {
	FleetNamespace string            `json:"fleetNamespace,omitempty" doc:"The default is fleet-default."`
	Cluster        string            `json:"cluster"`
	Pool           string            `json:"pool"`
	Config         string            `json:"config,omitempty" doc:"The name of a new pool's machine config."`
	Machines       *int              `json:"machines,omitempty"`
	Remove         bool              `json:"remove,omitempty"`
	Labels         map[string]string `json:"labels,omitempty" doc:"For the nodes of a new pool."`
	Taints         []Taint           `json:"taints,omitempty" doc:"For the nodes of a new pool."`
}

// Taint keeps pods off a node unless they tolerate it.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect" enum:"NoSchedule,PreferNoSchedule,NoExecute"`
}

// PoolEdit is what a step does to a pool.
type PoolEdit struct {
	PoolID
	From   int               `json:"from" doc:"Machines before, which is 0 for a new pool."`
	To     int               `json:"to" doc:"Machines after, which is 0 for a pool that is removed."`
	Labels map[string]string `json:"labels,omitempty"`
	Taints []Taint           `json:"taints,omitempty"`
}

// Select chooses configs as the filters of their list do. At least one part must be set.
type Select struct {
	FleetNamespace  string   `json:"fleetNamespace,omitempty"`
	Name            string   `json:"name,omitempty" doc:"Only the config with exactly this name."`
	Driver          string   `json:"driver,omitempty"`
	State           string   `json:"state,omitempty"`
	LabelSelector   string   `json:"labelSelector,omitempty"`
	Fields          []string `json:"field,omitempty" doc:"Each a field and its value: ami=ami-1."`
	Search          string   `json:"q,omitempty"`
	Cluster         string   `json:"cluster,omitempty"`
	ClusterSelector string   `json:"clusterSelector,omitempty"`
	InUse           *bool    `json:"inUse,omitempty"`
	Health          string   `json:"health,omitempty"`
	Preset          string   `json:"preset,omitempty"`
	Role            PoolRole `json:"role,omitempty" enum:"etcd,controlPlane,worker" doc:"Only the configs of a pool that has this role."`
}

// Strategy says how a change proceeds. What a request leaves out has its default.
type Strategy struct {
	Waves             []Wave `json:"waves,omitempty" doc:"A config is in the first wave that matches its cluster. The rest follow."`
	MaxConcurrent     int    `json:"maxConcurrent,omitempty" doc:"Steps at once. The default is 5."`
	Soak              string `json:"soak,omitempty" doc:"How long a step's pools must stay healthy. The default is 5m."`
	Deadline          string `json:"deadline,omitempty" doc:"How long a step may go without progress. The default is 30m."`
	MaxFailedMachines int    `json:"maxFailedMachines,omitempty" doc:"This many failed VMs fail a step. The default is 2."`
	OnFailure         string `json:"onFailure,omitempty" enum:"undo,halt" doc:"The default is undo."`
	HoldCanary        *bool  `json:"holdCanary,omitempty" doc:"Soak the first new machine of each wave before any old one goes. The default is true, where Paddock may edit clusters."`
}

// The values of Strategy.OnFailure and Wave.Gate.
const (
	OnFailureUndo = "undo"
	OnFailureHalt = "halt"
	GateManual    = "manual"
)

// Wave is a group of clusters that go together.
type Wave struct {
	Name            string `json:"name"`
	ClusterSelector string `json:"clusterSelector,omitempty" doc:"Empty matches every cluster."`
	Gate            string `json:"gate,omitempty" enum:"manual" doc:"With manual, the change pauses before this wave until it is resumed."`
	MaxConcurrent   int    `json:"maxConcurrent,omitempty"`
}

// ChangeState is how a staged change stands.
type ChangeState string

// The states of a change.
const (
	ChangeProposed  ChangeState = "Proposed"
	ChangeRunning   ChangeState = "Running"
	ChangePaused    ChangeState = "Paused"
	ChangeHalted    ChangeState = "Halted"
	ChangeSucceeded ChangeState = "Succeeded"
	ChangeCancelled ChangeState = "Cancelled"
)

// ChangeStates lists every state of a change.
func ChangeStates() []ChangeState {
	return []ChangeState{ChangeProposed, ChangeRunning, ChangePaused, ChangeHalted, ChangeSucceeded, ChangeCancelled}
}

// Finished reports whether the change will start nothing more, whatever anyone does.
func (s ChangeState) Finished() bool { return s == ChangeSucceeded || s == ChangeCancelled }

// StepState is how one config of a change stands.
type StepState string

// The states of a step.
const (
	StepWaiting   StepState = "Waiting"
	StepRolling   StepState = "Rolling"
	StepSoaking   StepState = "Soaking"
	StepSucceeded StepState = "Succeeded"
	StepUndoing   StepState = "Undoing"
	StepUndone    StepState = "Undone"
	StepFailed    StepState = "Failed"
	StepStale     StepState = "Stale"
	StepSkipped   StepState = "Skipped"
)

// StepStates lists every state of a step.
func StepStates() []StepState {
	return []StepState{StepWaiting, StepRolling, StepSoaking, StepSucceeded, StepUndoing, StepUndone, StepFailed, StepStale, StepSkipped}
}

// UnderWay reports whether the step is waiting for its machines.
func (s StepState) UnderWay() bool { return s == StepRolling || s == StepSoaking || s == StepUndoing }

// WaitsFor says, as a stable word, what a change or a step is waiting for. Later releases may add more.
type WaitsFor string

// What a change or a step may wait for.
const (
	WaitsForApproval WaitsFor = "Approval"
	WaitsForTime     WaitsFor = "NotBefore"
	WaitsForWindow   WaitsFor = "Window" // a window to open, or a freeze to end
	WaitsForGate     WaitsFor = "Gate"
	WaitsForSight    WaitsFor = "Sight"   // health is Unknown
	WaitsForHealth   WaitsFor = "Health"  // a pool of the cluster is not Healthy
	WaitsForCluster  WaitsFor = "Cluster" // another change has a step under way there
	WaitsForResume   WaitsFor = "Resume"  // the config is suspended, or the change paused
	WaitsForConfig   WaitsFor = "Config"  // a new pool's config to be in Rancher
	WaitsForQuota    WaitsFor = "Quota"   // room under maxMachines
	WaitsForSoak     WaitsFor = "Soak"
	WaitsForMachine  WaitsFor = "Machines"
	WaitsForDecision WaitsFor = "Decision" // an operator to retry or skip a step
)

// StagedChange is a saved plan over many configs, which runs a few at a time. It never holds a secret.
type StagedChange struct {
	ID              string      `json:"id" doc:"Empty in a dry run."`
	Title           string      `json:"title"`
	Reason          string      `json:"reason,omitempty"`
	FleetNamespaces []string    `json:"fleetNamespaces"`
	State           ChangeState `json:"state" enum:"Proposed,Running,Paused,Halted,Succeeded,Cancelled"`
	Message         string      `json:"message"`
	WaitsFor        WaitsFor    `json:"waitsFor,omitempty" doc:"What it is waiting for, as a stable word."`
	WaitsUntil      time.Time   `json:"waitsUntil,omitzero" doc:"When that ends, if it is known."`

	ProposedBy      string     `json:"proposedBy"`
	Approvals       []Approval `json:"approvals"`
	ApprovalsNeeded int        `json:"approvalsNeeded" doc:"How many operators other than the proposer the rollout rules asked for when it was last approved or proposed."`
	BreakGlass      string     `json:"breakGlass,omitempty" doc:"The reason for which an admin set the rollout rules aside."`
	Undoes          string     `json:"undoes,omitempty" doc:"The change that this one takes back."`

	NotBefore time.Time     `json:"notBefore,omitzero"`
	Strategy  Strategy      `json:"strategy" doc:"With its defaults filled in."`
	Waves     []WaveStatus  `json:"waves" doc:"Those that have steps, in order."`
	Steps     StepCounts    `json:"steps"`
	Summary   ChangeSummary `json:"summary"`
	Plan      *Plan         `json:"plan,omitempty" doc:"Not in a list."`
	Preview   []Step        `json:"preview,omitempty" doc:"The steps, only in a dry run."`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Approval is one operator's consent to a change.
type Approval struct {
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

// ChangeSummary is the size of a change.
type ChangeSummary struct {
	Fields   []string `json:"fields" doc:"The names of what it sets."`
	Clusters int      `json:"clusters"`
	Pools    int      `json:"pools"`
	Machines int      `json:"machines" doc:"Those that it replaces."`
	Added    int      `json:"added,omitempty"`
	Removed  int      `json:"removed,omitempty"`
}

// WaveStatus is how one wave stands.
type WaveStatus struct {
	Name    string     `json:"name"`
	Gate    string     `json:"gate,omitempty" enum:"manual" doc:"Absent once the gate has been opened."`
	Steps   StepCounts `json:"steps"`
	OpensAt time.Time  `json:"opensAt,omitzero" doc:"When the rollout rules first let one of its steps start, as of the proposal. Absent if they did at once."`
}

// StepCounts count steps by their state.
type StepCounts struct {
	Total     int `json:"total"`
	Waiting   int `json:"waiting"`
	Rolling   int `json:"rolling"`
	Soaking   int `json:"soaking"`
	Succeeded int `json:"succeeded"`
	Undoing   int `json:"undoing"`
	Undone    int `json:"undone"`
	Failed    int `json:"failed"`
	Stale     int `json:"stale"`
	Skipped   int `json:"skipped"`
}

// Of gives the count of one state, which may be changed through it.
func (c *StepCounts) Of(state StepState) *int {
	return [...]*int{&c.Waiting, &c.Rolling, &c.Soaking, &c.Succeeded, &c.Undoing, &c.Undone, &c.Failed, &c.Stale, &c.Skipped}[slices.Index(StepStates(), state)]
}

// UnderWay counts the steps that are waiting for their machines.
func (c StepCounts) UnderWay() int { return c.Rolling + c.Soaking + c.Undoing }

// Step is one config of a change, or one pool.
type Step struct {
	Number     int        `json:"number"`
	Config     string     `json:"config" doc:"Its id."`
	Wave       string     `json:"wave"`
	State      StepState  `json:"state" enum:"Waiting,Rolling,Soaking,Succeeded,Undoing,Undone,Failed,Stale,Skipped"`
	Message    string     `json:"message"`
	WaitsFor   WaitsFor   `json:"waitsFor,omitempty"`
	WaitsUntil time.Time  `json:"waitsUntil,omitzero"`
	Written    bool       `json:"written" doc:"The config has been given the new values, and they have not been taken back."`
	Action     Action     `json:"action" enum:"create,update,add,scale,remove"`
	Pool       *PoolEdit  `json:"pool,omitempty" doc:"For add, scale and remove."`
	Changes    []Change   `json:"changes"`
	Drift      []Drift    `json:"drift,omitempty" doc:"What was changed in Rancher and stays so, which the new machines inherit."`
	Pools      []StepPool `json:"pools" doc:"Those whose machines it replaces, adds or removes."`
	Warnings   []Fault    `json:"warnings,omitempty"`
	StartedAt  time.Time  `json:"startedAt,omitzero"`
	EndedAt    time.Time  `json:"endedAt,omitzero"`
}

// StepPool is a pool as it was approved and, once its step has started, as it stands.
type StepPool struct {
	PoolUse
	Health   Health         `json:"health,omitempty" enum:"Unknown,Blocked,Failing,Stalled,Rolling,Degraded,Healthy"`
	Progress *MachineCounts `json:"progress,omitempty"`
}

// What happens to changes. A change of several namespaces has an event in each.
const (
	EventChangeProposed  EventType = "change.proposed"
	EventChangeApproved  EventType = "change.approved"
	EventChangePaused    EventType = "change.paused"
	EventChangeResumed   EventType = "change.resumed"
	EventChangeHalted    EventType = "change.halted"
	EventChangeSucceeded EventType = "change.succeeded"
	EventChangeCancelled EventType = "change.cancelled"
	EventChangeRetried   EventType = "change.retried"
	EventChangeSkipped   EventType = "change.skipped"
)

// ChangeEventTypes lists what happens to changes.
func ChangeEventTypes() []EventType {
	return []EventType{
		EventChangeProposed, EventChangeApproved, EventChangePaused, EventChangeResumed, EventChangeHalted,
		EventChangeSucceeded, EventChangeCancelled, EventChangeRetried, EventChangeSkipped,
	}
}

// The faults and warnings of a proposal.
const (
	CodeNoMatch         Code = "no-match"          // the selection or a wave matches nothing
	CodeNothingToChange Code = "nothing-to-change" // every config has the values already
	CodeNeverOpens      Code = "never-opens"       // the rollout rules leave no time to start
	CodeNoSurge         Code = "no-surge"          // a wave's first step loses machines before any new one is proved
	CodeCanaryNotHeld   Code = "canary-not-held"   // an image that joins and sickens later costs machines
	CodeLastWorkers     Code = "last-workers"      // the cluster would be left without a worker
	CodeUnproved        Code = "unproved"          // no machine can show whether the values work
)

// RolloutRule limits when, and on whose word, the machines of some clusters are replaced.
type RolloutRule struct {
	FleetNamespaces []string `json:"fleetNamespaces,omitempty" doc:"Empty is all."`
	ClusterSelector string   `json:"clusterSelector,omitempty" doc:"Empty matches every cluster."`
	Approvals       int      `json:"approvals,omitempty" doc:"Operators other than the proposer."`
	Windows         []Window `json:"windows,omitempty" doc:"If there are any, a step starts only inside one."`
	Freezes         []Freeze `json:"freezes,omitempty" doc:"No step starts inside one."`
}

// Window is a span of time that comes round each week.
type Window struct {
	Days     []string `json:"days,omitempty" doc:"Mon to Sun: the days on which it opens. Empty is every day."`
	Start    string   `json:"start" example:"02:00"`
	Duration string   `json:"duration" example:"4h"`
	TimeZone string   `json:"timeZone" example:"Europe/Oslo"`
}

// Freeze is a span of time that happens once.
type Freeze struct {
	From  string `json:"from" format:"date-time"`
	Until string `json:"until" format:"date-time"`
}

// Opening is a span in which a rollout rule lets steps start. One that has no end has no Until.
type Opening struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
}
