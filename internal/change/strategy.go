package change

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/registry"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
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

// faults gathers what is wrong with a body, to report all of it at once.
type faults []wire.Fault

func (f *faults) add(pointer string, code wire.Code, format string, args ...any) {
	*f = append(*f, wire.Fault{Pointer: pointer, Code: code, Detail: fmt.Sprintf(format, args...)})
}

func (f faults) err() error { return registry.Refusal(f) }

func nameAt(pointer string) string { return path.Base(pointer) }

func (f *faults) duration(pointer, text string, fallback, least time.Duration) time.Duration {
	if text == "" && fallback > 0 {
		return fallback
	}
	length, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || length < least || length > longestWait {
		f.add(pointer, wire.CodeInvalidValue, "%s must be a time with its unit, such as 90s, 5m or 4h, from %s to %s.", nameAt(pointer), worded(least), worded(longestWait))
	}
	return length
}

func (f *faults) count(pointer string, n, fallback, most int) int {
	if n < 0 || n > most {
		f.add(pointer, wire.CodeOutOfRange, "%s must be from 1 to %d, or left out.", nameAt(pointer), most)
	}
	return cmp.Or(n, fallback)
}

// asRFC3339 also reads what date(1) and YAML libraries write: a space for the T, and an offset without its colon.
func asRFC3339(text string) string {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	if t, err := time.Parse("2006-01-02T15:04:05Z0700", text); err == nil {
		return t.Format(time.RFC3339Nano)
	}
	return text
}

func (f *faults) instant(pointer, text string) time.Time {
	t, err := time.Parse(time.RFC3339, asRFC3339(text))
	// An offset can take a time out of the years that JSON holds.
	if year := t.UTC().Year(); err != nil || year < 0 || year > 9999 {
		f.add(pointer, wire.CodeInvalidValue, "%s must be a date and time with its offset, such as 2027-01-09T02:00:00Z.", nameAt(pointer))
	}
	return t.UTC()
}

func (f *faults) selector(pointer, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		f.add(pointer, wire.CodeInvalidValue, "clusterSelector must read like env=prod, env!=test, tier in (a,b), key or !key, joined by commas.")
		return labels.Nothing()
	}
	return selector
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
