package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	streamType = "text/event-stream"
	// keepAlive is shorter than proxies let a connection stay silent.
	keepAlive = 10 * time.Second
	// gatherFor lets events gather between two writes, each of which counts against the rate limit.
	gatherFor          = 50 * time.Millisecond
	streamWriteTimeout = 10 * time.Second
)

type streamInput struct {
	EventParams
	LastEventID string `header:"Last-Event-ID" doc:"Go on after this sequence number. Without it the stream starts from now; 0 gives every event."`
}

func (s *server) streamRoutes() {
	route(s, huma.Operation{
		Method: http.MethodGet, Path: "/events/stream", OperationID: "streamEvents", Tags: []string{"Events"},
		Summary: "Follow the audit log as server-sent events",
		Responses: map[string]*huma.Response{"200": {
			Description: "Each event has its sequence as id, its type as event, and the Event as data.",
			Content:     map[string]*huma.MediaType{streamType: {Schema: &huma.Schema{Type: huma.TypeString}}},
		}},
	}, s.openStream)
}

// stream reads the audit log at its reader's pace. It buffers nothing, so a slow reader slows only itself.
type stream struct {
	*exchange
	server *server
	filter wire.EventFilter
	// after is the sequence number up to which the reader has all that it may see.
	after int64
	// pause comes before the next read.
	pause time.Duration
}

func (s *server) openStream(ctx context.Context, x *exchange, in *streamInput) (*huma.StreamResponse, error) {
	after, err := s.Audit.LastSequence(ctx, x.caller)
	if err != nil {
		return nil, err
	}
	// The bare id lets a reader that is cut off before its first event resume from here.
	opening := fmt.Appendf(nil, ": connected\nid: %d\n\n", after)
	if in.LastEventID != "" {
		last, err := strconv.ParseInt(in.LastEventID, 10, 64)
		if err != nil || last < 0 {
			return nil, core.Errorf(wire.CodeUnreadable, "Last-Event-ID must be the id of an event in this stream, which is a whole number.")
		}
		// After a restore from backup, a reader may be ahead of the log.
		after, opening = min(after, last), []byte(": connected\n\n")
	}
	// This refuses a bad filter while a status can still be sent.
	if _, err := s.Audit.EventsAfter(ctx, x.caller, in.filter(), after, 0); err != nil {
		return nil, err
	}
	f := &stream{exchange: x, server: s, filter: in.filter(), after: after}
	return &huma.StreamResponse{Body: func(huma.Context) { f.serve(ctx, opening) }}, nil
}

// serve ends on any error. The reader then connects again, and is told what is wrong.
func (f *stream) serve(ctx context.Context, text []byte) {
	f.w.Header().Set("Content-Type", streamType)
	f.w.Header().Set("X-Accel-Buffering", "no")
	for f.write(text) == nil {
		select {
		case <-time.After(f.pause):
		case <-f.server.Drain.Begun():
			return
		case <-ctx.Done():
			return
		}
		var err error
		if text, err = f.next(ctx); err != nil {
			return
		}
	}
}

// next waits for events, and gives a comment if there are none.
func (f *stream) next(ctx context.Context) ([]byte, error) {
	comment := []byte(": keep-alive\n\n")
	audit := f.server.Audit
	head, err := audit.LastSequence(ctx, f.caller)
	if err != nil {
		return nil, err
	}
	events, err := audit.EventsAfter(ctx, f.caller, f.filter, f.after, keepAlive)
	if err != nil {
		return nil, err
	}
	if f.pause = gatherFor; len(events) == wire.DefaultLimit {
		f.pause = 0
	}
	if stands, err := f.reauthenticate(); !stands {
		return comment, err
	}
	if len(events) == 0 {
		// Moving on keeps a narrow filter from reading the same events again and again.
		f.after = max(f.after, head)
		return comment, nil
	}
	var text []byte
	for _, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			return nil, err
		}
		text, f.after = fmt.Appendf(text, "id: %d\nevent: %s\ndata: %s\n\n", event.Sequence, event.Type, data), event.Sequence
	}
	return text, nil
}

// reauthenticate reports whether the grants that events were just read with are known to stand.
func (f *stream) reauthenticate() (stands bool, _ error) {
	caller, err := f.server.Authenticate(f.r)
	if err == nil {
		stands, f.caller = slices.Equal(caller.Grants, f.caller.Grants), caller
	} else if refusal := core.AsError(err); refusal.Code == wire.CodeRateLimited {
		f.pause, err = max(refusal.RetryAfter, gatherFor), nil
	}
	return stands, err
}

// write gives up on a reader that has stopped reading: after a while, or at once in a shutdown.
func (f *stream) write(text []byte) error {
	controller := http.NewResponseController(f.w)
	_ = controller.SetWriteDeadline(time.Now().Add(streamWriteTimeout))
	written := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-written:
			_ = controller.SetWriteDeadline(time.Time{})
		case <-f.server.Drain.Begun():
			_ = controller.SetWriteDeadline(time.Now().Add(time.Second))
		}
	})
	defer watching.Wait()
	defer close(written)
	if _, err := f.w.Write(text); err != nil {
		return err
	}
	return controller.Flush()
}
