package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/version"
)

const (
	apiPrefix = "/api/v1"
	jsonType  = "application/json"
	yamlType  = "application/yaml"

	firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
)

// client is the only holder of the token, and sends it only to base.
type client struct {
	base, token string
	http        *http.Client
}

func (s *session) connect() (*client, error) {
	if s.client != nil {
		return s.client, nil
	}
	base, err := s.connection.baseURL()
	if err != nil {
		return nil, err
	}
	token, err := s.connection.token()
	if err != nil {
		return nil, err
	}
	transport, err := s.connection.transport()
	if err != nil {
		return nil, err
	}
	// A redirect would turn a write into a GET, or take the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.client = &client{base, token, &http.Client{Transport: transport, CheckRedirect: stay}}
	return s.client, nil
}

// request is a call to a path under /api/v1. Its methods give changed copies.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	// once marks a write that the server would do again if it were repeated.
	once bool
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(path string) request { return request{method: http.MethodPost, path: path} }

// with sets a query parameter, unless the value is empty.
func (r request) with(name, value string) request {
	if value != "" {
		query := url.Values{}
		maps.Copy(query, r.query)
		query.Set(name, value)
		r.query = query
	}
	return r
}

func (r request) withFlag(name string, on bool) request {
	if on {
		return r.with(name, "true")
	}
	return r
}

func (r request) withHeader(name, value string) request {
	header := http.Header{}
	maps.Copy(header, r.header)
	header.Set(name, value)
	r.header = header
	return r
}

func (r request) withBody(contentType string, body []byte) request {
	r.body = body
	return r.withHeader("Content-Type", contentType)
}

func (r request) withJSON(value any) request {
	body, _ := json.Marshal(value) // the callers' own types always encode
	return r.withBody(jsonType, body)
}

func (r request) ifGeneration(generation int64) request {
	return r.withHeader("If-Match", strconv.Quote(strconv.FormatInt(generation, 10)))
}

func (r request) writes() bool { return r.method != http.MethodGet && !r.query.Has("dryRun") }

// setback is a failure that may pass.
type setback struct {
	error
	// lost means that the server may have acted on the request.
	lost       bool
	retryAfter time.Duration
}

func (s *setback) Unwrap() error { return s.error }

func mayPass(err error) bool {
	_, ok := errors.AsType[*setback](err)
	return ok
}

// open makes one try. The caller closes the body of a reply, which is always a success.
func (c *client) open(ctx context.Context, r request) (*http.Response, error) {
	address := c.base + apiPrefix + r.path
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	call, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(call.Header, r.header)
	call.Header.Set("Authorization", "Bearer "+c.token)
	call.Header.Set("User-Agent", "paddock/"+version.String())
	if r.writes() {
		// On a connection that it has used before, net/http repeats a request unseen.
		c.http.CloseIdleConnections()
	}
	reply, err := c.http.Do(call)
	if err != nil {
		return nil, c.noAnswer(err)
	}
	if reply.StatusCode >= 200 && reply.StatusCode < 300 {
		return reply, nil
	}
	defer reply.Body.Close()
	return nil, c.refusal(reply)
}

func (c *client) noAnswer(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failf(exitTrouble, "%s is not trusted: %v. Set PADDOCK_CA_FILE to the certificate of its CA.", c.base, bareCause(err))
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failf(exitTrouble, "%s does not speak HTTPS. Check PADDOCK_URL.", c.base)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return failf(exitTrouble, "There is no host %s. Check PADDOCK_URL.", lookup.Name)
	}
	operation, ok := errors.AsType[*net.OpError](err)
	return &setback{error: failf(exitTrouble, "%s did not answer: %v.", c.base, bareCause(err)), lost: !ok || operation.Op != "dial"}
}

func (c *client) refusal(reply *http.Response) error {
	status := reply.StatusCode
	refusal := &problem{Status: status}
	var err error = refusal
	fromPaddock := json.NewDecoder(reply.Body).Decode(refusal) == nil && refusal.Code != ""
	switch location := reply.Header.Get("Location"); {
	case fromPaddock:
	case location != "":
		err = failf(exitTrouble, "%s redirects to %s. Set PADDOCK_URL to Paddock's own address.", c.base, shownURL(location))
	default:
		err = failf(exitTrouble, "%s answered %d %s, and not as Paddock does. Check PADDOCK_URL and any proxy in between.", c.base, status, http.StatusText(status))
	}
	if !slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status) {
		return err
	}
	seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16)
	return &setback{error: err, lost: !fromPaddock && status != http.StatusTooManyRequests, retryAfter: time.Duration(seconds) * time.Second}
}

// bareCause drops the URL or path that an error repeats.
func bareCause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// send gives the body of a successful reply. Every try of a write has the same Idempotency-Key.
func (s *session) send(r request) ([]byte, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	if r.writes() {
		r = r.withHeader("Idempotency-Key", rand.Text())
	}
	lost := false
	for try := uint(0); ; try++ {
		body, err := s.try(c, r)
		passing, ok := errors.AsType[*setback](err)
		if !ok {
			if refusal, ok := errors.AsType[*problem](err); ok {
				refusal.afterLostReply = lost
			}
			return body, err
		}
		lost = lost || passing.lost && r.writes()
		if try < s.connection.Retries && (!lost || !r.once) {
			s.log.status("Trying again: " + err.Error())
			slept := s.sleep(max(backoff(try), min(passing.retryAfter, longestPause)))
			if s.log.status(""); slept {
				continue
			}
		}
		if lost {
			return nil, failf(exitTrouble, "%v The change may have been stored: look before you repeat it.", err)
		}
		return nil, err
	}
}

func (s *session) try(c *client, r request) ([]byte, error) {
	ctx := s.ctx
	if limit := s.connection.RequestTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	reply, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if isWebPage(reply) {
		return nil, failf(exitTrouble, "%s answered with a web page. Check PADDOCK_URL and any proxy in between.", c.base)
	}
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, c.noAnswer(err)
	}
	return body, nil
}

func backoff(try uint) time.Duration { return min(firstPause<<min(try, 10), longestPause) }

// sleep reports false if the session ended first.
func (s *session) sleep(pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-s.ctx.Done():
		return false
	}
}

// fetch sends a request and reads its JSON reply.
func fetch[T any](s *session, r request) (value T, err error) {
	body, err := s.send(r)
	if err != nil {
		return value, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) || json.Unmarshal(body, &value) != nil {
		return value, failf(exitTrouble, "The reply of %s is not one that this client knows. Check PADDOCK_URL, and that the client is as new as the server.", s.client.base)
	}
	return value, nil
}

// fetchList follows a list's pages until it has limit items, or with 0 to the end.
func fetchList[T any](s *session, r request, limit uint) (wire.List[T], error) {
	all := wire.List[T]{Items: []T{}}
	for {
		size := wire.MaxLimit
		if limit > 0 {
			size = int(min(uint(size), limit-uint(len(all.Items))))
		}
		page, err := fetch[wire.List[T]](s, r.with("limit", strconv.Itoa(size)).with("cursor", all.NextCursor))
		all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor
		if err != nil || all.NextCursor == "" || limit > 0 && uint(len(all.Items)) >= limit {
			return all, err
		}
	}
}
