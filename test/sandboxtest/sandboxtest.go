// Package sandboxtest starts Rancher simulators that last as long as a test.
package sandboxtest

import (
	"sync"
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/testenv"
)

// Memory starts a simulator on the in-memory engine.
func Memory(t testing.TB) *sandbox.Rancher {
	t.Helper()
	return Start(t, sandbox.Options{})
}

var sharedKubeInUse sync.Mutex

// Real starts a simulator that has a real kube-apiserver to itself. Tests that run one after
// another reuse the binary's shared server, emptied in between; one that finds it in use starts
// its own, which takes seconds. The package needs testenv.Main.
func Real(t testing.TB) *sandbox.Rancher {
	t.Helper()
	if !sharedKubeInUse.TryLock() {
		return On(t, testenv.StartKube(t))
	}
	t.Cleanup(sharedKubeInUse.Unlock)
	rancher := On(t, testenv.SharedKube(t))
	t.Cleanup(func() {
		rancher.Close()
		if err := rancher.Reset(); err != nil {
			t.Errorf("emptying the shared kube-apiserver: %v", err)
		}
	})
	return rancher
}

// On starts a simulator before a kube-apiserver that the test has started.
func On(t testing.TB, kube *testenv.Kube) *sandbox.Rancher {
	t.Helper()
	return Start(t, sandbox.Options{Kube: &sandbox.Kube{URL: kube.URL, Transport: kube.Transport}})
}

// Start starts a simulator with any options.
func Start(t testing.TB, options sandbox.Options) *sandbox.Rancher {
	t.Helper()
	rancher, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rancher.Close)
	return rancher
}
