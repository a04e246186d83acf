package provision

import "time"

// stage is how far a machine's VM has come.
type stage int

const (
	creating    stage = iota // its create Job runs
	refused                  // that Job has failed, and Rancher is about to delete the machine
	joining                  // it exists, and has no node
	running                  // it has a node
	removing                 // its delete Job runs
	undeletable              // that Job has failed
	gone
)

// Health is the status of a machine's NodeHealthy condition.
type Health string

// The states of a node.
const (
	Well Health = "True"
	Sick Health = "False"
	Dead Health = "Unknown"
)

type machine struct {
	name, driverName string
	credential       string
	stage            stage
	since            time.Time // when it reached its stage
	// doomed is set once the Machine has been deleted. Its VM goes later.
	doomed bool
	// fate is what the cloud made of its creation, and stuck is why it cannot be deleted.
	fate  Rule
	stuck string
	// health is empty until it has joined.
	health      Health
	healthSince time.Time
}

func (m machine) joined() bool    { return m.health != "" }
func (m machine) available() bool { return m.health == Well && !m.doomed }

func (m machine) at(stage stage, now time.Time) machine {
	m.stage, m.since = stage, now
	return m
}

// due is when time alone moves a machine on, or zero if it never does.
func (m machine) due(times Times) time.Time {
	switch {
	case m.stage == creating || m.stage == removing:
		return m.since.Add(times.Boot)
	case m.stage == running && m.fate.Outcome == Sicken:
		return m.since.Add(times.Sicken)
	}
	return time.Time{}
}

// advance makes one move at most, so that a watch sees every stage.
func (m machine) advance(values Object, w World) machine {
	due := m.due(w.Times)
	ripe := !due.IsZero() && !w.Now.Before(due)
	switch {
	case m.stage == creating && ripe:
		if m.fate = w.verdict(values, Refuse, Hang, Sicken); m.fate.Outcome == Refuse {
			return m.at(refused, w.Now)
		}
		return m.at(joining, w.Now)
	case m.stage == refused, m.doomed && (m.stage == joining || m.stage == running):
		m.doomed = true
		return m.at(removing, w.Now)
	case m.stage == joining && m.fate.Outcome != Hang:
		m.health, m.healthSince = Well, w.Now
		return m.at(running, w.Now)
	case m.stage == running && ripe:
		m.health, m.healthSince, m.fate = Sick, w.Now, Rule{}
	case m.stage == removing && ripe:
		// A machine whose creation failed goes whatever becomes of its VM.
		if m.stuck = w.verdict(values, FailDeletion).Message; m.stuck != "" && m.fate.Outcome != Refuse {
			return m.at(undeletable, w.Now)
		}
		return m.at(gone, w.Now)
	case m.stage == undeletable && w.verdict(values, FailDeletion).Outcome == "":
		return m.at(removing, w.Now)
	}
	return m
}

// urgency orders the machines of a set that shrinks. A dead node earns no priority.
func (m machine) urgency() int {
	switch {
	case m.doomed:
		return 2
	case !m.joined() || m.health == Sick:
		return 1
	}
	return 0
}
