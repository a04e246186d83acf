package reconcile

import (
	"maps"
	"time"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

// world is what is known of Rancher for one config.
type world struct {
	installation string
	now          time.Time
	// rancherVersion is as Rancher last gave it.
	rancherVersion string
	driver         *drivers.Driver
	// live is the object that has the config's name, or nil if there is none.
	live *machineconfig.Object
	// last is how that object ended, if the watch saw it go.
	last  *machineconfig.Object
	pools []machineconfig.Pool
	// poolsWatched means that the watch of the clusters is working.
	poolsWatched bool
	// verified means that pools is known to hold for the next write, as does namespaceUID if that write needs it.
	verified     bool
	namespaceUID string
	// resting holds back a repair or a restore, so that a fight with another tool cannot spin.
	resting bool
	// closed means that a rollout rule lets no machine of these pools be replaced now.
	closed bool
}

// owns reports whether an object is the config's. A name proves nothing.
func (w world) owns(config *machineconfig.Config, object *machineconfig.Object) bool {
	if object == nil {
		return false
	}
	marks := object.Marks
	if marks.Installation == w.installation && marks.UID == config.UID {
		return true
	}
	// A tool that replaces the whole object strips the marks, and an adopted one has yet to get them.
	justAdopted := config.Observed.Generation == 0
	return object.UID == config.Observed.ObjectUID && (marks.UID == "" || marks.UID == config.UID || justAdopted)
}

// observe folds what Rancher holds into the config: which due writes have landed, what the baseline
// now is, and what has drifted from it. It does no I/O, and seeing the same twice changes nothing.
func observe(config *machineconfig.Config, w world) {
	config.Observed.Pools, config.Observed.Missing = w.pools, w.live == nil && config.Observed.Exists()
	object := w.live
	if object == nil {
		object = w.last
	}
	if !w.owns(config, object) {
		return
	}
	observed := &config.Observed
	serial := int64(0)
	if object.Marks.UID == config.UID {
		serial = object.Marks.Serial
	}
	// Paddock raises an object's serial only with due fields, which stay due until it has seen that.
	if serial > config.Serial || serial > observed.Written && observed.Exists() && len(config.DueFields()) == 0 {
		rewind(config, serial)
	}
	if !observed.Exists() {
		firstBaseline(config, w.driver, object, serial)
	}
	if serial > observed.Written {
		land(config, w.driver, object, serial)
	}
	dropSatisfied(config, w.driver, object)
	compare(observed, w.driver, object)

	observed.ObjectUID, observed.ResourceVersion, observed.ObjectGeneration = object.UID, object.ResourceVersion, object.Generation
	observed.Owner = object.OwnerCluster()
	if len(config.DueFields()) == 0 && w.live != nil {
		config.Consent = nil
		observed.Rewound = observed.Rewound && len(observed.Drift) > 0
	}
}

// rewind handles an object that has received writes which the database does not remember. The
// database must come from a backup, so its baseline and any consent in it are out of date.
func rewind(config *machineconfig.Config, serial int64) {
	config.Renumber(max(config.Serial, serial))
	config.Consent, config.Observed.Written, config.Observed.Rewound = nil, serial, true
}

// firstBaseline takes the baseline of an object that Paddock created. If the reply was lost and the
// object has been edited since, what it held at first is worked out from the request and the defaults.
func firstBaseline(config *machineconfig.Config, driver *drivers.Driver, object *machineconfig.Object, serial int64) {
	baseline := drivers.Values{}
	maps.Copy(baseline, object.Fields)
	config.Observed.Baseline = baseline
	if object.Generation <= 1 {
		return
	}
	for _, field := range driver.Fields {
		path := machineconfig.FieldPath(field.Name)
		if field.Rancher != "" && !field.Unsupported && config.Due[path].Serial <= serial {
			machineconfig.Put(baseline, field.Name, machineconfig.Stored(driver, field.Name, config.Spec[path]))
		}
	}
}

// land takes note of a write that carried the serial, whether or not its reply arrived.
func land(config *machineconfig.Config, driver *drivers.Driver, object *machineconfig.Object, serial int64) {
	observed := &config.Observed
	seen := observed.Seen()
	untouchedSince := object.Generation <= 1 || object.UID == observed.ObjectUID && object.Generation <= observed.ObjectGeneration+1
	for path, due := range config.Due {
		name, isField := path.Field()
		switch {
		case !isField:
		case due.Serial <= serial && untouchedSince:
			rebase(observed, name, object.Fields[name])
			delete(config.Due, path)
		case due.Serial <= serial:
			rebase(observed, name, machineconfig.Stored(driver, name, due.Value))
			delete(config.Due, path)
		case !object.Fields[name].Equivalent(seen[name]):
			// The write carried an earlier value of a field that has been changed again.
			rebase(observed, name, object.Fields[name])
		}
	}
	observed.Written = serial
}

func rebase(observed *machineconfig.Observed, name string, value drivers.Value) {
	machineconfig.Put(observed.Baseline, name, value)
	delete(observed.Drift, name)
}

// dropSatisfied clears what is due and already so.
func dropSatisfied(config *machineconfig.Config, driver *drivers.Driver, object *machineconfig.Object) {
	for path, due := range config.Due {
		if satisfies(object, driver, path, due.Value) {
			if name, isField := path.Field(); isField {
				rebase(&config.Observed, name, object.Fields[name])
			}
			delete(config.Due, path)
		}
	}
}

func satisfies(object *machineconfig.Object, driver *drivers.Driver, path machineconfig.Path, value drivers.Value) bool {
	if name, isField := path.Field(); isField {
		return machineconfig.Stored(driver, name, value).Equivalent(object.Fields[name])
	}
	entries := object.Labels
	key, isLabel := path.Label()
	if !isLabel {
		key, _ = path.Annotation()
		entries = object.Annotations
	}
	actual, present := entries[key]
	return present == value.IsSet() && actual == value.String()
}

// compare finds the drift. What differs only because Rancher's schema changed goes into the baseline.
func compare(observed *machineconfig.Observed, driver *drivers.Driver, object *machineconfig.Object) {
	// Kubernetes counts every write to a field, so without a new generation nobody wrote one.
	unwritten := object.UID == observed.ObjectUID && object.Generation == observed.ObjectGeneration
	names := maps.Clone(observed.Baseline)
	maps.Copy(names, object.Fields)
	drift := drivers.Values{}
	for name := range names {
		base, actual := observed.Baseline[name], object.Fields[name]
		_, wasDrifted := observed.Drift[name]
		field := driver.Field(name)
		unknown := field == nil || field.Unsupported
		appeared := !base.IsSet() && (unknown || actual.Equivalent(field.Default))
		// Rancher gives every string and boolean a default, so one can only vanish with its schema.
		vanished := !actual.IsSet() && (unknown || base.Type() != drivers.TypeList)
		if actual.Equivalent(base) || unwritten && !wasDrifted || appeared || vanished {
			machineconfig.Put(observed.Baseline, name, actual)
		} else {
			drift[name] = actual
		}
	}
	observed.Drift = drift
}
