// Package metrics serves Prometheus metrics. Anyone may read them, so no label holds a namespace, a
// name or a caller, and none takes a value that a request can choose.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/store"
)

// Sources are what is asked at each scrape.
type Sources struct {
	Version string
	Leading func() bool
	Census  func(context.Context) (store.Census, error)
}

// Metrics are one replica's. Their Handler serves them.
type Metrics struct {
	http.Handler
	requests, rancherCalls calls
}

// calls counts and times one kind of HTTP request.
type calls struct {
	count *prometheus.CounterVec
	took  *prometheus.HistogramVec
}

func newCalls(factory promauto.Factory, name, what string, labels ...string) calls {
	return calls{
		factory.NewCounterVec(prometheus.CounterOpts{Name: name + "s_total", Help: what + "."}, slices.Concat(labels, []string{"status"})),
		factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: name + "_duration_seconds", Help: what + ", by how long each took.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 5, 15, 60},
		}, labels),
	}
}

func (c calls) observe(status int, took time.Duration, labels ...string) {
	c.took.WithLabelValues(labels...).Observe(took.Seconds())
	c.count.WithLabelValues(append(labels, strconv.Itoa(status))...).Inc()
}

// New makes a replica's metrics.
func New(sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &census{take: sources.Census})
	factory := promauto.With(registry)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "paddock_build_info", Help: "Always 1, with the version as a label.", ConstLabels: prometheus.Labels{"version": sources.Version},
	}).Set(1)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "paddock_leader", Help: "1 on the replica that reconciles."}, func() float64 {
		if sources.Leading() {
			return 1
		}
		return 0
	})
	return &Metrics{
		Handler:      promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
		requests:     newCalls(factory, "paddock_http_request", "Requests answered", "method", "route"),
		rancherCalls: newCalls(factory, "paddock_rancher_request", "Requests sent to Rancher", "method"),
	}
}

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// ObserveRequest counts an answered request.
func (m *Metrics) ObserveRequest(request requests.Record) {
	if !slices.Contains(methods, request.Method) {
		request.Method = "other"
	}
	// A handler that writes nothing has answered 200.
	m.requests.observe(cmp.Or(request.Status, http.StatusOK), request.Took, request.Method, cmp.Or(request.Route, "unmatched"))
}

// ObserveRancherCall counts a request to Rancher. The status is 0 where no reply came.
func (m *Metrics) ObserveRancherCall(method string, status int, took time.Duration) {
	m.rancherCalls.observe(status, took, method)
}
