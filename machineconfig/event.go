package machineconfig

import (
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Event makes an event about the config as it stands.
func (c *Config) Event(kind wire.EventType, driver *drivers.Driver, by wire.Actor, now time.Time) *wire.Event {
	event := core.NewEvent(kind, by, c.ID.Name, now)
	event.FleetNamespace, event.Team, event.Shared = c.ID.Namespace, c.Spec.Team(), c.shared()
	event.Generation = c.Generation
	event.MachineConfigRef = &wire.ConfigRef{APIVersion: wire.APIVersion, Kind: driver.Kind, Name: c.ID.Name}
	if kind != wire.EventDeleted && kind != wire.EventReleased {
		standing := c.standing()
		event.State, event.Message = standing.State, standing.Message
	}
	return event
}

// Revision is a config's Spec at one generation. Its JSON form is the storage format.
type Revision struct {
	ConfigUID  string     `json:"configUid"`
	Generation int64      `json:"generation"`
	Time       time.Time  `json:"time"`
	By         wire.Actor `json:"by"`
	Cause      string     `json:"cause"`
	Spec       Spec       `json:"spec"`
}
