package reconcile

import (
	"context"
	"sync"

	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// verifyingClient is the real remote. Workers that verify at the same time share one request.
type verifyingClient struct {
	*rancher.Client
	usage sharedReads[machineconfig.Usage]
	uids  sharedReads[string]
}

func (c *verifyingClient) Verify(ctx context.Context, namespace string, withUID bool) (machineconfig.Usage, string, error) {
	usage := c.usage.join(namespace, func() (machineconfig.Usage, error) { return c.Usage(ctx, namespace) })
	uid := ""
	if withUID {
		// A missing namespace is the better explanation, so its error comes first.
		read := c.uids.join(namespace, func() (string, error) { return c.NamespaceUID(ctx, namespace) })
		if <-read.done; read.err != nil {
			return nil, "", read.err
		}
		uid = read.value
	}
	<-usage.done
	return usage.value, uid, usage.err
}

// sharedReads never joins a caller to a read that has already begun, whose answer could be from
// before the caller asked. It joins it to the next.
type sharedReads[T any] struct {
	mu sync.Mutex
	// next has a key for each read in progress, and its value is the read to follow, if any waits.
	next map[string]*sharedRead[T]
}

type sharedRead[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (s *sharedReads[T]) join(key string, read func() (T, error)) *sharedRead[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, running := s.next[key]
	if next == nil {
		next = &sharedRead[T]{done: make(chan struct{})}
		if s.next == nil {
			s.next = map[string]*sharedRead[T]{}
		}
		s.next[key] = next
	}
	if !running {
		go func() {
			for current := s.take(key); current != nil; current = s.take(key) {
				current.value, current.err = read()
				close(current.done)
			}
		}()
	}
	return next
}

func (s *sharedReads[T]) take(key string) *sharedRead[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.next[key]
	if s.next[key] = nil; next == nil {
		delete(s.next, key)
	}
	return next
}
