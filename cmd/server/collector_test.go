package main

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/paddock/paddock/test/testenv"
)

func TestTheCollectorsTargetFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	percentAfterCollection := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}

	paceCollector()
	large := make([]byte, heapHeadroom)
	testenv.Eventually(t, "a large heap to be collected when it has doubled", func() bool { return percentAfterCollection() == 100 })
	runtime.KeepAlive(large)
	testenv.Eventually(t, "a small heap to be given more room", func() bool { return percentAfterCollection() > 100 })
}
