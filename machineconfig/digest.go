package machineconfig

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// fingerprint stands for all that a plan shows of one config, and for the secrets that it masks.
// subject names the config. It is not keyed, so it must never leave the server.
func fingerprint(subject string, config *Config, plan *wire.Plan, sent Spec) [sha256.Size]byte {
	text := make([]byte, 0, 1024)
	word := func(words ...string) {
		for _, word := range words {
			text = append(binary.AppendUvarint(text, uint64(len(word))), word...)
		}
	}
	value := func(values ...drivers.Value) {
		for _, value := range values {
			word(string(value.Type()), value.String(), strconv.Itoa(len(value.Items())))
			word(value.Items()...)
		}
	}
	field := func(section, name string, from, to drivers.Value) {
		word(section, name)
		value(from, to)
		if path := FieldPath(name); drivers.IsMasked(from) || drivers.IsMasked(to) {
			value(config.Spec[path], config.Due[path].Value, config.Observed.Drift[name])
			// Otherwise a right guess at the secret of a preset or a revision would give the digest of using that.
			word(strconv.FormatBool(sent[path].IsSet() && !drivers.IsMasked(sent[path])))
		}
	}
	word(subject, config.Driver, string(plan.Action), strconv.FormatBool(plan.Creates))
	for _, change := range plan.Changes {
		field("change", change.Field, change.From, change.To)
	}
	for _, drift := range plan.Drift {
		field("drift", drift.Field, drift.Desired, drift.Actual)
	}
	if len(plan.Replaces) > 0 {
		for i, pool := range config.rolled() {
			word("pool", pool.Key(), pool.ClusterUID, strconv.Itoa(plan.Replaces[i].Machines))
		}
	}
	return sha256.Sum256(text)
}

// bind gives one config's plan its digest, and makes it part of the whole write's.
func (w *writing) bind(config *Config, plan *wire.Plan) {
	if plan.Action == wire.ActionNone {
		plan.Digest = w.digestOf()
		return
	}
	subject := config.UID
	if config.Generation == 1 && (plan.Action == wire.ActionCreate || plan.Action == wire.ActionAdopt) {
		subject = config.ID.String()
	}
	if w.drawn[config.ID] {
		subject = config.ID.Namespace + "/" + config.GenerateName + "-*" // each attempt draws another name
	}
	print := fingerprint(subject, config, plan, w.sent)
	w.prints, plan.Digest = append(w.prints, print), w.digestOf(print)
}

// digestOf does not depend on the order of a file's documents.
func (w *writing) digestOf(prints ...[sha256.Size]byte) string {
	slices.SortFunc(prints, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	all := []byte("plan")
	for _, print := range prints {
		all = append(all, print[:]...)
	}
	return w.digest(all)
}

// conclude holds a write that has been planned in full to the plan that its caller has seen.
func (w *writing) conclude(err error) error {
	if refusal, ok := errors.AsType[*core.Error](err); ok && refusal.Plan != nil {
		refusal.Plan.Digest = w.digestOf(w.prints...)
	}
	if err != nil {
		return err
	}
	w.outcome.Digest = w.digestOf(w.prints...)
	if seen := w.options.PlanDigest; seen == "" || seen == w.outcome.Digest {
		return w.forbidden
	}
	if w.single {
		return PlanChanged(w.outcome.Items[0].Plan)
	}
	return PlanChanged(w.outcome.Plan())
}

// PlanChanged refuses a consent to another plan than this one.
func PlanChanged(plan *wire.Plan) error {
	refusal := core.Errorf(wire.CodePlanChanged, "The plan is not the one that was reviewed. Nothing was stored. Review it again.")
	refusal.Plan = plan
	return refusal
}
