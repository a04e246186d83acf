package rancher

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	jsonType = "application/json"

	// idleConnections leaves room for every worker where Rancher's ingress speaks only HTTP/1.
	idleConnections = 64
	// maxErrorBody fits a refusal that quotes the largest object, escaped.
	maxErrorBody = 8 << 20

	minPause = time.Second
	maxPause = 30 * time.Second
)

// transport signs requests, and turns every failure into an *Error before a library sees it.
// Left to itself, client-go would repeat writes and make up a Status for a plain 404.
type transport struct {
	base      *url.URL
	next      http.RoundTripper
	tokens    *tokenSource
	userAgent string
	observe   func(method string, status int, took time.Duration)

	mu          sync.Mutex
	pausedUntil time.Time
}

func newTransport(base *url.URL, config Config) (*transport, error) {
	tokens, err := newTokenSource(config.Token, config.TokenFile)
	if err != nil {
		return nil, err
	}
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if len(config.CA) > 0 {
		trust.RootCAs = x509.NewCertPool()
		if !trust.RootCAs.AppendCertsFromPEM(decodeText(config.CA)) {
			return nil, errors.New("the Rancher CA holds no certificate: it must be PEM text with a line -----BEGIN CERTIFICATE-----")
		}
	}
	return &transport{
		base:      base,
		tokens:    tokens,
		userAgent: cmp.Or(config.UserAgent, "paddock"),
		observe:   config.Observe,
		next: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig:     trust,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     time.Minute,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 15 * time.Second},
		},
	}, nil
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.admit(req); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	resp, token, err := t.sendSigned(req)
	if err != nil {
		return nil, classifyNetwork(req.Context(), err)
	}
	// Only reads follow redirects: net/http would turn a redirected write into a GET, and
	// that would pass for success. The next hop comes through admit again.
	if isRedirect(resp.StatusCode) && req.Method == http.MethodGet && resp.Header.Get("Location") != "" {
		return resp, nil
	}
	if resp.StatusCode/100 == 2 && hasType(resp, jsonType) {
		return resp, nil
	}

	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status code says enough without it
	// Kubernetes also answers 429 while one kind's cache warms up, which is no cause to stop other calls.
	if resp.StatusCode == http.StatusTooManyRequests && !bytes.Contains(body, []byte("storage is (re)initializing")) {
		return nil, t.pause(resp.Header.Get("Retry-After"))
	}
	about := callOf(req.Context())
	about.secrets = append([]string{token}, about.secrets...)
	return nil, classifyReply(about, resp, body)
}

// admit keeps the token on Rancher's host, and keeps to a pause that Rancher asked for.
func (t *transport) admit(req *http.Request) *Error {
	if origin(req.URL) != origin(t.base) {
		return redirected()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := time.Until(t.pausedUntil); left > 0 {
		return throttled(left)
	}
	return nil
}

func origin(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return address.Scheme + "://" + net.JoinHostPort(strings.ToLower(address.Hostname()), port)
}

// sendSigned tries once more after a 401 if the token has been rotated. That is safe for
// writes too, since a request that is not authenticated is not carried out.
func (t *transport) sendSigned(req *http.Request) (resp *http.Response, token string, err error) {
	token = t.tokens.get(tokenFileTTL)
	resp, err = t.send(req, req.Body, token)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, token, err
	}
	rotated := t.tokens.get(0)
	if rotated == token || req.Body != nil && req.GetBody == nil {
		return resp, token, nil
	}
	_ = resp.Body.Close()
	var body io.ReadCloser
	if req.Body != nil {
		if body, err = req.GetBody(); err != nil {
			return nil, token, err
		}
	}
	resp, err = t.send(req, body, rotated)
	return resp, rotated, err
}

func (t *transport) send(req *http.Request, body io.ReadCloser, token string) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Body = body
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Accept", jsonType)
	req.Header.Set("User-Agent", t.userAgent)

	start := time.Now()
	resp, err := t.next.RoundTrip(req)
	if t.observe != nil {
		status := 0
		if err == nil {
			status = resp.StatusCode
		}
		t.observe(req.Method, status, time.Since(start))
	}
	return resp, err
}

func (t *transport) pause(retryAfter string) *Error {
	wait := pauseFor(retryAfter, time.Now())
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(wait); until.After(t.pausedUntil) {
		t.pausedUntil = until
	}
	return throttled(wait)
}

// pauseFor reads a Retry-After header, which holds seconds or a date.
func pauseFor(retryAfter string, now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, minPause), maxPause)
}

func isRedirect(status int) bool { return status/100 == 3 }

func hasType(resp *http.Response, mediaType string) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), mediaType)
}
