package rancher

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// Each watch is asked to end after one to two times watchSpan. One that outlives its term is dead.
	watchSpan = time.Minute
	// A watch that stays open for steadyAfter is taken to have been healthy.
	steadyAfter = 5 * time.Second

	minBackoff = 200 * time.Millisecond
	maxBackoff = 5 * time.Second
)

// events is ObjectEvents for any kind of item.
type events[T any] struct {
	Listed  func([]T)
	Changed func(T)
	Deleted func(T)
	Failed  func(error)
}

func notify[T any](callback func(T), value T) {
	if callback != nil {
		callback(value)
	}
}

// follow lists and then watches, over and over, until ctx ends.
func (c collection[T]) follow(ctx context.Context, on events[T]) {
	var retry backoff
	for {
		items, version, err := c.list(ctx)
		if err == nil {
			notify(on.Listed, items)
			if err = c.resume(ctx, version, on, &retry); isExpired(err) {
				err = nil // routine: the next list catches up
			}
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			notify(on.Failed, err)
		}
		retry.wait(ctx, err)
	}
}

// resume opens one watch after another, each where the last left off, until one fails.
func (c collection[T]) resume(ctx context.Context, version string, on events[T], retry *backoff) error {
	for ctx.Err() == nil {
		start := time.Now()
		reached, err := c.watch(ctx, version, on)
		steady := time.Since(start) >= steadyAfter
		if steady || err == nil && reached != version {
			retry.reset()
		}
		if err != nil {
			return err
		}
		if !steady {
			retry.wait(ctx, nil)
		}
		version = reached
	}
	return nil
}

// watch delivers the events of one stream, and gives the last version that it saw.
func (c collection[T]) watch(ctx context.Context, version string, on events[T]) (string, error) {
	about := c.about
	about.verb = verbWatch
	term := watchSpan + rand.N(watchSpan)
	ctx, cancel := context.WithTimeout(about.attach(ctx), term+c.client.timeout)
	defer cancel()

	stream, err := c.client.route(about).Watch(ctx, metav1.ListOptions{
		ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(term.Seconds())),
	})
	if err != nil {
		return version, asError(ctx, err)
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if ctx.Err() != nil {
			break
		}
		if version, err = c.deliver(about, event, on); err != nil {
			return version, err
		}
	}
	if ctx.Err() != nil {
		return version, interrupted(ctx.Err())
	}
	return version, nil
}

// deliver hands one event to its callback, and gives its version.
func (c collection[T]) deliver(about call, event watch.Event, on events[T]) (string, error) {
	if status, ok := event.Object.(*metav1.Status); ok {
		return "", classifyStatus(about, *status)
	}
	raw, ok := event.Object.(*unstructured.Unstructured)
	if !ok || event.Type == watch.Error || raw.GetResourceVersion() == "" {
		return "", notUnderstood()
	}
	if event.Type == watch.Bookmark {
		return raw.GetResourceVersion(), nil
	}
	item, err := c.decode(about, raw)
	if err != nil {
		return "", err
	}
	if event.Type == watch.Deleted {
		notify(on.Deleted, item)
	} else {
		notify(on.Changed, item)
	}
	return raw.GetResourceVersion(), nil
}

// backoff gives growing, jittered pauses between minBackoff and maxBackoff.
type backoff struct{ floor time.Duration }

func (b *backoff) reset() { b.floor = 0 }

func (b *backoff) next() time.Duration {
	b.floor = min(max(2*b.floor, minBackoff), maxBackoff/2)
	return b.floor + rand.N(b.floor)
}

// wait pauses, for longer if the error asks for that.
func (b *backoff) wait(ctx context.Context, err error) {
	pause := b.next()
	if known, ok := errors.AsType[*Error](err); ok {
		pause = max(pause, known.RetryAfter)
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
