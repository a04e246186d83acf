package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/core"
)

// resourceCache holds the last snapshot. Its version is checked on every use, so that a revoked
// token or a new policy holds at once on every replica.
type resourceCache struct {
	last     atomic.Pointer[resourceSnapshot]
	versions coalesce.Reads[int64]
}

type resourceSnapshot struct {
	version   int64
	resources *core.Resources
}

const (
	// sharedReadTimeout bounds a read that serves many requests, and that none of them may cancel.
	sharedReadTimeout = 30 * time.Second
	// A request that has waited this long reads for itself, so that one dead connection cannot stall them all.
	sharedReadPatience = 250 * time.Millisecond
)

// Resources gives the current snapshot. Nearly every request asks, so those that ask together share a query.
func (s *Store) Resources(ctx context.Context) (*core.Resources, error) {
	shared := s.cache.versions.Join("", func() (int64, error) {
		ctx, cancel := context.WithTimeout(context.Background(), sharedReadTimeout)
		defer cancel()
		return s.resourcesVersion(ctx)
	})
	var version int64
	var err error
	select {
	case <-shared.Done:
		version, err = shared.Value, shared.Err
	case <-time.After(sharedReadPatience):
		version, err = s.resourcesVersion(ctx)
	case <-ctx.Done():
		err = unavailable(ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	return s.resourcesAt(ctx, version)
}

func (s *Store) resourcesVersion(ctx context.Context) (int64, error) {
	return readInstallation(ctx, s.db, scanOne[int64], "resources_version")
}

// resourcesAt may read resources later than the version, which the next call then reads again.
func (r reader) resourcesAt(ctx context.Context, version int64) (*core.Resources, error) {
	last := r.cache.last.Load()
	if last != nil && last.version == version {
		return last.resources, nil
	}
	all, err := collect(ctx, r.db, r.scanResource, `SELECT kind, name, created_at, updated_at, sealed FROM resources`)
	if err != nil {
		return nil, err
	}
	resources := core.NewResources(all)
	// Callers tell snapshots apart by identity, so readers that raced for one version share the first.
	for !r.cache.last.CompareAndSwap(last, &resourceSnapshot{version, resources}) {
		if last = r.cache.last.Load(); last.version == version {
			return last.resources, nil
		}
	}
	return resources, nil
}

func (r reader) scanResource(rows *sql.Rows) (resource core.Resource, err error) {
	var created, updated int64
	var sealed []byte
	if err := rows.Scan(&resource.Kind, &resource.Name, &created, &updated, &sealed); err != nil {
		return resource, err
	}
	resource.CreatedAt, resource.UpdatedAt = time.UnixMilli(created).UTC(), time.UnixMilli(updated).UTC()
	resource.Body, err = r.open(sealed, resourceContext(resource.Kind, resource.Name))
	return resource, err
}

// Receipt gives nil for a key that is unknown or has expired.
func (r reader) Receipt(ctx context.Context, key string) (*core.Receipt, error) {
	found, err := collect(ctx, r.db, scanOne[[]byte], `SELECT sealed FROM receipts WHERE id = $1 AND expires_at > $2`, key, r.Now().UnixMilli())
	if len(found) == 0 {
		return nil, err
	}
	body, err := r.open(found[0], receiptContext(key))
	return &core.Receipt{Key: key, Body: body}, err
}

func (t *transaction) putResource(resource core.Resource) {
	// A random version, unlike a counter, cannot come round again after a rollback or a restore.
	t.resourcesVersion = rand.Int64()
	if resource.Body == nil {
		t.queue(`DELETE FROM resources WHERE kind = $1 AND name = $2`, resource.Kind, resource.Name)
		return
	}
	t.queue(`INSERT INTO resources (kind, name, created_at, updated_at, sealed) VALUES ($1, $2, $3, $3, $4)
		ON CONFLICT (kind, name) DO UPDATE SET updated_at = excluded.updated_at, sealed = excluded.sealed`,
		resource.Kind, resource.Name, resource.UpdatedAt.UnixMilli(), t.keys.Seal(resource.Body, resourceContext(resource.Kind, resource.Name)))
}

func (t *transaction) putReceipt(receipt core.Receipt) {
	t.queue(`INSERT INTO receipts (id, expires_at, sealed) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, sealed = excluded.sealed`,
		receipt.Key, receipt.ExpiresAt.UnixMilli(), t.keys.Seal(receipt.Body, receiptContext(receipt.Key)))
}
