package wire

// ApplyResult is the answer to an apply.
type ApplyResult struct {
	Items   []*MachineConfig `json:"items" doc:"Each with its own plan."`
	Skipped []Skipped        `json:"skipped" doc:"The documents of other kinds."`
	Plan    *Plan            `json:"plan" doc:"The sum of the items' plans."`
}

// Skipped is an object of another kind in a file, such as a Helm chart's Cluster.
type Skipped struct {
	Document   int    `json:"document"`
	Line       int    `json:"line"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// AdoptRequest names the objects to take over.
type AdoptRequest struct {
	Items []Identity `json:"items"`
}

// AdoptResult is the answer to an adoption.
type AdoptResult struct {
	Items []*MachineConfig `json:"items"`
}
