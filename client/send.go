package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const (
	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// longestRetryAfter is the most that a call waits for. Past it, the caller gets the refusal at once.
	longestRetryAfter = time.Minute
	maxProblemBytes   = 64 << 20

	// keyHeader is in lower case, since net/http would otherwise repeat the write unseen when a kept connection breaks.
	keyHeader = "idempotency-key"
)

// fetch sends a request and reads its JSON reply.
func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	return fetchValid(ctx, c, r, func(T) bool { return true })
}

// fetchValid takes a reply that is not valid for one that is not Paddock's.
func fetchValid[T any](ctx context.Context, c *Client, r request, valid func(T) bool) (value T, err error) {
	err = c.send(ctx, r, func(body []byte) bool {
		var read T
		ok := bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) && json.Unmarshal(body, &read) == nil && valid(read)
		if ok {
			value = read
		}
		return ok
	})
	return value, err
}

// send tries a request until it succeeds or may not be repeated. accept reads the body of a success.
func (c *Client) send(ctx context.Context, r request, accept func(body []byte) bool) error {
	if r.err != nil {
		return r.err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for failures, lost := uint(1), false; ; failures++ {
		err := c.try(ctx, r, accept)
		if err == nil || lost && r.repeat == removal && HasCode(err, wire.CodeNotFound) {
			return nil
		}
		lost = r.repeat != harmless && (mayHaveActed(err) || lost && !isVerdict(err))
		_, retryAfter := statusOf(err)
		if Temporary(err) && failures <= c.retries && retryAfter <= longestRetryAfter && (!lost || r.repeat != once) && ctx.Err() == nil {
			if c.pause(ctx, Retry{Err: err, Failures: failures}) {
				continue
			}
			err = errors.Join(ctx.Err(), err)
		}
		if lost {
			return &UnknownOutcomeError{IdempotencyKey: r.headers[keyHeader], Err: err}
		}
		return err
	}
}

func (c *Client) try(ctx context.Context, r request, accept func(body []byte) bool) error {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	reply, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return c.noAnswer(err)
	}
	if isWebPage(reply.Header.Get("Content-Type")) || !accept(body) {
		return c.foreign(reply)
	}
	return nil
}

// open makes one try. The caller closes the body of a reply, which is always a success.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	address := c.base + apiPrefix + r.path
	if query := r.query.Encode(); query != "" {
		address += "?" + query
	}
	call, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	for name, value := range r.headers {
		call.Header[name] = []string{value}
	}
	call.Header.Set("Authorization", "Bearer "+c.token)
	call.Header.Set("User-Agent", c.userAgent)
	reply, err := c.http.Do(call)
	if err != nil {
		return nil, c.noAnswer(err)
	}
	if reply.StatusCode >= http.StatusOK && reply.StatusCode < http.StatusMultipleChoices {
		return reply, nil
	}
	defer reply.Body.Close()
	var problem wire.Problem
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxProblemBytes))
	if err != nil || json.Unmarshal(body, &problem) != nil || problem.Code == "" {
		return nil, c.foreign(reply)
	}
	return nil, &Error{
		Status: reply.StatusCode, Code: problem.Code, Detail: problem.Detail, Faults: problem.Errors, Plan: problem.Plan,
		RequestID: problem.RequestID, RetryAfter: retryAfterOf(reply),
	}
}

// noAnswer leaves out the request's URL, whose query may hold what the caller searched for.
func (c *Client) noAnswer(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return &ConnectionError{Server: c.base, Err: err}
}

func (c *Client) foreign(reply *http.Response) error {
	foreign := &ReplyError{Server: c.base, Status: reply.StatusCode, ContentType: reply.Header.Get("Content-Type"), RetryAfter: retryAfterOf(reply)}
	if to, err := url.Parse(reply.Header.Get("Location")); err == nil && reply.StatusCode >= http.StatusMultipleChoices {
		foreign.Location = (&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String()
	}
	return foreign
}

func retryAfterOf(reply *http.Response) time.Duration {
	header := reply.Header.Get("Retry-After")
	if at, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(at))
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // what is no number is 0, and one too large is the largest
	return time.Duration(seconds) * time.Second
}

// pause backs off, with jitter so that many clients do not come back at once. It reports false if ctx ends first.
func (c *Client) pause(ctx context.Context, retry Retry) bool {
	backoff := min(firstPause<<min(retry.Failures-1, 10), longestPause)
	_, retryAfter := statusOf(retry.Err)
	retry.Pause = max(backoff-rand.N(backoff/4), min(retryAfter, longestRetryAfter))
	c.onRetry(retry)
	return sleep(ctx, retry.Pause)
}

func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
