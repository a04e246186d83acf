// Package requests gives every HTTP request an id, a log line, and a safe end if its handler panics.
package requests

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/paddock/paddock/internal/core"
)

// Record is what is known of a request when it has been answered.
type Record struct {
	ID     string
	Method string
	// Route is the pattern that matched, which unlike the path holds nothing of the caller's.
	Route  string
	Status int
	Took   time.Duration

	actor string
	cause error
}

type contextKey struct{}

var plainID = regexp.MustCompile(`^[A-Za-z0-9._:-]{1,64}$`)

// Track is middleware for a chi router. It calls observe, which may be nil, for each answered request.
func Track(log *slog.Logger, observe func(Record)) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			record := &Record{ID: r.Header.Get("X-Request-Id"), Method: r.Method}
			if !plainID.MatchString(record.ID) {
				record.ID = core.NewID()
			}
			w.Header().Set("X-Request-Id", record.ID)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			reply, began := middleware.NewWrapResponseWriter(w, r.ProtoMajor), time.Now()
			defer func() {
				if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
					panic(cause)
				} else if cause != nil {
					record.cause = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
					http.Error(reply, core.AsError(record.cause).Detail, http.StatusInternalServerError)
				}
				record.Route, record.Status, record.Took = chi.RouteContext(r.Context()).RoutePattern(), reply.Status(), time.Since(began)
				record.log(r, log)
				if observe != nil {
					observe(*record)
				}
			}()
			next.ServeHTTP(reply, r.WithContext(context.WithValue(r.Context(), contextKey{}, record)))
		})
	}
}

// log leaves out the query, where a filter or a sign-in may carry a secret.
func (record *Record) log(r *http.Request, log *slog.Logger) {
	level := slog.LevelInfo
	switch {
	case record.cause != nil && !errors.Is(r.Context().Err(), context.Canceled):
		level = slog.LevelError
	case r.Method == http.MethodGet && record.Status < http.StatusBadRequest:
		level = slog.LevelDebug
	}
	if !log.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", r.Method), slog.String("path", fmt.Sprintf("%.400s", r.URL.EscapedPath())), slog.Int("status", record.Status),
		slog.Duration("took", record.Took.Round(time.Microsecond)), slog.String("requestId", record.ID),
	}
	if record.actor != "" {
		attrs = append(attrs, slog.String("actor", record.actor))
	}
	if record.cause != nil {
		attrs = append(attrs, slog.String("cause", record.cause.Error()))
	}
	log.LogAttrs(r.Context(), level, "request", attrs...)
}

func recordOf(ctx context.Context) *Record {
	if record, ok := ctx.Value(contextKey{}).(*Record); ok {
		return record
	}
	return &Record{}
}

// ID gives the request's id.
func ID(ctx context.Context) string { return recordOf(ctx).ID }

// Enter ties an authenticated caller to the request, for the audit log and the request's log line.
func Enter(ctx context.Context, caller core.Caller, entrance string) core.Caller {
	record := recordOf(ctx)
	record.actor = caller.Name
	caller.Entrance, caller.RequestID = entrance, record.ID
	return caller
}

// Refusal gives what the caller may know of an error, and keeps the rest for the request's log line.
func Refusal(ctx context.Context, err error) *core.Error {
	refusal := core.AsError(err)
	if refusal.Cause != nil {
		recordOf(ctx).cause = refusal.Cause
	}
	return refusal
}
