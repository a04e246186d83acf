package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/registry"
)

const (
	maxWaves      = 20
	maxConcurrent = 1000
	longestWait   = 7 * 24 * time.Hour

	// The names of the waves that follow the strategy's own.
	waveAll, waveRest, waveUnused = "all", "rest", "unused"
)

// Strategy is a wire.Strategy that has been checked, with its defaults filled in. Its JSON form is stored.
type Strategy struct {
	Waves             []wire.Wave   `json:"waves,omitempty"`
	MaxConcurrent     int           `json:"maxConcurrent"`
	Soak              time.Duration `json:"soak"`
	Deadline          time.Duration `json:"deadline"`
	MaxFailedMachines int           `json:"maxFailedMachines"`
	OnFailure         string        `json:"onFailure"`
	HoldCanary        bool          `json:"holdCanary"`
}

// worded drops the zeros that a Duration ends with.
func worded(length time.Duration) string {
	text := length.String()
	for _, zeros := range []struct{ long, short string }{{"m0s", "m"}, {"h0m", "h"}} {
		if start, found := strings.CutSuffix(text, zeros.long); found {
			text = start + zeros.short
		}
	}
	return text
}

func readStrategy(sent wire.Strategy, found *faults) Strategy {
	const at = "/strategy"
	strategy := Strategy{
		Waves:             sent.Waves,
		MaxConcurrent:     found.count(at+"/maxConcurrent", sent.MaxConcurrent, 5, maxConcurrent),
		Soak:              found.duration(at+"/soak", sent.Soak, 5*time.Minute, 0),
		Deadline:          found.duration(at+"/deadline", sent.Deadline, 30*time.Minute, time.Second),
		MaxFailedMachines: found.count(at+"/maxFailedMachines", sent.MaxFailedMachines, 2, 100),
		OnFailure:         cmp.Or(sent.OnFailure, wire.OnFailureUndo),
		HoldCanary:        sent.HoldCanary == nil || *sent.HoldCanary,
	}
	if strategy.OnFailure != wire.OnFailureUndo && strategy.OnFailure != wire.OnFailureHalt {
		found.add(at+"/onFailure", wire.CodeInvalidValue, "onFailure must be undo or halt.")
	}
	if len(sent.Waves) > maxWaves {
		found.add(at+"/waves", wire.CodeTooLarge, "waves may list up to %d. Join some of them.", maxWaves)
		return strategy
	}
	for i, wave := range sent.Waves {
		at := fmt.Sprint(at, "/waves/", i)
		switch {
		case registry.CheckName(wave.Name) != nil:
			found.add(at+"/name", wire.CodeInvalidValue, "name must be 1 to 63 letters, digits, dashes, dots or underscores, such as staging.")
		case slices.ContainsFunc(sent.Waves[:i], func(earlier wire.Wave) bool { return earlier.Name == wave.Name }):
			found.add(at+"/name", wire.CodeDuplicate, "Two waves are named %s. Give each its own name.", wave.Name)
		case wave.Name == waveUnused, wave.Name == waveRest && strings.TrimSpace(wave.ClusterSelector) != "":
			found.add(at+"/name", wire.CodeReserved, "%s is the name of a wave that Paddock adds. Choose another.", wave.Name)
		}
		if wave.Gate != "" && wave.Gate != wire.GateManual {
			found.add(at+"/gate", wire.CodeInvalidValue, "gate must be manual, or left out.")
		}
		found.selector(at+"/clusterSelector", wave.ClusterSelector)
		found.count(at+"/maxConcurrent", wave.MaxConcurrent, 0, maxConcurrent)
	}
	return strategy
}

func (s Strategy) view() wire.Strategy {
	return wire.Strategy{
		Waves: s.Waves, MaxConcurrent: s.MaxConcurrent, Soak: worded(s.Soak), Deadline: worded(s.Deadline),
		MaxFailedMachines: s.MaxFailedMachines, OnFailure: s.OnFailure, HoldCanary: &s.HoldCanary,
	}
}

// selectors gives those of the waves, which have been checked.
func (s Strategy) selectors() []labels.Selector {
	selectors := make([]labels.Selector, len(s.Waves))
	for i, wave := range s.Waves {
		selectors[i] = new(faults).selector("", wave.ClusterSelector)
	}
	return selectors
}

// waveOf gives the index of the first selector that matches, or else their number.
func waveOf(selectors []labels.Selector, clusterLabels map[string]string) int {
	if at := slices.IndexFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(clusterLabels)) }); at >= 0 {
		return at
	}
	return len(selectors)
}

// checkWaves refuses a wave that can have no cluster. A slip in the selector of staging would
// otherwise make production the canary.
func (s Strategy) checkWaves(clusters map[wire.ID]*fleet.Cluster) error {
	var found faults
	selectors := s.selectors()
	for i, wave := range s.Waves {
		takenBy, own := -1, false
		for _, cluster := range clusters {
			if selectors[i].Matches(labels.Set(cluster.Labels)) {
				first := waveOf(selectors, cluster.Labels)
				takenBy, own = max(takenBy, first), own || first == i
			}
		}
		at := fmt.Sprint("/strategy/waves/", i, "/clusterSelector")
		if takenBy < 0 {
			found.add(at, wire.CodeNoMatch, "Wave %s matches no cluster. Check its clusterSelector against the clusters' labels, or remove the wave.", wave.Name)
		} else if !own {
			found.add(at, wire.CodeDuplicate, "Every cluster of wave %s is in an earlier one, such as %s. Narrow that one, or change their order.", wave.Name, s.Waves[takenBy].Name)
		}
	}
	return found.err()
}
