package core

import "time"

// Clock tells the time. The nil Clock is the system's; a test sets another to pass a deadline without waiting.
type Clock func() time.Time

// Now gives the time at the precision that both databases keep.
func (c Clock) Now() time.Time {
	if c == nil {
		c = time.Now
	}
	return c().UTC().Truncate(time.Millisecond)
}
