package reconcile

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

type action int

const (
	// rest writes nothing. The step's obstacle says why, if anything is left to write.
	rest action = iota
	// verify reads the clusters from Rancher itself, before a write that could replace machines.
	verify
	create
	update
	remove
	// forget ends the record, since Rancher no longer has the object or it is no longer ours.
	forget
	// keep calls a deletion off, for the reason in the step's why.
	keep
)

// step is the next thing to do for a config.
type step struct {
	action   action
	obstacle *machineconfig.Obstacle
	why      string
	// needsOwner makes verify read the namespace's UID as well.
	needsOwner bool
	object     *machineconfig.Object // to create
	patch      rancher.Patch
	// repairs are the drifted fields that the patch takes back to their baseline.
	repairs []string
}

func blocked(state wire.State, reason, message string) step {
	return step{obstacle: &machineconfig.Obstacle{State: state, Reason: reason, Message: message}}
}

// decide is the whole of Paddock's judgement about Rancher, as a pure function of what is desired,
// the baseline, what is live, the usage and the consent. The config has been through observe.
func decide(config *machineconfig.Config, w world) step {
	owned := w.owns(config, w.live)
	switch {
	// While a pool holds up a deletion, its cluster still needs the object, or at least its values.
	case config.Removal != nil && !owned && (w.live != nil || config.Removal.Orphan || len(w.pools) == 0 || !config.Observed.Exists()):
		return step{action: forget}
	case w.live != nil && !owned:
		return blocked(wire.StateFailed, wire.ReasonNameTaken,
			"Rancher has an object of this name that is not this config's, and Paddock will not overwrite it. Release this config, then adopt that object.")
	case config.Removal != nil && config.Removal.Lapsed(w.now) && (w.live == nil || !w.live.Terminating):
		return step{action: keep, why: "The deletion was not carried out in time, and has lapsed."}
	case config.Spec.Suspended() && w.live == nil && config.Observed.Exists():
		return blocked(wire.StatePending, wire.ReasonGone, "The object was deleted in Rancher, and is not restored while the config is suspended.")
	case config.Spec.Suspended():
		return step{}
	case owned && optOutIgnored(config, w.live) && (config.Removal == nil || config.Removal.Orphan):
		return step{action: update, patch: rancher.Patch{Annotations: map[string]*string{machineconfig.NoCreatorAnnotation: nil}}}
	case config.Removal != nil && config.Removal.Orphan:
		return decideRelease(config, w)
	case w.live == nil && config.Removal != nil && !w.owns(config, w.last):
		return decideRemove(w)
	case w.live == nil && w.resting:
		return blocked(wire.StatePending, wire.ReasonGone, "The object was deleted in Rancher, and is about to be restored.")
	case w.live == nil:
		return decideCreate(config, w)
	case w.live.Terminating:
		return blocked(wire.StatePending, wire.ReasonTerminating, "Rancher is deleting the object, and waits for its finalizers.")
	case config.Removal != nil && w.live.Marks.UID != config.UID:
		return decideUnmarked(config, w)
	case config.Removal != nil:
		return decideRemove(w)
	default:
		return decideUpdate(config, w)
	}
}

func held(what string, config *machineconfig.Config, w world) step {
	message := what + " replace every machine of " + machineconfig.DescribePools(config.Rolled(w.pools)) + "."
	if config.Consent.Lapsed(w.pools, w.now) {
		return blocked(wire.StateHeld, wire.ReasonConsentLapsed, message+" The consent has lapsed, so an operator must roll it out again.")
	}
	return blocked(wire.StateHeld, wire.ReasonConsentRequired, message+" An operator must roll it out.")
}

func decideCreate(config *machineconfig.Config, w world) step {
	observed := &config.Observed
	mayCreate := config.Consents(w.pools, w.now) && (len(w.pools) == 0 || config.Consent.Create)
	fields, serial := observed.Seen(), observed.Written
	switch {
	case w.owns(config, w.last):
		// The watch vouches that these are the values the machines were made from. What is due follows
		// in a write of its own, so that repeating a restore whose reply was lost can undo nothing.
	case !mayCreate && observed.Exists():
		return held("It was deleted in Rancher, and Paddock has not been watching all the while, so the values last seen may be stale. Restoring them could", config, w)
	case !mayCreate:
		return held("A pool already refers to this name. Creating it could", config, w)
	case !observed.Exists() || len(config.DueFields()) > 0:
		fields, serial = config.WholeObject(), config.Serial
	}
	if !w.verified || w.namespaceUID == "" {
		return step{action: verify, needsOwner: true}
	}
	annotations := config.Spec.Annotations()
	if TakesOptOut(w.rancherVersion) {
		annotations[machineconfig.NoCreatorAnnotation] = "true"
	}
	owners := []machineconfig.Owner{namespaceOwner(config, w)}
	if observed.Owner.Name != "" {
		// Without it, whichever cluster Rancher renders next would take the config.
		owners = append(owners, observed.Owner.AsOwner())
	}
	return step{action: create, object: &machineconfig.Object{
		Namespace: config.ID.Namespace, Name: config.ID.Name, GenerateName: strings.TrimSuffix(wire.NamePrefix(config.GenerateName), "."),
		Fields: fields, Labels: config.Spec.Labels(), Annotations: annotations,
		Owners: owners,
		Marks:  machineconfig.Marks{Installation: w.installation, UID: config.UID, Serial: serial},
	}}
}

