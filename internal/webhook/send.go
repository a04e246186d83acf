package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/version"
	"github.com/paddock/paddock/store"
)

// retryDelays follow the first failure, the second, and so on. They add up to more than two days.
var retryDelays = []time.Duration{
	2 * time.Second, 4 * time.Second, 10 * time.Second, 20 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 12 * time.Hour, 12 * time.Hour, 12 * time.Hour,
}

const maxRetryAfter = time.Hour

// retryDelay gives the pause after a number of attempts, or 0 to give up. jitter is from 0 to 1.
func retryDelay(attempts int, retryAfter time.Duration, jitter float64) time.Duration {
	if attempts > len(retryDelays) {
		return 0
	}
	delay := max(retryDelays[attempts-1], min(retryAfter, maxRetryAfter))
	return delay + time.Duration(jitter*float64(delay)/5)
}

// retryAfter reads the header of that name, which holds seconds or a date.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	return 0
}

// send is the outbox's store.Sender. It reads the subscription anew, so a mended URL or a new secret
// holds for what is already queued.
func (s *Service) send(ctx context.Context, message store.Message, progress *store.Progress) (time.Duration, error) {
	resources, err := s.options.Store.Resources(ctx)
	if err != nil {
		return 0, err
	}
	entry, err := find(s.Subscriptions, resources, message.Subscription)
	if err != nil {
		return 0, err
	}
	if entry == nil || queueOf(*entry) != message.Queue || entry.Value.Disabled {
		progress.LastError = "The subscription was disabled or deleted."
		return 0, nil
	}

	began := s.options.Store.Now()
	status, pause, err := s.post(ctx, &entry.Value, message)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return 0, ctx.Err()
	}
	*progress = store.Progress{Attempts: progress.Attempts + 1, LastAttemptAt: &began, LastStatus: status, LastError: describeFailure(status, err)}
	if progress.LastError == "" {
		return 0, nil
	}
	if status == http.StatusGone {
		return 0, s.disable(ctx, entry.Name, entry.Value.URL)
	}
	delay := retryDelay(progress.Attempts, pause, rand.Float64())
	if delay == 0 {
		s.options.Log.Warn("gave up on a delivery", "subscription", entry.Name, "event", message.EventID, "cause", progress.LastError)
	}
	return delay, nil
}

// post gives the answer's status and the pause that it asks for. Its error may quote the URL.
func (s *Service) post(ctx context.Context, to *Subscription, message store.Message) (int, time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, strings.NewReader(message.Body))
	if err != nil {
		return 0, 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Paddock/"+version.String())
	if err := sign(request.Header, to.Secrets, message.EventID, []byte(message.Body), time.Now()); err != nil {
		return 0, 0, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	// A short body is read only so that the connection can be used again.
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	return response.StatusCode, retryAfter(response.Header.Get("Retry-After"), time.Now()), nil
}

// describeFailure gives "" for a success. It uses words of its own, since an error may quote the
// URL or whatever the other end sent.
func describeFailure(status int, err error) string {
	if forbidden, ok := errors.AsType[forbiddenAddressError](err); ok {
		return forbidden.Error()
	}
	network, _ := errors.AsType[net.Error](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "The host name could not be resolved."
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "The endpoint's certificate is not trusted, has expired or is for another name."
	case errors.Is(err, http.ErrSchemeMismatch):
		return "The endpoint speaks HTTP, but the url says https."
	case network != nil && network.Timeout():
		return fmt.Sprintf("There was no answer within %s.", store.AttemptTimeout)
	case operation != nil && operation.Op == "dial":
		return "The connection was refused, or the host cannot be reached."
	case err != nil:
		return "The connection ended without a valid answer."
	case status/100 == 2:
		return ""
	case status/100 == 3:
		return fmt.Sprintf("The endpoint answered %d. Redirects are not followed: set the url to where it leads.", status)
	default:
		return fmt.Sprintf("The endpoint answered %d.", status)
	}
}

// disable leaves alone a subscription that has been given another URL meanwhile.
func (s *Service) disable(ctx context.Context, name, gone string) error {
	return s.Subscriptions.Update(ctx, wire.Actor{Name: "paddock", Entrance: entrance}, name, func(subscription *Subscription) error {
		if subscription.URL == gone {
			subscription.Disabled, subscription.DisabledReason = true, "The endpoint answered 410 Gone."
		}
		return nil
	})
}
