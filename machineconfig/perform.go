package machineconfig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// EditManager is the field manager of what Perform writes. It holds those values against a stale file.
const EditManager = "changes"

// Edit is a write to one config that has been checked and is yet to be made. It holds secrets, and its
// JSON form is a storage format.
type Edit struct {
	ID  wire.ID `json:"id"`
	UID string  `json:"uid"`
	// Set holds the values to store, and Before what they replace. An unset value stands for none.
	Set    Spec `json:"set"`
	Before Spec `json:"before"`
	// Basis stands for all that the config's machines are made from before the edit.
	Basis string `json:"basis"`
	Pools []Pool `json:"pools,omitempty"`
	// Places are those of the config, before and after, and of the pools' clusters. Whoever approves the edit holds a role at each.
	Places []core.Place `json:"places,omitempty"`
	// Rolls means that its plan replaces the pools' machines.
	Rolls bool `json:"rolls,omitempty"`
	// New is the config to make, if there is none yet.
	New *Config `json:"new,omitempty"`
	// Managers, unless nil, are who had set those paths before the edit that this one takes back.
	Managers map[Path][]string `json:"managers"`
	Applied  []Path            `json:"applied,omitempty"`
}

func editBetween(old, next *Config) *Edit {
	edit := &Edit{ID: next.ID, UID: next.UID, Set: Spec{}, Before: Spec{}, Pools: next.rolled(), Places: core.SortPlaces(next.places())}
	if old == nil {
		edit.Set = next.Spec
		edit.New = &Config{ID: next.ID, UID: next.UID, GenerateName: next.GenerateName, Driver: next.Driver, Preset: next.Preset}
		return edit
	}
	for _, path := range changedPaths(old.Spec, next.Spec) {
		edit.Set[path], edit.Before[path] = next.Spec[path], old.Spec[path]
	}
	edit.Basis, edit.Places = old.Basis(), core.SortPlaces(append(edit.Places, old.Place()))
	return edit
}

// Scope gives what those who may see the edit are sure to hold a role over.
func (e *Edit) Scope() core.Scope {
	return core.ScopeOf(e.Places...)
}

