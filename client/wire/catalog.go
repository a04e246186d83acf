package wire

// DriverSummary names a node driver in each of its spellings.
type DriverSummary struct {
	Name        string `json:"name"`
	Title       string `json:"title"`
	Block       string `json:"block" doc:"The key of its block in a request."`
	Kind        string `json:"kind"`
	RancherName string `json:"rancherName"`
	Active      bool   `json:"active" doc:"False if Rancher was last seen without this node driver active."`
}

// DriverList is every driver that Paddock knows.
type DriverList struct {
	Items []DriverSummary `json:"items"`
}

// RancherSummary is what Paddock last learned of Rancher.
type RancherSummary struct {
	Reachable       bool     `json:"reachable"`
	Message         string   `json:"message" doc:"Why it is not reachable."`
	Version         string   `json:"version"`
	FleetNamespaces []string `json:"fleetNamespaces" doc:"The workspaces that the caller may read."`
}
