package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/store"
)

const (
	// However often anyone scrapes, the database is asked no more often than this.
	censusLife    = 2 * time.Second
	censusTimeout = 3 * time.Second
)

var (
	databaseUp = prometheus.NewDesc("paddock_database_up", "1 if the database answered this replica.", nil, nil)
	configs    = prometheus.NewDesc("paddock_configs", "Machine configs, by state.", []string{"state"}, nil)
	changeAge  = prometheus.NewDesc("paddock_oldest_unwritten_change_age_seconds",
		"How long the config that has been Pending or Deleting longest has been so. 0 if none is.", nil, nil)
	pools       = prometheus.NewDesc("paddock_pools", "Machine pools, by health.", []string{"health"}, nil)
	changes     = prometheus.NewDesc("paddock_staged_changes", "Staged changes, by state.", []string{"state"}, nil)
	deliveries  = prometheus.NewDesc("paddock_deliveries", "Webhook deliveries, by state. Finished ones count for a week.", []string{"state"}, nil)
	deliveryAge = prometheus.NewDesc("paddock_oldest_pending_delivery_age_seconds", "The age of the oldest pending delivery. 0 if there is none.", nil, nil)
)

// census collects what is in the database, which is the same on every replica.
type census struct {
	take func(context.Context) (store.Census, error)

	mu    sync.Mutex
	taken time.Time
	last  store.Census
	err   error
}

func (c *census) current() (store.Census, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) > censusLife {
		ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
		defer cancel()
		c.last, c.err = c.take(ctx)
		c.taken = time.Now()
	}
	return c.last, c.err
}

// Describe names nothing, which the registry allows of a collector whose metrics come and go.
func (*census) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot read, so that an outage does not look like an empty queue.
func (c *census) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	now, err := c.current()
	if err != nil {
		gauge(databaseUp, 0)
		return
	}
	gauge(databaseUp, 1)
	for _, state := range wire.States() {
		gauge(configs, float64(now.Configs[state]), string(state))
	}
	gauge(changeAge, age(now.OldestChange))
	for _, health := range wire.Healths() {
		gauge(pools, float64(now.Pools[health]), string(health))
	}
	for _, state := range wire.ChangeStates() {
		gauge(changes, float64(now.Changes[state]), string(state))
	}
	for _, state := range []wire.DeliveryState{wire.DeliveryPending, wire.DeliveryDelivered, wire.DeliveryFailed} {
		gauge(deliveries, float64(now.Deliveries[state]), string(state))
	}
	gauge(deliveryAge, age(now.OldestDelivery))
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, time.Since(since).Seconds())
}
