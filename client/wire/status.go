package wire

import "time"

// Status is how a config stands in Rancher.
type Status struct {
	State              State           `json:"state" enum:"Deleting,Suspended,Failed,Held,Pending,Drifted,Ready"`
	Reason             string          `json:"reason" doc:"Why, as a stable word: that of the Ready condition."`
	Message            string          `json:"message"`
	ObservedGeneration int64           `json:"observedGeneration" doc:"The last generation that was read back from Rancher."`
	Conditions         []Condition     `json:"conditions"`
	Effective          Values          `json:"effective" doc:"What Rancher holds, with its defaults and without empty strings and lists."`
	UsedBy             []PoolUse       `json:"usedBy"`
	Drift              []Drift         `json:"drift"`
	Machines           *MachinesStatus `json:"machines,omitempty" doc:"How the machines of its pools stand. A config that no pool uses has none."`
	OwnerCluster       string          `json:"ownerCluster,omitempty" doc:"The first cluster that used it. Rancher lets no other use it."`
}

// Drift is one field that was changed in Rancher.
type Drift struct {
	Config  string `json:"config,omitempty" doc:"The config's id, in a plan for several."`
	Field   string `json:"field"`
	Desired Value  `json:"desired"`
	Actual  Value  `json:"actual"`
}

// State sums up a config's conditions.
type State string

// The states. The first that applies wins.
const (
	StateDeleting  State = "Deleting"
	StateSuspended State = "Suspended"
	StateFailed    State = "Failed"
	StateHeld      State = "Held"
	StatePending   State = "Pending"
	StateDrifted   State = "Drifted"
	StateReady     State = "Ready"
)

// States lists every state, in order of precedence.
func States() []State {
	return []State{StateDeleting, StateSuspended, StateFailed, StateHeld, StatePending, StateDrifted, StateReady}
}

// Settled reports whether nothing more will happen until someone acts.
func (s State) Settled() bool { return s != StatePending && s != StateDeleting }

// Condition follows the Kubernetes conventions.
type Condition struct {
	Type               string    `json:"type" doc:"Ready, Synced, Drifted, InUse or MachinesHealthy."`
	Status             string    `json:"status" enum:"True,False,Unknown" doc:"Only MachinesHealthy can be Unknown."`
	Reason             string    `json:"reason"`
	Message            string    `json:"message"`
	LastTransitionTime time.Time `json:"lastTransitionTime"`
}

// Why a config has its state. Later releases may add more.
const (
	ReasonSynced           = "Synced"
	ReasonDrifted          = "Drifted"
	ReasonSuspended        = "Suspended"
	ReasonQueued           = "Queued" // it has yet to be tried
	ReasonConsentRequired  = "ConsentRequired"
	ReasonConsentLapsed    = "ConsentLapsed"
	ReasonValueDropped     = "ValueDropped" // Rancher did not keep a value
	ReasonRefused          = "Refused"      // Rancher will not take the object
	ReasonNameTaken        = "NameTaken"    // in Rancher the name is another object's
	ReasonInUse            = "InUse"        // a deletion waits for a pool to go
	ReasonGone             = "Gone"         // the object was deleted in Rancher
	ReasonTerminating      = "Terminating"  // Rancher is deleting the object
	ReasonNoRancher        = "NoRancher"
	ReasonUnreachable      = "RancherUnreachable"
	ReasonTokenRefused     = "TokenRefused"
	ReasonForbidden        = "Forbidden"
	ReasonThrottled        = "Throttled"
	ReasonNamespaceMissing = "NamespaceMissing"
	ReasonDriverInactive   = "DriverInactive"
	ReasonContended        = "Contended" // something else keeps changing the object
)

// MachinesIn counts the machines of some pools.
func MachinesIn(pools []PoolUse) (machines int) {
	for _, pool := range pools {
		machines += pool.Machines
	}
	return machines
}
