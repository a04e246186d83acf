package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapHeadroom is the least that the heap may grow between two collections. By default it may only
// double, and with the few megabytes that an idle server holds, a burst of writes is a quarter collection.
const heapHeadroom = 40 << 20

// paceCollector sets the collector's target anew after each collection. GOGC turns that off, and
// GOMEMLIMIT still holds.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	// A value that holds a pointer has an allocation of its own, which the next collection frees.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func growthPercent(live uint64) int {
	const leastHeap = 4 << 20 // the runtime's own
	return int(max(100, 100*heapHeadroom/max(live, leastHeap)))
}
