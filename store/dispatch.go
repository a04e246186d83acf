package store

import (
	"context"
	"database/sql"
	"slices"
	"sync/atomic"

	"github.com/riverqueue/river"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const insertChunk = 500

// Router says who is to hear of some events. It runs inside the transaction that stores them.
type Router func(*core.Resources, []*wire.Event) ([]Message, error)

// dispatcher queues messages with the events that cause them, whether or not this process delivers any.
type dispatcher struct {
	route  Router
	client *river.Client[*sql.Tx]
	// queued tells an Outbox that the commit which it hears of next may have work for it.
	queued atomic.Bool
}

func (s *Store) newDispatcher(route Router) (*dispatcher, error) {
	if route == nil {
		return nil, nil
	}
	client, err := river.NewClient(s.jobDriver(s.writes), &river.Config{Logger: s.jobLog(), PollOnly: true})
	return &dispatcher{route: route, client: client}, err
}

func (d *dispatcher) queue(ctx context.Context, tx *sql.Tx, resources *core.Resources, events []*wire.Event) error {
	messages, err := d.route(resources, events)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(messages, insertChunk) {
		jobs := make([]river.InsertManyParams, len(chunk))
		for i, message := range chunk {
			jobs[i].Args = message
		}
		if _, err := d.client.InsertManyTx(ctx, tx, jobs); err != nil {
			return err
		}
		d.queued.Store(true)
	}
	return nil
}
