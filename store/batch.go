package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

type statement struct {
	sql  string
	args []any
	// size is about how many bytes it sends.
	size int
}

func newStatement(sql string, args ...any) statement { return statement{sql, args, sizeOf(args)} }

func sizeOf(values []any) (size int) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return size
}

func (t *transaction) queue(sql string, args ...any) {
	t.statements = append(t.statements, newStatement(sql, args...))
	t.changed = true
}

// add turns a batch into statements.
func (t *transaction) add(batch *machineconfig.Batch) {
	configs, configsErr := mapInParallel(batch.Saved, func(saved machineconfig.Saved) ([]byte, error) {
		return t.sealRecord(saved.Config, configContext(saved.Config.ID.String()))
	})
	revisions, revisionsErr := mapInParallel(batch.Revisions, func(revision *machineconfig.Revision) ([]byte, error) {
		return t.sealRecord(revision, revisionContext(revision.ConfigUID, revision.Generation))
	})
	if t.failure = cmp.Or(t.failure, configsErr, revisionsErr); t.failure != nil {
		return
	}

	t.requireKey()
	for i, saved := range batch.Saved {
		t.save(saved.Config, saved.Index, configs[i])
	}
	for _, config := range batch.Removed {
		t.touch(config.ID)
		t.queue(`DELETE FROM configs WHERE id = $1`, config.ID.String())
		t.queue(`DELETE FROM revisions WHERE config_uid = $1`, config.UID)
		t.dropTerms(config.ID, config.Terms)
	}
	for i, revision := range batch.Revisions {
		t.insert(newRevisions, revision.ConfigUID, revision.Generation, revisions[i])
	}
	for _, event := range batch.Events {
		t.addEvent(event)
	}
	for _, receipt := range batch.Receipts {
		t.queue(`INSERT INTO receipts (id, expires_at, sealed) VALUES ($1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, sealed = excluded.sealed`,
			receipt.Key, receipt.ExpiresAt.UnixMilli(), t.keys.Seal(receipt.Body, receiptContext(receipt.Key)))
	}
	for _, resource := range batch.Resources {
		t.putResource(resource)
	}
}

// requireKey makes start-up ask for the key that this transaction seals with, even if a rotation has
// retired it since this replica started.
func (t *transaction) requireKey() {
	if !t.keyRequired {
		t.keyRequired = true
		t.statements = append(t.statements, newStatement(`INSERT INTO sealing_keys VALUES ($1) ON CONFLICT DO NOTHING`, t.keys.IDs()[0]))
	}
}

func (t *transaction) touch(id machineconfig.ID) {
	if t.unflushed[id] {
		t.queueRows() // this statement may need the config's rows
	}
	t.unflushed[id] = true
	t.notice.Configs = append(t.notice.Configs, id)
}

func (t *transaction) save(config *machineconfig.Config, index *machineconfig.Index, sealed []byte) {
	id, state, unseen := config.ID.String(), config.State(), config.Unseen()
	t.touch(config.ID)
	if unseen && config.Version == 1 && config.Observed.Obstacle != nil {
		t.notice.Stalled = append(t.notice.Stalled, config.ID)
	} else if unseen {
		t.notice.Unseen = append(t.notice.Unseen, config.ID)
	}
	var waiting any
	if !state.Settled() && !config.Spec.Suspended() {
		waiting = time.Now().UnixMilli()
	}
	rows := changedConfigs
	if config.Version == 1 {
		rows = newConfigs
	}
	if index == nil {
		index = &machineconfig.Index{}
	}
	t.insert(rows, id, config.UID, config.Version, config.ID.Namespace, config.Driver, string(state), unseen, waiting, index.Search, sealed)
	t.dropTerms(config.ID, index.Drop)
	for _, term := range index.Add {
		t.insert(newTerms, int64(term), id)
	}
}

func (t *transaction) dropTerms(id machineconfig.ID, terms []machineconfig.Term) {
	if len(terms) > 0 {
		t.queue(`DELETE FROM config_terms WHERE config_id = $1 AND `+t.dialect.among("term", "$2"), id.String(), t.termList(terms))
	}
}

func (t *transaction) addEvent(event *machineconfig.Event) {
	t.lastEvent++
	event.Sequence = t.lastEvent
	t.events, t.notice.Events = append(t.events, event), true
	body, err := fastjson.Marshal(event)
	t.failure = cmp.Or(t.failure, err)
	t.insert(newEvents, event.Sequence, event.Time.UnixMilli(), string(event.Type), event.FleetNamespace, asText(event.Name),
		asText(event.Actor.Name), event.Entrance, asText(event.RequestID), string(body))
}

func (t *transaction) putResource(resource machineconfig.Resource) {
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

// asText makes a string that PostgreSQL takes as text.
func asText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// A sealed value is bound to its row, as the table's name and its key parted by slashes.
// That is a storage format.
func configContext(id string) string           { return "configs/" + id }
func receiptContext(id string) string          { return "receipts/" + id }
func resourceContext(kind, name string) string { return "resources/" + kind + "/" + name }
func revisionContext(uid string, generation int64) string {
	return fmt.Sprintf("revisions/%s/%d", uid, generation)
}