// Basis stands for all that machines are made from. It does not change when what is due lands, nor when
// an upgrade of Rancher adds a field. It has no key, so it must not be shown.
func (c *Config) Basis() string {
	drift := cloneMap(c.Observed.Drift)
	for name := range c.DueFields() {
		delete(drift, name)
	}
	encoded, _ := json.Marshal([]any{c.UID, c.Spec.Fields(), drift, c.Observed.Missing}) // values always encode
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

func (e *Edit) over(spec Spec) Spec {
	spec = cloneMap(spec)
	for path, value := range e.Set {
		spec.set(path, value)
	}
	return spec
}

// Intact reports whether the config still has each value that the edit replaces, in Rancher too.
func (e *Edit) Intact(config *Config) bool {
	for path, value := range e.Before {
		name, _ := path.Field()
		_, drifted := config.Observed.Drift[name]
		if _, due := config.Due[path]; !config.Spec[path].Equal(value) || drifted && !due && e.Managers != nil {
			return false
		}
	}
	return config.UID == e.UID
}

// Landed reports whether Rancher holds the values that the edit replaces, which were written at the
// serial. Other values may be waiting for consent, and are none of its business.
func (e *Edit) Landed(config *Config, serial int64) bool {
	dropped := config.Dropped()
	for path := range e.Before {
		name, isField := path.Field()
		if _, due := config.Due[path]; due || isField && slices.Contains(dropped, name) {
			return false
		}
	}
	made := len(e.Before) == 0
	return config.Observed.Serial >= serial && !config.Observed.ToCreate() && (!made || len(dropped) == 0)
}

// staleness says how the config is no longer the one that the edit was made for. It is empty if it is.
// An undo puts back what the pools ran a moment ago, so only a further pool stands in its way.
func (e *Edit) staleness(config *Config, undo bool) string {
	switch {
	case config == nil || config.UID != e.UID || config.Removal != nil:
		return "The config has been deleted since."
	case config.Basis() != e.Basis || !e.Intact(config):
		return "Someone else has changed the config since."
	case !undo && slices.ContainsFunc(config.places(), func(place core.Place) bool { return !e.Scope().Covers(place) }):
		return "The config, or a cluster that uses it, is now outside the teams that this was approved for."
	}
	for _, pool := range config.rolled() {
		at := slices.IndexFunc(e.Pools, func(p Pool) bool { return p.Key() == pool.Key() && p.ClusterUID == pool.ClusterUID })
		if at < 0 {
			return "The config has since come to be used by " + describePoolsIn(e.Scope(), e.ID.Namespace, []Pool{pool}) + "."
		}
		if approved := e.Pools[at].Machines; !undo && pool.Machines > approved && !pool.Autoscaled {
			return fmt.Sprintf("Pool %s of cluster %s has grown from %d to %d machines since.", pool.Name, pool.Cluster, approved, pool.Machines)
		}
	}
	if !undo && len(config.rolled()) < len(e.Pools) {
		return "A pool that used the config has gone since."
	}
	return ""
}

// reverse gives the edit that takes a write back to the exact values that Rancher held before it,
// which is what lets Cluster API keep the old machines. That covers values that were waiting, and drift.
// It keeps the pools that were approved, so that writing the edit again is held to those.
// The reverse of an undo is a retry, which writes the approved values even if they never reached Rancher.
func (e *Edit) reverse(old, next *Config, driver *drivers.Driver, undo bool) *Edit {
	back := editBetween(next, old)
	back.Pools, back.Places, back.Rolls, back.Managers = e.Pools, e.Places, e.Rolls, map[Path][]string{}
	if old.Observed.Exists() && !undo {
		held := old.Observed.Seen()
		for name := range next.DueFields() {
			// An edit that replaces no machine lets no waiting value through.
			path := FieldPath(name)
			if _, own := e.Set[path]; (own || e.Rolls) && !Stored(driver, name, old.Spec[path]).Equivalent(held[name]) {
				back.Set[path], back.Before[path] = held[name], next.Spec[path]
				if !held[name].IsSet() {
					back.Set[path] = drivers.Empty(Stored(driver, name, next.Spec[path]).Type())
				}
			}
		}
	}
	for path := range back.Set {
		if back.Managers[path] = old.Managers[path]; slices.Contains(old.Applied, path) {
			back.Applied = append(back.Applied, path)
		}
	}
	return back
}

// Authority is the approved change on whose behalf an Edit is performed.
type Authority struct {
	Change   string
	Proposer core.Caller
	// ProposedAt is the entrance that the proposal came by, which policies go by as they did then.
	ProposedAt string
	Approvers  []string
	// Override and BreakGlass are as in Options.
	Override   bool
	BreakGlass string
	// Undo means that the edit takes back a step that failed, which no rule or policy may hold up.
	Undo bool
}

// Performed is what came of an Edit.
type Performed struct {
	// Stale, unless empty, says why nothing was written.
	Stale string
	// Serial is the Config.Serial that holds the edit.
	Serial int64
	// Reverse takes the edit back. For a config that was made it is empty.
	Reverse *Edit
}

// Perform makes an edit within another service's transaction, with the consent of the change's approval.
// It writes nothing unless the config and its pools are as they were when the edit was staged.
func (s *Service) Perform(ctx context.Context, tx *core.Tx, edit *Edit, by Authority) (done Performed, _ error) {
	options := Options{Override: by.Override, BreakGlass: by.BreakGlass, FieldManager: EditManager}
	w, err := s.begin(ctx, tx, by.Proposer, options)
	if err != nil {
		return done, err
	}
	old, stale, err := w.subjectOf(edit, by.Undo)
	if stale != "" || err != nil {
		return Performed{Stale: stale}, err
	}
	next := cmp.Or(old, edit.New).Clone()
	d := draftOf(old, w.driverOf(next), edit.over(next.Spec))
	w.approved = &by
	if old == nil {
		next.CreatedAt = w.now
	} else {
		edit.handOver(next)
	}
	if err := w.revise(d, next, "change"); err != nil {
		return done, err
	}
	switch plan := w.outcome.Items[0].Plan; {
	case len(plan.Replaces) > 0 && !edit.Rolls:
		return Performed{Stale: "It would now replace the machines of " + describePoolsIn(edit.Scope(), edit.ID.Namespace, next.Observed.Pools) + ", which its plan did not."}, nil
	case len(plan.Replaces) == 0 && edit.Rolls && by.Undo:
		// The step's values seem not to have reached Rancher, but only the reply may have been lost.
		if err := w.takeConsent(d, next, plan); err != nil {
			return done, err
		}
	}
	for _, event := range w.batch.Events {
		event.Change, event.Approvers = by.Change, by.Approvers
	}
	tx.Put(&w.batch)
	if done.Serial, done.Reverse = next.Serial, (&Edit{ID: next.ID, UID: next.UID, Places: edit.Places}); old != nil {
		done.Reverse = edit.reverse(old, next, d.driver, by.Undo)
	}
	return done, nil
}

// subjectOf gives the config that an edit changes, which is nil if it makes one, or says why it is stale.
func (w *writing) subjectOf(edit *Edit, undo bool) (_ *Config, stale string, _ error) {
	stored, err := w.reader.Configs(w.ctx, edit.ID)
	if err != nil || edit.New == nil {
		return stored[edit.ID], edit.staleness(stored[edit.ID], undo), err
	}
	// Applying the same document has made the config under another random name.
	family := familyTerm(wire.ID{Namespace: edit.ID.Namespace, Name: edit.New.GenerateName})
	kin, err := w.reader.Find(w.ctx, Query{Scope: edit.Scope(), Terms: []TermTest{{AnyOf: []Term{family}}}})
	if stored[edit.ID] != nil || slices.ContainsFunc(kin, func(c *Config) bool { return c.Removal == nil && c.GenerateName == edit.New.GenerateName }) {
		stale = "A config of this name has been made since."
	}
	return nil, stale, err
}

// handOver gives the edit's paths their new managers, and moves a preset's locks to the new values.
func (e *Edit) handOver(config *Config) {
	applied := slices.DeleteFunc(slices.Clone(config.Applied), func(path Path) bool { _, set := e.Set[path]; return set })
	for path, value := range e.Set {
		managers, holds := []string{EditManager}, true
		if e.Managers != nil {
			managers, holds = e.Managers[path], slices.Contains(e.Applied, path)
		}
		if delete(config.Managers, path); value.IsSet() && len(managers) > 0 {
			if config.Managers[path] = managers; holds {
				applied = append(applied, path)
			}
		}
		if preset := config.Preset; preset != nil && slices.Contains(preset.Locked, path) {
			config.Preset = &Preset{preset.Name, preset.Driver, cloneMap(preset.Spec), preset.Locked}
			Put(config.Preset.Spec, path, value)
		}
	}
	slices.Sort(applied)
	config.Applied = applied
}
