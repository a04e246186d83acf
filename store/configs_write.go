package store

import (
	"cmp"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

// sealedBatch is a batch whose configs and revisions have been encoded and encrypted.
type sealedBatch struct {
	*machineconfig.Batch
	configs, revisions [][]byte
}

// Seal gives a record to put in the batch's place. See machineconfig.Store.
func (s *Store) Seal(batch *machineconfig.Batch) (any, error) { return s.sealBatch(batch) }

func (r reader) sealBatch(batch *machineconfig.Batch) (sealedBatch, error) {
	configs, configsErr := mapInParallel(batch.Saved, func(saved machineconfig.Saved) ([]byte, error) {
		return r.sealRecord(saved.Config, configContext(saved.Config.ID.String()))
	})
	revisions, revisionsErr := mapInParallel(batch.Revisions, func(revision *machineconfig.Revision) ([]byte, error) {
		return r.sealRecord(revision, revisionContext(revision.ConfigUID, revision.Generation))
	})
	return sealedBatch{batch, configs, revisions}, cmp.Or(configsErr, revisionsErr)
}

func (t *transaction) addConfigs(batch *machineconfig.Batch) {
	sealed, err := t.sealBatch(batch)
	if t.failure = cmp.Or(t.failure, err); t.failure == nil {
		t.addSealed(sealed)
	}
}

func (t *transaction) addSealed(batch sealedBatch) {
	for i, saved := range batch.Saved {
		t.save(saved.Config, saved.Index, batch.configs[i])
	}
	for _, config := range batch.Removed {
		t.touch(config.ID)
		t.queue(`DELETE FROM configs WHERE id = $1`, config.ID.String())
		t.queue(`DELETE FROM revisions WHERE config_uid = $1`, config.UID)
		t.dropTerms(config.ID, config.Terms)
	}
	for i, revision := range batch.Revisions {
		t.insert(newRevisions, revision.ConfigUID, revision.Generation, batch.revisions[i])
	}
	for _, event := range batch.Events {
		t.addEvent(event)
		delete(t.reindexed, wire.ID{Namespace: event.FleetNamespace, Name: event.Name})
	}
}

func (t *transaction) touch(id wire.ID) {
	if t.unflushed[id] {
		t.queueRows() // this statement may need the config's rows
	}
	t.unflushed[id] = true
	t.notice.Add(machineconfig.TopicSaved, id)
}

func (t *transaction) save(config *machineconfig.Config, index *machineconfig.Index, sealed []byte) {
	id, state, unseen := config.ID.String(), config.State(), config.Unseen()
	t.touch(config.ID)
	if unseen {
		t.notice.Add(machineconfig.TopicUnseen, config.ID)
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
	} else {
		t.reindexed[config.ID] = true
	}
	t.insert(rows, id, config.UID, config.Version, config.ID.Namespace, config.Driver, string(state), unseen, waiting, index.Search, sealed)
	t.awaitPools(config)
	t.dropTerms(config.ID, index.Drop)
	for _, term := range index.Add {
		t.insert(newTerms, int64(term), id)
	}
	if bundle := index.Bundle; bundle != nil && !t.bundles[bundle.Term] {
		t.bundles[bundle.Term] = true
		t.queue(`INSERT INTO bundled_terms (term, bundle) SELECT value, CAST($1 AS BIGINT) FROM `+t.dialect.numbers("$2")+`
			WHERE NOT EXISTS (SELECT 1 FROM bundled_terms WHERE term = $3 AND bundle = $1)`, int64(bundle.Term), t.termList(bundle.Of), int64(bundle.Of[0]))
	}
}

// markReindexed tells every replica's search of the changed texts that no event will lead it to.
func (t *transaction) markReindexed() {
	if len(t.reindexed) == 0 {
		return
	}
	ids := make([]string, 0, len(t.reindexed))
	for id := range t.reindexed {
		ids = append(ids, id.String())
	}
	t.queueRows()
	t.queue(`UPDATE installation SET last_reindex = last_reindex + 1`)
	t.queue(`UPDATE configs SET reindexed = (SELECT last_reindex FROM installation) WHERE `+t.dialect.among("id", "$1"), t.dialect.list(ids))
}

func (t *transaction) dropTerms(id wire.ID, terms []machineconfig.Term) {
	if len(terms) > 0 {
		t.queue(`DELETE FROM config_terms WHERE config_id = $1 AND `+t.dialect.among("term", "$2"), id.String(), t.termList(terms))
	}
}
