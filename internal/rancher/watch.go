package rancher

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fastjson"
)

const (
	// Each watch is asked to end after one to two times watchSpan. One that outlives its term is dead.
	watchSpan = time.Minute
	// A watch that stays open for steadyAfter is taken to have been healthy.
	steadyAfter = 5 * time.Second

	minBackoff = 200 * time.Millisecond
	maxBackoff = 5 * time.Second
	// A patient watch that is not allowed, or whose kind is not served, backs off to this.
	maxPatience = time.Minute
)

// Events are the callbacks of a watch. They run one at a time, and any may be nil.
type Events[T any] struct {
	// Listed gives all the objects: at the start, after each Failed, and when the watch has expired.
	Listed func([]T)
	// Changed gives an object that was added or modified.
	Changed func(T)
	// Deleted gives the final state of an object whose deletion the watch saw. It is not
	// called for an object that is merely missing from a later list.
	Deleted func(T)
	// Failed means that events may be missed until the next Listed.
	Failed func(error)
}

func notify[T any](callback func(T), value T) {
	if callback != nil {
		callback(value)
	}
}

// follow lists and then watches, over and over, until ctx ends.
func (c collection[T]) follow(ctx context.Context, on Events[T]) {
	var retry backoff
	for {
		served, items, version, err := c.discover(ctx)
		if err == nil {
			notify(on.Listed, items)
			if err = served.resume(ctx, version, on, &retry); isExpired(err) {
				err = nil // routine: the next list catches up
			}
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			notify(on.Failed, err)
		}
		retry.patient = c.patient && Lasting(err)
		retry.wait(ctx, err)
	}
}

// resume opens one watch after another, each where the last left off, until one fails.
func (c collection[T]) resume(ctx context.Context, version string, on Events[T], retry *backoff) error {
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
func (c collection[T]) watch(ctx context.Context, version string, on Events[T]) (string, error) {
	about := c.about
	about.verb = verbWatch
	term := watchSpan + rand.N(watchSpan)
	ctx, cancel := context.WithTimeout(about.attach(ctx), term+c.client.timeout)
	defer cancel()

	stream, err := c.client.request(about).Param("watch", "true").Param("resourceVersion", version).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(int(term.Seconds()))).Stream(ctx)
	if err != nil {
		return version, asError(ctx, err)
	}
	defer stream.Close()
	for next := fastjson.Stream(stream); ; {
		var event watchEvent
		err := next(&event)
		switch {
		case ctx.Err() != nil:
			return version, interrupted(ctx.Err())
		case fastjson.IsMalformed(err):
			return version, notUnderstood()
		case err != nil:
			return version, nil // however the stream ended, the next watch tells whether anything is wrong
		}
		if err := c.deliver(about, event, on); err != nil {
			return version, err
		}
		version = event.Object.Metadata.ResourceVersion
	}
}

type watchEvent struct {
	Type   watch.EventType `json:"type"`
	Object item            `json:"object"`
}

// deliver hands one event to its callback.
func (c collection[T]) deliver(about call, event watchEvent, on Events[T]) error {
	callback := on.Changed
	switch {
	case event.Object.Kind == "Status":
		return classifyStatus(about, event.Object.status())
	case event.Object.Metadata.ResourceVersion == "":
		return notUnderstood()
	case event.Type == watch.Bookmark:
		return nil
	case event.Type == watch.Deleted:
		callback = on.Deleted
	case event.Type != watch.Added && event.Type != watch.Modified:
		return notUnderstood()
	}
	decoded, err := c.decode(about, &event.Object)
	if err == nil {
		notify(callback, decoded)
	}
	return err
}

// backoff gives growing, jittered pauses between minBackoff and maxBackoff.
type backoff struct {
	floor   time.Duration
	patient bool
}

func (b *backoff) reset() { *b = backoff{} }

func (b *backoff) next() time.Duration {
	limit := maxBackoff
	if b.patient {
		limit = maxPatience
	}
	b.floor = min(max(2*b.floor, minBackoff), limit/2)
	return b.floor + rand.N(b.floor)
}

// wait pauses, for longer if the error asks for that.
func (b *backoff) wait(ctx context.Context, err error) {
	pause := b.next()
	if known, ok := errors.AsType[*Error](err); ok {
		pause = max(pause, known.RetryAfter)
	}
	core.Sleep(ctx, pause)
}
