package machineconfig

import (
	"fmt"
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
		if preset = w.rules.Preset(namespace, req.preset.text); preset == nil {
			return core.Refuse(wire.CodeInvalid, append(slices.Clone(req.faults), req.fault(req.preset.at, wire.CodeUnknownPreset,
				"There is no preset %s for %s.", core.Quote(req.preset.text), core.Quote(namespace)))...)
		}
	}
	d := draftNew(w.catalog, req, preset)
	if err := d.refusal(); err != nil {
		return err
	}
	id := wire.ID{Namespace: namespace, Name: name}
	for id.Name == "" || name == "" && w.named[id] {
		id.Name = generateName(req.generateName.text)
	}
	w.named[id] = true
	if req.name.text != "" && name == "" {
		d.warnings = append(d.warnings, req.fault(req.name.at, wire.CodeNameNotKept,
			"Its name in Rancher is %s, not %s. An operator can keep the names that pools refer to.", id.Name, req.name.text))
	}
	config := w.newConfig(id, req.generateName.text, d)
	config.Preset, config.Managers = preset, takeOver(d, w.manager())
	config.Observed = Observed{Pools: pools, Obstacle: w.outage}
	return w.revise(d, config, "create")
}

func (w *writing) newConfig(id wire.ID, generateName string, d *draft) *Config {
	return &Config{ID: id, UID: core.NewID(), GenerateName: generateName, Driver: d.driver.Name, CreatedAt: w.now}
}

// edit stores a request as a change to a config.
func (w *writing) edit(old *Config, req *request, mode editMode) error {
	d := draftEdit(req, w.driverOf(old), old, mode, w.manager())
	if err := d.refusal(); err != nil {
		return err
	}
	next := old.Clone()
	if mode != applying {
		next.Managers = takeOver(d, w.manager())
		return w.revise(d, next, "update")
	}
	var conflicts []wire.Fault
	if next.Managers, conflicts = share(d, w.manager()); len(conflicts) > 0 && !w.options.Force {
		return core.Refuse(wire.CodeFieldConflict, conflicts...)
	}
	return w.revise(d, next, "update")
}

