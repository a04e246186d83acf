// Package sandbox is a simulator of Rancher, for the demo and for tests. It is not Rancher: with
// Options.Machines it turns pools into machines, but those are only objects.
//
// It has two layers. The engine speaks the Kubernetes API, and is either in memory or a real
// kube-apiserver. The front stands before it as Rancher does, and is where faults are made.
// Controls, such as Create or PutCluster, go straight to the engine: they are not counted, and no
// fault touches them. They name a driver by the kind of its configs, such as "Amazonec2Config".
package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Version is the release of Rancher that the simulator claims to be at first.
const Version = "v2.15.0"

// Release is what differs between releases of Rancher.
type Release struct {
	Version string
	// StampsAll ignores the annotation that opts out of a creator, as the webhook did before 2.10.
	StampsAll bool
}

// Options choose what Start makes. The zero value is the in-memory engine over plain HTTP.
type Options struct {
	Kube *Kube
	// TLS serves HTTPS and HTTP/2 with a new self-signed certificate.
	TLS bool
	// Machines turns pools into machines, under this version of Cluster API. Without it, the kinds
	// of Cluster API and of driver machines do not exist.
	Machines ClusterAPI
	// RenderOnly stops at templates and deployments, and leaves their machines to real controllers of
	// Cluster API, which bring their own kinds. Truth and the cloud's rules then know of no machine.
	RenderOnly bool
}

// Kube is a real kube-apiserver to use as the engine. Transport must sign in as an administrator.
type Kube struct {
	URL       string
	Transport http.RoundTripper
}

// Rancher is a running simulator. Its methods are safe for concurrent use.
type Rancher struct {
	URL string
	// CA is the PEM certificate to trust. It is empty without Options.TLS.
	CA []byte

	engine  engine
	server  *http.Server
	alive   context.Context
	stop    context.CancelFunc
	watches watches
	// machines is nil without Options.Machines.
	machines *controller

	// reshaping lets one control at a time change drivers, workspaces or credentials.
	reshaping sync.Mutex

	mu           sync.Mutex
	release      Release
	token        string
	tokenExpiry  time.Time
	user         string
	fault        Fault
	faultChanged chan struct{}
	interceptor  Interceptor
	forbidden    []Access
	pageSize     int
	bodyLimit    int64
	drivers      []driver
	workspaces   []string
	credentials  map[string]Credential
	stats        Stats
	journal      []Write
	writing      int
	idle         *sync.Cond // signalled when writing falls
}

var standardWorkspaces = []string{"fleet-default", "fleet-local", "team-a", "team-b"}

// Start serves a simulator on a loopback port until Close; ctx bounds only the start. It has
// every driver that Paddock has a table for, one more named examplecloud, and the workspaces
// fleet-default, fleet-local, team-a and team-b.
func Start(ctx context.Context, options Options) (*Rancher, error) {
	r := &Rancher{
		engine:       newEngine(options.Kube),
		release:      Release{Version: Version},
		token:        "token-sandbox:" + strings.ToLower(rand.Text()),
		faultChanged: make(chan struct{}),
		pageSize:     defaultPageSize,
		bodyLimit:    defaultBodyLimit,
		watches:      watches{open: map[context.Context]context.CancelCauseFunc{}},
		drivers:      standardDrivers(),
	}
	r.idle = sync.NewCond(&r.mu)
	switch options.Machines {
	case "":
	case V1Beta2, V1Beta1:
		r.machines = newController(r, options)
	default:
		return nil, fmt.Errorf("the simulator has no Cluster API %q: use %s or %s", options.Machines, V1Beta2, V1Beta1)
	}
	if err := r.install(ctx); err != nil {
		return nil, fmt.Errorf("setting up the Rancher simulator: %w", err)
	}
	if err := r.listen(options.TLS); err != nil {
		return nil, fmt.Errorf("starting the Rancher simulator: %w", err)
	}
	if r.machines != nil {
		r.machines.start()
	}
	return r, nil
}

func (r *Rancher) install(ctx context.Context) error {
	if err := r.engine.installCRDs(ctx, r.servedCRDs()...); err != nil {
		return err
	}
	return r.addStandardWorkspaces()
}

func (r *Rancher) listen(secure bool) (err error) {
	r.server = &http.Server{Handler: r.front(), ReadHeaderTimeout: time.Minute}
	scheme, serve := "http", r.server.Serve
	if secure {
		if r.server.TLSConfig, r.CA, err = selfSigned(); err != nil {
			return err
		}
		scheme, serve = "https", func(l net.Listener) error { return r.server.ServeTLS(l, "", "") }
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	r.URL = scheme + "://" + listener.Addr().String()
	r.alive, r.stop = context.WithCancel(context.Background())
	go func() { _ = serve(listener) }()
	return nil
}

// Close drops every connection and frees the port. The controls still work afterwards, but no
// machine moves.
func (r *Rancher) Close() {
	r.stop()
	_ = r.server.Close()
	r.Settle()
	if r.machines != nil {
		r.machines.stop()
	}
}

// Token is the one API token that the front accepts.
func (r *Rancher) Token() string { return locked(r, &r.token) }

// SetToken replaces the token, as a rotation would. Open watches go on.
func (r *Rancher) SetToken(token string) { store(r, &r.token, token) }

// SetTokenExpiry is the end that /v3 gives for the token, which is accepted all the same. At first it has none.
func (r *Rancher) SetTokenExpiry(at time.Time) { store(r, &r.tokenExpiry, at) }

// SetRelease upgrades or downgrades the simulator.
func (r *Rancher) SetRelease(release Release) { store(r, &r.release, release) }

// Impersonate makes the front act as a Kubernetes user, whose roles then bind every caller. Only
// a real engine checks them. The empty name is the administrator again.
func (r *Rancher) Impersonate(user string) { store(r, &r.user, user) }

func locked[T any](r *Rancher, field *T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *field
}

func store[T any](r *Rancher, field *T, value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*field = value
}
