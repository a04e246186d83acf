// Package core holds what all services share: callers, errors, events, ids, the clock, and the
// transaction in which several services can commit together. It knows no kind of record but its own.
package core
