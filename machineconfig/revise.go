package machineconfig

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// create stores a new config. With a name, it takes the pools that already refer to that name.
func (w *writing) create(req *request, name string, pools []Pool) error {
	namespace := req.fleetNamespace()
	if err := w.mayEdit(namespace, nil); err != nil && core.ValidNamespace(namespace) {
		return err
	}
	var preset *Preset
	if req.preset.text != "" {
		if preset = w.rules.Preset(namespace, req.preset.text); preset == nil || !preset.Spec.PresetReach(w.caller, wire.RoleEditor).Has(namespace) {
			return core.Refuse(wire.CodeInvalid, append(slices.Clone(req.faults), req.fault(req.preset.at, wire.CodeUnknownPreset,
				"There is no preset %s for %s.", core.Quote(req.preset.text), core.Quote(namespace)))...)
		}
	}
	d := draftNew(w.known.Catalog, w.blindfold(req, nil, preset), preset)
	if w.known.Lacks(namespace) && !d.faultAt(req.namespace.at) {
		d.faults = append(d.faults, req.fault(req.namespace.at, wire.CodeUnknownNamespace, "%s", NoWorkspace(namespace)))
	}
	if err := w.assignTeam(d, namespace); err != nil {
		return err
	}
	w.noteGuesses(d)
	if err := d.refusal(); err != nil {
		return err
	}
	id := wire.ID{Namespace: namespace, Name: name}
	for name == "" && (id.Name == "" || w.drawn[id]) {
		id.Name = generateName(req.generateName.text)
	}
	w.drawn[id] = name == ""
	if req.name.text != "" && name == "" {
		named := id.Name
		if w.options.DryRun { // the write itself draws another
			named = wire.NamePrefix(req.generateName.text) + " and five random characters"
		}
		d.warnings = append(d.warnings, req.fault(req.name.at, wire.CodeNameNotKept,
			"Its name in Rancher is %s, not %s. An operator can keep the names that pools refer to.", named, req.name.text))
	}
	config := w.newConfig(id, req.generateName.text, d)
	config.Preset, config.Managers = preset, takeOver(d, w.manager())
	config.Observed, config.NameDrawn = Observed{Pools: pools}, name == "" && w.staging == nil
	return w.revise(d, config, "create")
}

func (w *writing) newConfig(id wire.ID, generateName string, d *draft) *Config {
	return &Config{ID: id, UID: core.NewID(), GenerateName: generateName, Driver: d.driver.Name, CreatedAt: w.now}
}

// edit stores a request as a change to a config.
func (w *writing) edit(old *Config, req *request, mode editMode) error {
	d := draftEdit(w.blindfold(req, old, old.Preset), w.driverOf(old), old, mode, w.manager())
	if _, named := req.values[teamPath]; !named {
		w.keepTeam(old, d.spec)
	}
	w.noteGuesses(d)
	w.staging.unlock(d)
	if err := d.refusal(); err != nil {
		return err
	}
	next := old.Clone()
	if conflicts := manage(d, next, mode, w.manager()); len(conflicts) > 0 && !w.options.Force {
		return core.Refuse(wire.CodeFieldConflict, conflicts...)
	}
	return w.revise(d, next, "update")
}

// revise makes a valid draft the config's next generation, if roles, policies, quotas and consent allow.
func (w *writing) revise(d *draft, next *Config, cause string) error {
	w.sent = d.req.values
	changed := changedPaths(d.oldSpec(), d.spec)
	if d.old != nil && len(changed) == 0 {
		if !maps.EqualFunc(d.old.Managers, next.Managers, slices.Equal) || !slices.Equal(d.old.Applied, next.Applied) {
			w.batch.Save(next, w.now)
		}
		w.answer(next, newPlan(wire.ActionNone), d.warnings)
		return nil
	}
	// Suspending is the emergency brake, so nothing may stand in its way.
	onlySuspends := slices.Equal(changed, []Path{suspendedPath}) && d.old != nil
	if next.Removal != nil && !onlySuspends {
		return beingDeleted(next)
	}

	if slices.Contains(changed, driftPolicyPath) {
		next.EnforcedFor = w.caller.Scope(wire.RoleOperator).Narrow(next.ID.Namespace).Teams
	}
	plan, needsConsent := advance(d, next, changed, w.now)
	err := cmp.Or(w.mayRevise(next, changed), w.mayWidenStanding(d.old, next))
	if err == nil {
		err = w.measure(next, plan)
	}
	var overridden []string
	if err == nil && !onlySuspends && (w.approved == nil || !w.approved.Undo) {
		overridden, err = w.judge(d, next)
	}
	if err == nil && d.old == nil {
		err = w.countTowardsQuota(d, next)
	}
	if err == nil && needsConsent {
		err = w.takeConsent(d, next, plan)
	}
	if err != nil {
		return err
	}
	resumes := slices.Contains(changed, suspendedPath) && !d.spec.Suspended()
	if (resumes || slices.ContainsFunc(changed, Path.isField)) && (!needsConsent || d.spec.Suspended()) {
		d.warnings = append(d.warnings, delayWarnings(d, next, w.now)...)
	}

	kind := wire.EventUpdated
	if d.old == nil {
		kind = wire.EventCreated
	}
	event := w.record(d, next, kind, cause)
	event.Changes, event.Overridden = plan.Changes, overridden
	if needsConsent || slices.Contains(changed, driftPolicyPath) && d.spec.DriftPolicy() == wire.DriftEnforce {
		event.Consented = plan.Replaces
	}
	w.answer(next, plan, d.warnings)
	w.staging.note(d, next, plan)
	return nil
}

// record adds a new generation to the batch: the config, its revision and its event.
func (w *writing) record(d *draft, next *Config, kind wire.EventType, cause string) *wire.Event {
	w.batch.save(next, reindex(next, d.driver), w.now)
	w.batch.Revisions = append(w.batch.Revisions, &Revision{next.UID, next.Generation, w.now, w.caller.Actor, cause, next.Spec})
	return w.emit(next, kind)
}

func beingDeleted(config *Config) error {
	return core.Errorf(wire.CodeBeingDeleted, "%s is being deleted, so only suspended can change. Create another config.", config.ID)
}
