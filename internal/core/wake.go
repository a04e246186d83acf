package core

import (
	"context"
	"sync"
	"time"
)

// PollInterval bounds the delay that a lost notice causes.
const PollInterval = time.Second

// Signal wakes the reader of a channel of capacity 1, without ever blocking.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Drain tells waits and streams that the server is shutting down.
type Drain struct {
	begun chan struct{}
	once  sync.Once
}

// NewDrain makes a Drain that has not begun.
func NewDrain() *Drain { return &Drain{begun: make(chan struct{})} }

// Begin ends every wait and stream at once.
func (d *Drain) Begin() { d.once.Do(func() { close(d.begun) }) }

// Begun is closed by Begin.
func (d *Drain) Begun() <-chan struct{} { return d.begun }

// Sleep reports whether ctx has outlasted it.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
