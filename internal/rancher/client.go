// Package rancher is the only package that talks to Rancher. It uses /v3 for the version, drivers,
// workspaces and cloud credentials, and the local cluster's Kubernetes route for everything else.
// Every call that fails gives an *Error, whose message is safe to show.
package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

const (
	defaultTimeout  = 15 * time.Second
	kubernetesRoute = "/k8s/clusters/local"
	fieldManager    = "paddock"
)

// Config says where Rancher is and how to sign in to it.
type Config struct {
	// URL is Rancher's address. It may end in / or /v3.
	URL string
	// Set one of Token and TokenFile. The file is read again when it may have been rotated.
	Token, TokenFile string
	// CA holds PEM certificates to trust in place of the system's.
	CA []byte
	// Timeout bounds each request but watches. The default is 15 seconds.
	Timeout   time.Duration
	UserAgent string
	// Observe, if set, hears of each request that is sent. The status is 0 where no reply came.
	Observe func(method string, status int, took time.Duration)
}

// Client is a connection to one Rancher. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	transport *transport
	kube      *rest.RESTClient
	timeout   time.Duration
}

var _ machineconfig.Upstream = (*Client)(nil)

// New checks the settings and makes a Client, without calling Rancher.
func New(config Config) (*Client, error) {
	base, err := parseURL(config.URL)
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(base, config)
	if err != nil {
		return nil, err
	}
	kube, err := rest.UnversionedRESTClientForConfigAndClient(&rest.Config{
		// Replies are taken as bytes. The dynamic client would parse each several times, managedFields and all.
		ContentConfig:             rest.ContentConfig{NegotiatedSerializer: runtime.NewSimpleNegotiatedSerializer(runtime.SerializerInfo{})},
		Host:                      base.String() + kubernetesRoute,
		QPS:                       -1, // callers bound their own concurrency
		WarningHandlerWithContext: rest.NoWarnings{},
	}, &http.Client{Transport: transport})
	if err != nil {
		return nil, fmt.Errorf("the Rancher URL cannot be used: %w", err)
	}
	return &Client{base: base, transport: transport, kube: kube, timeout: cmp.Or(config.Timeout, defaultTimeout)}, nil
}

// parseURL never quotes its input, which may hold a password.
func parseURL(raw string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil, base.Scheme != "https" && base.Scheme != "http", base.Hostname() == "":
		return nil, errors.New("the Rancher URL must be an address such as https://rancher.example.com")
	case base.User != nil:
		return nil, errors.New("the Rancher URL must not hold a user or password: give the token as its own setting")
	case base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the Rancher URL must not have a ? or # part: give only the server's address")
	}
	path := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/v3"), "/")
	for _, route := range []string{"/dashboard", "/k8s/clusters", "/v1", "/v3"} {
		if strings.Contains(path+"/", route+"/") {
			return nil, fmt.Errorf("the Rancher URL must be the server's own address: remove %s and what follows it", route)
		}
	}
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: path}, nil
}

// request starts a request to the Kubernetes route.
func (c *Client) request(about call) *rest.Request {
	request := c.kube.Verb(methods[about.verb]).AbsPath(about.path())
	if about.verb == verbCreate || about.verb == verbPatch {
		request.Param("fieldManager", fieldManager)
	}
	return request
}

// send gives the reply to a request on the Kubernetes route. complete, unless nil, adds to the request.
func (c *Client) send(ctx context.Context, about call, complete func(*rest.Request)) (body []byte, err error) {
	err = c.do(ctx, about, func(ctx context.Context) (err error) {
		request := c.request(about)
		if complete != nil {
			complete(request)
		}
		body, err = request.DoRaw(ctx)
		return err
	})
	return body, err
}

// fetch is send for a reply that is a T. The decoder's error is dropped, as it may quote that reply.
func fetch[T any](ctx context.Context, c *Client, about call, complete func(*rest.Request)) (reply T, err error) {
	body, err := c.send(ctx, about, complete)
	if err == nil && fastjson.Unmarshal(body, &reply) != nil {
		err = notUnderstood()
	}
	return reply, err
}

// do runs one request under the time limit, and turns whatever goes wrong into an *Error.
func (c *Client) do(ctx context.Context, about call, send func(context.Context) error) error {
	if err := about.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(about.attach(ctx), c.timeout)
	defer cancel()
	if err := send(ctx); err != nil {
		return asError(ctx, err)
	}
	return nil
}
