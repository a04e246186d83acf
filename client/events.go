package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const streamType = "text/event-stream"

func (r request) withEventFilter(filter wire.EventFilter) request {
	moment := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.UTC().Format(time.RFC3339Nano)
	}
	return r.with("fleetNamespace", filter.FleetNamespace).with("name", filter.Name).with("type", filter.Type).
		with("actor", filter.Actor).with("entrance", filter.Entrance).with("requestId", filter.RequestID).
		with("since", moment(filter.Since)).with("until", moment(filter.Until)).withFlag("consented", filter.Consented)
}

// Events lists the audit log, newest first.
func (c *Client) Events(filter wire.EventFilter) List[*wire.Event] {
	return List[*wire.Event]{c, get("events").withEventFilter(filter)}
}

// LastSequence gives the sequence number of the newest event that the caller may see, or 0. Take it
// before reading a list, and follow from it, to miss nothing in between.
func (c *Client) LastSequence(ctx context.Context) (int64, error) {
	newest, err := c.Events(wire.EventFilter{}).Take(ctx, "", 1)
	if err != nil || len(newest.Items) == 0 {
		return 0, err
	}
	return newest.Items[0].Sequence, nil
}

// Follow gives each event whose sequence number is above after, in order and once, as it happens.
// When the stream breaks it resumes where it was, for however long that takes. It ends with an
// error only if ctx ends or a failure is not [Temporary], as when the token is revoked.
func (c *Client) Follow(ctx context.Context, filter wire.EventFilter, after int64) iter.Seq2[*wire.Event, error] {
	r := get("events", "stream").withEventFilter(filter).withHeader("Accept", streamType)
	return func(yield func(*wire.Event, error) bool) {
		position := after
		for failures := uint(1); ; failures++ {
			opened, err := c.stream(ctx, r.withHeader("Last-Event-ID", strconv.FormatInt(position, 10)), func(event *wire.Event) bool {
				position = event.Sequence
				return yield(event, nil)
			})
			if opened {
				failures = 1
			}
			switch {
			case err == nil:
				return
			case ctx.Err() == nil && !Temporary(err):
				yield(nil, err)
				return
			case ctx.Err() != nil || !c.pause(ctx, Retry{Err: err, Failures: failures, Stream: true}):
				yield(nil, ctx.Err())
				return
			}
		}
	}
}

var (
	errSilent     = errors.New("the event stream has gone silent")
	errNotAnEvent = errors.New("the stream holds what is no event")
)

// stream reads one connection's events. It gives no error only if handle has had enough.
func (c *Client) stream(ctx context.Context, r request, handle func(*wire.Event) bool) (opened bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The server writes every few seconds, so silence means that the connection has died unnoticed.
	watch := func(wait func()) {
		if c.timeout > 0 {
			defer time.AfterFunc(c.timeout, func() { cancel(errSilent) }).Stop()
		}
		wait()
	}
	defer func() {
		if err != nil && errors.Is(context.Cause(ctx), errSilent) {
			err = c.noAnswer(errSilent)
		}
	}()
	var reply *http.Response
	if watch(func() { reply, err = c.open(ctx, r) }); err != nil { //nolint:bodyclose // it is closed below
		return false, err
	}
	defer reply.Body.Close()
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), streamType) {
		return false, c.foreign(reply)
	}
	err = readEvents(readerFunc(func(buffer []byte) (n int, err error) {
		watch(func() { n, err = reply.Body.Read(buffer) })
		return n, err
	}), handle)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, errNotAnEvent):
		return true, c.foreign(reply)
	default:
		return true, c.noAnswer(err)
	}
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }

// readEvents reads server-sent events until handle has had enough. One that was cut off is dropped.
func readEvents(stream io.Reader, handle func(*wire.Event) bool) error {
	var data []string
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		line = strings.TrimRight(line, "\r\n")
		if text, ok := strings.CutPrefix(line, "data:"); ok {
			data = append(data, text)
		}
		if line != "" || data == nil {
			continue
		}
		var event wire.Event
		if json.Unmarshal([]byte(strings.Join(data, "\n")), &event) != nil {
			return errNotAnEvent
		}
		if data = nil; event.Sequence > 0 && !handle(&event) {
			return nil
		}
	}
}
