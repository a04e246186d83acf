// Package api holds the REST and inbound webhook routes. Each decodes, calls a service and encodes.
package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/machineconfig"
)

const prefix = "/api/v1"

// MaxQueryBytes leaves room for consentPools to name 10,000 pools.
const MaxQueryBytes = 1 << 20

// Options are what the routes need.
type Options struct {
	Configs  *machineconfig.Service
	Audit    *core.Audit
	Surveyor *rancher.Surveyor
	Drain    *core.Drain
	// Authenticate gives the caller of a request to /api/v1, or the error to answer with.
	Authenticate func(*http.Request) (core.Caller, error)
	// Ready gives an error while requests cannot be served.
	Ready   func(context.Context) error
	Version string
}

// Routes is a further group of routes.
type Routes func(*server)

type server struct {
	Options
	router chi.Router
	huma   huma.API
	// applies bounds the memory that large files take while they are read.
	applies chan struct{}
}

// Mount adds the API, the health checks and /openapi.json to a router.
func Mount(router chi.Router, options Options, more ...Routes) {
	s := &server{Options: options, router: router, applies: make(chan struct{}, 2)}
	s.huma = humachi.New(router, humaConfig(options.Version))
	s.huma.UseMiddleware(s.guard)
	s.configRoutes()
	s.fileRoutes()
	s.catalogRoutes()
	for _, routes := range more {
		routes(s)
	}
	complete(s.huma.OpenAPI())

	router.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	router.Get("/readyz", s.readyz)
	router.HandleFunc("/api/*", s.noRoute)
}

// readyz does not ask Rancher: requests are accepted while it is away.
func (s *server) readyz(w http.ResponseWriter, r *http.Request) {
	if err := s.Ready(r.Context()); err != nil {
		writeProblem(w, r, err)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (s *server) noRoute(w http.ResponseWriter, r *http.Request) {
	if _, err := s.Authenticate(r); err != nil {
		writeProblem(w, r, err)
		return
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if s.router.Find(chi.NewRouteContext(), method, r.URL.Path) != "/api/*" {
			w.Header().Add("Allow", method)
		}
	}
	if w.Header().Get("Allow") != "" {
		writeProblem(w, r, core.Errorf(wire.CodeWrongMethod, "This route takes another method. The Allow header lists them."))
		return
	}
	writeProblem(w, r, core.Errorf(wire.CodeNotFound, "There is no such route. /openapi.json lists them."))
}

// exchange is one request to an operation.
type exchange struct {
	caller core.Caller
	r      *http.Request
	w      http.ResponseWriter
}

type exchangeKey struct{}

// guard runs before every operation. Only one that declares no security goes without a caller.
func (s *server) guard(ctx huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(ctx)
	w.Header().Set("Cache-Control", "no-store")
	x := &exchange{r: r, w: w}
	if security := ctx.Operation().Security; security == nil || len(security) > 0 {
		caller, err := s.Authenticate(r)
		if err == nil {
			x.caller = requests.Enter(r.Context(), caller, "api")
			err = checkQuery(r.URL.RawQuery, ctx.Operation())
		}
		if err != nil {
			writeProblem(w, r, err)
			return
		}
	}
	next(huma.WithValue(ctx, exchangeKey{}, x))
}

// checkQuery refuses what would otherwise be passed over: a misspelt or bare dryRun would really write.
func checkQuery(raw string, op *huma.Operation) error {
	if len(raw) > MaxQueryBytes {
		return core.Errorf(wire.CodeTooLarge, "The query string is longer than %d MiB. In place of consentPools, send the plan's digest as planDigest.", MaxQueryBytes>>20)
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return core.Errorf(wire.CodeUnreadable, "The query string is malformed. Join parameters with & and percent-encode their values.")
	}
	var faults []wire.Fault
	for name, values := range query {
		at := slices.IndexFunc(op.Parameters, func(p *huma.Param) bool { return p.In == "query" && p.Name == name })
		fault := wire.Fault{Pointer: core.Pointer(name)}
		switch {
		case at < 0:
			fault.Detail = unknownParameter(name, op)
		case op.Parameters[at].Schema.Type != huma.TypeArray && len(slices.Compact(values)) > 1:
			fault.Detail = name + " is given more than once. Give it once."
		case op.Parameters[at].Schema.Type == huma.TypeBoolean && values[0] == "":
			fault.Detail = name + " needs a value. Write " + name + "=true."
		case name == "planDigest" && values[0] == "":
			fault.Detail = "planDigest is empty, which would bind the write to no plan. Send a plan's digest, or leave it out."
		default:
			continue
		}
		if faults = append(faults, fault); len(faults) == 20 {
			break
		}
	}
	if len(faults) > 0 {
		return core.Refuse(wire.CodeUnreadable, faults...)
	}
	return nil
}

// route registers an operation under /api/v1. The operation's RequestBody only documents: a handler
// reads the body through its exchange, so that JSON and YAML are read one way.
func route[I, O any](s *server, op huma.Operation, handle func(ctx context.Context, x *exchange, in *I) (*O, error)) {
	op.Path = prefix + op.Path
	register(s, op, handle)
}

func register[I, O any](s *server, op huma.Operation, handle func(context.Context, *exchange, *I) (*O, error)) {
	body := op.RequestBody
	op.RequestBody = nil
	// Huma would leave the errors out of an operation that has two answers.
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	op.Responses["default"] = &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{problemType: {Schema: schemaRef("Problem")}}}
	huma.Register(s.huma, op, func(ctx context.Context, in *I) (*O, error) {
		x := ctx.Value(exchangeKey{}).(*exchange)
		out, err := handle(ctx, x, in)
		if err != nil {
			return nil, newProblem(x.w, x.r, err)
		}
		return out, nil
	})
	operationAt(s.huma.OpenAPI(), op.Method, op.Path).RequestBody = body
}

// reply is an answer that is only a body.
type reply[T any] struct{ Body T }

func replyWith[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }
