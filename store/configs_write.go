package store

import (
	"cmp"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

func (t *transaction) addConfigs(batch *machineconfig.Batch) {
	configs, configsErr := mapInParallel(batch.Saved, func(saved machineconfig.Saved) ([]byte, error) {
		return t.sealRecord(saved.Config, configContext(saved.Config.ID.String()))
	})
	revisions, revisionsErr := mapInParallel(batch.Revisions, func(revision *machineconfig.Revision) ([]byte, error) {
		return t.sealRecord(revision, revisionContext(revision.ConfigUID, revision.Generation))
	})
	if t.failure = cmp.Or(t.failure, configsErr, revisionsErr); t.failure != nil {
		return
	}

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
	}
	t.insert(rows, id, config.UID, config.Version, config.ID.Namespace, config.Driver, string(state), unseen, waiting, index.Search, sealed)
	t.dropTerms(config.ID, index.Drop)
	for _, term := range index.Add {
		t.insert(newTerms, int64(term), id)
	}
}

func (t *transaction) dropTerms(id wire.ID, terms []machineconfig.Term) {
	if len(terms) > 0 {
		t.queue(`DELETE FROM config_terms WHERE config_id = $1 AND `+t.dialect.among("term", "$2"), id.String(), t.termList(terms))
	}
}