// revise makes a valid draft the config's next generation, if roles, policies, quotas and consent allow.
func (w *writing) revise(d *draft, next *Config, cause string) error {
	changed := changedPaths(d.oldSpec(), d.spec)
	if d.old != nil && len(changed) == 0 {
		if !maps.EqualFunc(d.old.Managers, next.Managers, slices.Equal) {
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
	if slices.Contains(changed, driftPolicyPath) && d.spec.DriftPolicy() == wire.DriftEnforce {
		if err := w.caller.Require(wire.RoleOperator, next.ID.Namespace, "Setting driftPolicy to enforce"); err != nil {
			return err
		}
	}

	plan := w.advance(d, next, changed)
	var overridden []string
	var err error
	if !onlySuspends {
		if overridden, err = w.judge(d, next); err != nil {
			return err
		}
	}
	if d.old == nil {
		if err := w.countTowardsQuota(d, next); err != nil {
			return err
		}
	}
	if err := w.takeConsent(d, next, plan, w.options.AllowRollout); err != nil {
		return err
	}

	kind := wire.EventUpdated
	if d.old == nil {
		kind = wire.EventCreated
	}
	event := w.record(d, next, kind, cause)
	event.Changes, event.Consented, event.Overridden = plan.Changes, plan.Replaces, overridden
	planReleased(d, next, plan, changed)
	w.answer(next, plan, d.warnings)
	return nil
}

// advance gives the config its new Spec and the work that follows from it, and plans that work.
func (w *writing) advance(d *draft, next *Config, changed []Path) *wire.Plan {
	next.Spec, next.UpdatedAt = d.spec, w.now
	next.Generation++
	next.Serial++
	plan := newPlan(wire.ActionCreate)
	plan.Changes = changesBetween(d.driver, d.oldSpec(), d.spec)
	if d.old == nil {
		addPools(plan, poolUses(next.Observed.Pools))
		return plan
	}

	plan.Action = wire.ActionUpdate
	// Taking back a change that may be on its way to Rancher could be a second replacement.
	underWay := d.old.Consent != nil && d.old.State() == wire.StatePending
	rolls := false
	for _, path := range changed {
		if path.isSetting() {
			continue
		}
		next.Due[path] = Due{d.spec[path], next.Serial}
		_, isField := path.Field()
		if _, wasDue := d.old.Due[path]; isField && wasDue {
			// Consent was to a set of values, and part of that set may not work without the rest.
			next.Consent, rolls = nil, rolls || underWay
		}
	}
	if pools := next.Observed.Pools; len(pools) > 0 {
		if rolls || slices.ContainsFunc(disruptions(next, d.driver), func(path Path) bool { return slices.Contains(changed, path) }) {
			planReplacement(plan, next, d.driver)
			d.warnings = append(d.warnings, frozenWarnings(d, pools, changed)...)
		}
	}
	return plan
}

// planReleased adds the replacement that a change of settings sets off. It needs no consent of its
// own: it has an earlier one, or that of the operator who chose enforce.
func planReleased(d *draft, next *Config, plan *wire.Plan, changed []Path) {
	pools := next.Observed.Pools
	if len(pools) == 0 || len(plan.Replaces) > 0 || d.old == nil || d.spec.Suspended() || !slices.ContainsFunc(changed, Path.isSetting) {
		return
	}
	var warning wire.Fault
	switch {
	case d.spec.DriftPolicy() == wire.DriftEnforce && len(next.Observed.Drift) > 0 && !next.Observed.Rewound:
		warning = d.about(driftPolicyPath, wire.CodeReplacesMachines, "enforce now repairs the drift, which replaces every machine of %s.", DescribePools(pools))
	case d.old.Spec.Suspended() && len(disruptions(next, d.driver)) > 0 && next.Consents(pools):
		warning = d.about(suspendedPath, wire.CodeReplacesMachines, "A change that has consent is now written, which replaces every machine of %s.", DescribePools(pools))
	default:
		return
	}
	addPools(plan, poolUses(pools))
	d.warnings = append(d.warnings, warning)
}

// record adds a new generation to the batch: the config, its revision and its event.
func (w *writing) record(d *draft, next *Config, kind wire.EventType, cause string) *wire.Event {
	w.batch.save(next, reindex(next, d.driver), w.now)
	w.batch.Revisions = append(w.batch.Revisions, &Revision{next.UID, next.Generation, w.now, w.caller.Actor, cause, next.Spec})
	return w.emit(next, kind)
}

// takeConsent refuses a plan that replaces machines unless an operator consents, and stores the consent.
func (w *writing) takeConsent(d *draft, next *Config, plan *wire.Plan, given bool) error {
	if len(plan.Replaces) == 0 {
		return nil
	}
	pools := DescribePools(next.Observed.Pools)
	if d.old != nil && !next.Observed.Exists() {
		d.warnings = append(d.warnings, d.req.fault(d.req.blockAt, wire.CodeConsentNeeded,
			"Paddock has yet to see this config in Rancher, so consent is to creating it with all its values, and not only to the changes."))
	}
	if !given && w.options.DryRun {
		d.warnings = append(d.warnings, d.req.fault(d.req.blockAt, wire.CodeConsentNeeded, "This replaces every machine of %s, so it needs an operator's consent.", pools))
		return nil
	}
	consent := &Consent{Serial: next.Serial, Create: !next.Observed.Exists()}
	advice := "That takes an operator's consent."
	for _, pool := range plan.Replaces {
		consent.Pools = append(consent.Pools, pool.Key())
		if limit := w.options.ConsentPools; given && len(limit) > 0 &&
			!slices.Contains(limit, pool.Key()) && !slices.Contains(limit, next.ID.Namespace+"/"+pool.Key()) {
			given, advice = false, "That is more than you consented to. Review the plan again."
		}
	}
	if !given {
		refusal := core.Refuse(wire.CodeRolloutRequired, d.req.fault(d.req.blockAt, wire.CodeRolloutRequired, "Writing %s replaces every machine of %s. %s", next.ID, pools, advice))
		refusal.Plan = plan
		return refusal
	}
	next.Consent = consent
	return w.caller.Require(wire.RoleOperator, next.ID.Namespace, "Consent to replacing machines")
}

// judge applies the policies, and gives the soft ones that the caller overrode.
func (w *writing) judge(d *draft, next *Config) (overridden []string, err error) {
	var denials []wire.Fault
	for _, verdict := range w.verdicts(d, next) {
		fault := d.req.fault(d.req.blockAt, wire.CodePolicyDenied, "Policy %s: %s", verdict.Policy, verdict.Message)
		switch {
		case verdict.Enforcement == Advisory:
			fault.Code = wire.CodePolicyAdvisory
			d.warnings = append(d.warnings, fault)
		case verdict.Enforcement == Soft && w.options.Override:
			overridden = append(overridden, verdict.Policy)
			fault.Code, fault.Detail = wire.CodePolicyOverridden, fault.Detail+" (overridden)"
			d.warnings = append(d.warnings, fault)
		case verdict.Enforcement == Soft:
			fault.Code = wire.CodeSoftPolicy
			denials = append(denials, fault)
		default:
			denials = append(denials, fault)
		}
	}
	if len(denials) > 0 {
		return nil, core.Refuse(wire.CodePolicyDenied, denials...)
	}
	if len(overridden) > 0 {
		err = w.caller.Require(wire.RoleOperator, next.ID.Namespace, "Overriding a policy")
	}
	return overridden, err
}

func (w *writing) verdicts(d *draft, next *Config) []Verdict {
	return w.rules.Judge(w.ctx, next.ID.Namespace, func() Review {
		return newReview(w.caller, d.driver, d.old, next)
	})
}

// countTowardsQuota is exact on any number of replicas, because writes happen one after another.
func (w *writing) countTowardsQuota(d *draft, config *Config) error {
	namespace := config.ID.Namespace
	quota := w.rules.Quota(namespace)
	if quota == nil {
		return nil
	}
	if w.counts[namespace] == nil {
		counts, err := w.reader.Count(w.ctx, Query{Scope: core.Scope{Namespaces: []string{namespace}}})
		if err != nil {
			return fmt.Errorf("count the configs of %s: %w", namespace, err)
		}
		w.counts[namespace] = map[string]int{}
		for _, count := range counts {
			w.counts[namespace][count.Driver] += count.Configs
		}
	}
	byDriver, total := w.counts[namespace], 0
	for _, n := range byDriver {
		total += n
	}
	exceeded := func(limit int, noun string) error {
		return core.Refuse(wire.CodeQuotaExceeded, d.req.fault(d.req.namespace.at, wire.CodeQuotaExceeded,
			"The quota of %s allows %s. Delete one, or ask an administrator to raise it.", namespace, core.Count(limit, noun)))
	}
	if limit := quota.MaxConfigs; limit != nil && total >= *limit {
		return exceeded(*limit, "config")
	}
	if limit, limited := quota.MaxConfigsPerDriver[config.Driver]; limited && byDriver[config.Driver] >= limit {
		return exceeded(limit, config.Driver+" config")
	}
	byDriver[config.Driver]++
	return nil
}

func beingDeleted(config *Config) error {
	return core.Errorf(wire.CodeBeingDeleted, "%s is being deleted, so only suspended can change. Create another config.", config.ID)
}
