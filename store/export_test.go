package store

import (
	"context"
	"sync"
)

// Queued gives the number of writes that wait for the writer.
func (s *Store) Queued() int { return len(s.jobs) }

// KnownTables tells of each table that maintenance knows whether it is sealed.
func KnownTables() map[string]bool {
	known := map[string]bool{}
	for _, table := range tables {
		known[table.name] = table.sealedBy != nil
	}
	return known
}

// ResealConfigsAround is one step of a rotation, with a call between its read and its write.
func (s *Store) ResealConfigsAround(ctx context.Context, between func()) error {
	configs := table{name: "configs", sealedBy: []string{"id"}}
	rows, err := s.sealedWithOlderKeys(ctx, configs, nil)
	if err != nil {
		return err
	}
	between()
	return s.reseal(ctx, configs, rows)
}

// StallSharedRead makes the read of the resources' version that requests share hang, as on a dead connection.
func (s *Store) StallSharedRead(until context.Context) {
	began := make(chan struct{})
	var once sync.Once // those who join later run it again
	s.cache.versions.Join("", func() (int64, error) {
		once.Do(func() { close(began) })
		<-until.Done()
		return 0, until.Err()
	})
	<-began
}