func decideUpdate(config *machineconfig.Config, w world) step {
	next := step{action: update, patch: metadataPatch(config)}
	next.patch.Fields = drivers.Values{}
	if config.Repairs(w.pools) && !w.resting && !w.closed {
		next.repairs = slices.Sorted(maps.Keys(config.Observed.Drift))
		for _, name := range next.repairs {
			next.patch.Fields[name] = config.Observed.Baseline[name]
		}
	}

	marks := machineconfig.Marks{Installation: w.installation, UID: config.UID, Serial: config.Observed.Written}
	if w.live.Marks.UID == config.UID {
		marks.Repair = w.live.Marks.Repair
	}
	if due := config.DueFields(); len(due) > 0 && config.Consents(w.pools, w.now) {
		maps.Copy(next.patch.Fields, due)
		// The serial travels with the values, so that a lost reply cannot spend a consent twice.
		marks.Serial = config.Serial
		next.patch.Marks = &marks
	} else if len(due) > 0 {
		next.obstacle = held("Changing "+strings.Join(slices.Sorted(maps.Keys(due)), ", ")+" would", config, w).obstacle
	}
	if repair := repairMark(config, w, next.patch.Fields); repair != "" {
		marks.Repair, next.patch.Marks = repair, &marks
	}
	if w.live.Marks.Installation != marks.Installation || w.live.Marks.UID != marks.UID {
		next.patch.Marks = &marks
	}

	patch, unprotected := &next.patch, !w.live.Protected()
	switch {
	case len(patch.Fields) > 0 && !w.verified, unprotected && w.namespaceUID == "":
		return step{action: verify, needsOwner: unprotected}
	case unprotected:
		patch.Owners = append(slices.Clone(w.live.Owners), namespaceOwner(config, w))
	case len(patch.Fields)+len(patch.Labels)+len(patch.Annotations) == 0 && patch.Marks == nil:
		return step{obstacle: next.obstacle}
	}
	return next
}

// metadataPatch holds the labels and annotations that are due, which need no consent.
func metadataPatch(config *machineconfig.Config) rancher.Patch {
	patch := rancher.Patch{Labels: map[string]*string{}, Annotations: map[string]*string{}}
	for path, due := range config.Due {
		var value *string
		if due.Value.IsSet() {
			value = new(due.Value.String())
		}
		if key, ok := path.Label(); ok {
			patch.Labels[key] = value
		} else if key, ok := path.Annotation(); ok {
			patch.Annotations[key] = value
		}
	}
	return patch
}

func decideRemove(w world) step {
	switch {
	case len(w.pools) > 0:
		return blocked(wire.StatePending, wire.ReasonInUse,
			"It is used by "+machineconfig.DescribePools(w.pools)+", and will be deleted only when it is not. To keep it in Rancher, release it.")
	case !w.verified:
		return step{action: verify}
	default:
		return step{action: remove}
	}
}

// decideUnmarked deletes nothing. The object may have been released since the backup that this database
// comes from, unless it was adopted so lately that it has yet to get its marks.
func decideUnmarked(config *machineconfig.Config, w world) step {
	if config.Observed.Generation > 0 {
		return step{action: keep, why: "The object no longer carried Paddock's marks, so it was not deleted."}
	}
	return step{action: update, patch: rancher.Patch{Marks: &machineconfig.Marks{Installation: w.installation, UID: config.UID, Serial: config.Observed.Written}}}
}

// decideRelease takes off the marks. The owner stays, or the nightly clean-up would take the object.
func decideRelease(config *machineconfig.Config, w world) step {
	if marks := w.live.Marks; marks.UID != config.UID && marks.Installation != w.installation {
		return step{action: forget}
	}
	return step{action: update, patch: rancher.Patch{Marks: &machineconfig.Marks{}}}
}

// namespaceOwner keeps Rancher's nightly clean-up away, which spares any object that has an owner.
// It must not be a controller, or Rancher would refuse to give the config to a cluster.
func namespaceOwner(config *machineconfig.Config, w world) machineconfig.Owner {
	return machineconfig.Owner{APIVersion: "v1", Kind: "Namespace", Name: config.ID.Namespace, UID: w.namespaceUID}
}
