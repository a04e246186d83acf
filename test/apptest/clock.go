package apptest

import (
	"sync/atomic"
	"time"
)

// Clock is the system's time, which a test can move ahead. Give its Now to Settings.Clock.
type Clock struct{ ahead atomic.Int64 }

// Now gives the time.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Advance moves the clock ahead.
func (c *Clock) Advance(by time.Duration) { c.ahead.Add(int64(by)) }
