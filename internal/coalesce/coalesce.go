// Package coalesce lets callers that want the same fresh answer at the same time share one read.
package coalesce

import "sync"

// Reads never joins a caller to a read that has already begun, whose answer could be from before
// the caller asked. It joins it to the next. The zero value is ready to use.
type Reads[T any] struct {
	mu sync.Mutex
	// next has a key for each read in progress, and its value is the read to follow, if any waits.
	next map[string]*Read[T]
}

// Read has its Value and Err once Done is closed.
type Read[T any] struct {
	Done  chan struct{}
	Value T
	Err   error
}

// Join gives a read of the key that begins after this call. Every caller's function for a key must
// do the same, and must not end with one caller's context.
func (s *Reads[T]) Join(key string, read func() (T, error)) *Read[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, running := s.next[key]
	if next == nil {
		next = &Read[T]{Done: make(chan struct{})}
		if s.next == nil {
			s.next = map[string]*Read[T]{}
		}
		s.next[key] = next
	}
	if !running {
		go func() {
			for current := s.take(key); current != nil; current = s.take(key) {
				current.Value, current.Err = read()
				close(current.Done)
			}
		}()
	}
	return next
}

func (s *Reads[T]) take(key string) *Read[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.next[key]
	if s.next[key] = nil; next == nil {
		delete(s.next, key)
	}
	return next
}
