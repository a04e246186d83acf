package reconcile

import (
	"errors"
	"testing"

	mc "github.com/paddock/paddock/machineconfig"
)

func TestAnOvertakenPassIsLeftOutAndTheRestOfItsGroupIsRecorded(t *testing.T) {
	ctx := t.Context()
	db := openStore(t)

	var models []*model
	var turns []*turn
	for seed := range 3 {
		m := newModel(t, db, seed, decide)
		passed := m.stored().Clone()
		passed.Observed.ResourceVersion = "7"
		finished := &turn{stored: m.stored(), batch: &mc.Batch{}}
		finished.batch.Save(passed, db.Now())
		models, turns = append(models, m), append(turns, finished)
	}
	if _, err := models[1].service.Sync(ctx, operator, turns[1].stored.ID, mc.Options{}); err != nil {
		t.Fatal(err)
	}

	record(ctx, db, turns)
	for i, want := range []error{nil, errOvertaken, nil} {
		recorded := models[i].stored().Observed.ResourceVersion == "7"
		if !errors.Is(turns[i].err, want) || recorded != (want == nil) {
			t.Errorf("pass %d ended with %v and recorded=%t, want %v", i, turns[i].err, recorded, want)
		}
	}
}
