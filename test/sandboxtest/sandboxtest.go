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
	return RealWith(t, sandbox.Options{})
}

// RealWith is Real with further options, such as Machines.
func RealWith(t testing.TB, options sandbox.Options) *sandbox.Rancher {
	t.Helper()
	if !sharedKubeInUse.TryLock() {
		return OnWith(t, testenv.StartKube(t), options)
	}
	t.Cleanup(sharedKubeInUse.Unlock)
	rancher := OnWith(t, testenv.SharedKube(t), options)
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
	return OnWith(t, kube, sandbox.Options{})
}

// OnWith is On with further options.
func OnWith(t testing.TB, kube *testenv.Kube, options sandbox.Options) *sandbox.Rancher {
	t.Helper()
	options.Kube = &sandbox.Kube{URL: kube.URL, Transport: kube.Transport}
	return Start(t, options)
}

// AwaitPool waits until the truth about a pool meets a condition, and gives that truth.
func AwaitPool(t testing.TB, rancher *sandbox.Rancher, namespace, cluster, pool string, condition func(sandbox.Truth) bool) sandbox.Truth {
	t.Helper()
	var truth sandbox.Truth
	var err error
	met := false
	defer func() {
		if !met {
			t.Logf("the pool was last %+v (error: %v)", truth, err)
		}
	}()
	testenv.Eventually(t, "the pool "+cluster+"/"+pool, func() bool {
		truth, err = rancher.Truth(namespace, cluster, pool)
		met = err == nil && condition(truth)
		return met
	})
	return truth
}

// Settled is the condition for AwaitPool that a roll has finished.
func Settled(truth sandbox.Truth) bool { return truth.Settled }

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
