// Package testenv starts the real programs that tests and benchmarks run against: PostgreSQL,
// etcd, kube-apiserver and the project's own binaries. Everything listens on loopback, and
// nothing outlives the test binary.
package testenv

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

const (
	conditionDeadline = 60 * time.Second
	// Servers get longer: several packages may start theirs at once on a small machine.
	startDeadline = 3 * time.Minute
)

// Main runs a package's tests, then stops the servers that they shared. Call it from TestMain.
func Main(m *testing.M) {
	defer binaryScope.close()
	m.Run()
}

// Eventually polls until the condition holds, and fails the test if it does not within a minute.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(conditionDeadline, condition) {
		t.Fatalf("gave up after %s waiting for: %s", conditionDeadline, what)
	}
}

func poll(limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// scope is what a server or a folder lives as long as: one test, or the whole test binary.
type scope interface{ Cleanup(func()) }

var binaryScope cleanups

type cleanups struct {
	mu    sync.Mutex
	funcs []func()
}

func (c *cleanups) Cleanup(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.funcs = append(c.funcs, f)
}

func (c *cleanups) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := len(c.funcs) - 1; i >= 0; i-- {
		c.funcs[i]()
	}
	c.funcs = nil
}

// lazy makes a value once, and gives every test the same value or the same failure.
type lazy[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (l *lazy[T]) get(t testing.TB, create func() (T, error)) T {
	t.Helper()
	l.once.Do(func() { l.value, l.err = create() })
	if l.err != nil {
		t.Fatal(l.err)
	}
	return l.value
}

// tempDir differs from t.TempDir in that another user can be given the folder, and in that it
// also goes when the test binary is killed.
func tempDir(s scope, purpose string) (string, error) {
	dir, err := os.MkdirTemp("", "paddock-"+purpose+"-")
	if err != nil {
		return "", err
	}
	// The pause lets a server in the folder die first.
	cancel, err := afterDeath(`sleep 2; rm -rf -- "$1"`, dir)
	if err != nil {
		return "", fmt.Errorf("guarding %s: %w", dir, err)
	}
	s.Cleanup(func() {
		_ = os.RemoveAll(dir)
		cancel()
	})
	return dir, nil
}
