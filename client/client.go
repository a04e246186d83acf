package client

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const apiPrefix = "/api/v1"

// The errors of New.
var (
	ErrInvalidURL   = errors.New("the address must read like https://paddock.example.com, with no user or query")
	ErrInvalidToken = errors.New("the token must be one word of ASCII")
)

// Client calls one server with one token, which it sends nowhere else. It keeps its connections
// open between calls, and is safe for concurrent use.
type Client struct {
	base, token string
	http        *http.Client
	userAgent   string
	retries     uint
	timeout     time.Duration
	onRetry     func(Retry)
}

// Option changes a default of New.
type Option func(*Client)

// WithTransport sets how requests travel, as for a private CA. The default is like [http.DefaultTransport].
func WithTransport(transport http.RoundTripper) Option {
	return func(c *Client) { c.http.Transport = transport }
}

// WithRetries sets how often a call is tried again. The default is 5.
func WithRetries(retries uint) Option { return func(c *Client) { c.retries = retries } }

// WithTimeout sets how long one try may take, and how long an event stream may be silent before it
// is opened again. The default is 2 minutes, and 0 is no limit.
func WithTimeout(timeout time.Duration) Option { return func(c *Client) { c.timeout = timeout } }

// WithUserAgent names the program to the server.
func WithUserAgent(userAgent string) Option { return func(c *Client) { c.userAgent = userAgent } }

// WithRetryHook has a function called before each pause between tries.
func WithRetryHook(hook func(Retry)) Option { return func(c *Client) { c.onRetry = hook } }

// Retry is a try that failed, and is about to be repeated.
type Retry struct {
	Err error
	// Failures counts the tries in a row that have failed, from 1.
	Failures uint
	Pause    time.Duration
	// Stream is set for an event stream, which is tried again without end.
	Stream bool
}

// New makes a Client for the server at an address, with a Paddock token or an OIDC JWT. It sends nothing.
func New(address, token string, options ...Option) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" ||
		base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "" {
		return nil, ErrInvalidURL
	}
	if token = strings.TrimSpace(token); token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, ErrInvalidToken
	}
	c := &Client{
		base: strings.TrimSuffix(strings.TrimRight(base.String(), "/"), apiPrefix), token: token,
		userAgent: "paddock-go", retries: 5, timeout: 2 * time.Minute, onRetry: func(Retry) {},
		// A redirect would turn a write into a GET, or take the token elsewhere.
		http: &http.Client{Transport: defaultTransport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	for _, option := range options {
		option(c)
	}
	return c, nil
}

// defaultTransport keeps a connection for each of many concurrent callers, where net/http keeps two.
func defaultTransport() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return transport
}

// Close closes the connections that are not in use. A later call opens another.
func (c *Client) Close() { c.http.CloseIdleConnections() }
