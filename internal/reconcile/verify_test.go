package reconcile

import (
	"testing"
	"time"

	mc "github.com/paddock/paddock/machineconfig"
)

func TestOnlyAConfigThatWasJustNamedIsMadeWithoutAListOfTheClusters(t *testing.T) {
	accepted := func(c *mc.Config, w *world) {
		c.NameDrawn, c.CreatedAt, w.poolsWatched = true, noon.Add(-time.Second), true
	}
	if !justNamed(inStep([]fact{neverMade, accepted})) {
		t.Error("a config that was accepted a second ago takes a list")
	}
	for why, differs := range map[string]fact{
		"someone chose its name":       func(c *mc.Config, _ *world) { c.NameDrawn = false },
		"it has been edited":           edited,
		"it has been tried before":     func(c *mc.Config, _ *world) { c.Observed.Serial = 1 },
		"it was made and deleted":      func(_ *mc.Config, w *world) { w.last = &mc.Object{} },
		"it is no longer new":          anHourOn,
		"a pool names it":              inUse,
		"the clusters are not watched": func(_ *mc.Config, w *world) { w.poolsWatched = false },
	} {
		if justNamed(inStep([]fact{neverMade, accepted, differs})) {
			t.Errorf("it takes no list although %s", why)
		}
	}
}
