package wire

import "cmp"

// Identity names an object in Rancher.
type Identity struct {
	FleetNamespace string `json:"fleetNamespace,omitempty" doc:"The default is fleet-default."`
	Kind           string `json:"kind"`
	Name           string `json:"name"`
}

// ID gives the id that the object has as a config.
func (i Identity) ID() ID { return ID{cmp.Or(i.FleetNamespace, DefaultNamespace), i.Name} }

// Unmanaged is a machine config that Rancher has and Paddock does not manage.
type Unmanaged struct {
	Identity
	Driver   string            `json:"driver"`
	Labels   map[string]string `json:"labels"`
	UsedBy   []PoolUse         `json:"usedBy"`
	Warnings []Fault           `json:"warnings"`
}

// UnmanagedList is what Rancher has and Paddock does not manage, in order of namespace, driver and name.
type UnmanagedList struct {
	Items    []Unmanaged `json:"items"`
	Warnings []Fault     `json:"warnings" doc:"The places that Rancher did not let Paddock list."`
}
