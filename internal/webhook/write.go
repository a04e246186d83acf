package webhook

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// write is a receiver's action, about to be carried out for one call.
type write struct {
	configs  *machineconfig.Service
	receiver *Receiver
	caller   core.Caller
	options  machineconfig.Options
}

func (w write) do(ctx context.Context, asked request) (*Answer, error) {
	if w.receiver.Action == Apply {
		return w.apply(ctx, asked)
	}
	body, err := asked.one()
	if err != nil {
		return nil, err
	}
	var outcome *machineconfig.Outcome
	if w.receiver.Action == Create {
		outcome, err = outcomeOf(w.configs.Create(ctx, w.caller, body.Without(change.OrderKey), w.options))
	} else {
		outcome, err = w.change(ctx, body)
	}
	if err != nil {
		return nil, err
	}
	return answerOf(w.receiver.Action, outcome), nil
}

func outcomeOf(view *wire.MachineConfig, err error) (*machineconfig.Outcome, error) {
	if err != nil {
		return nil, err
	}
	return &machineconfig.Outcome{Items: []*wire.MachineConfig{view}, Replayed: view.Replayed}, nil
}

func (w write) apply(ctx context.Context, asked request) (*Answer, error) {
	documents, skipped, err := asked.all()
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, core.Errorf(wire.CodeInvalid, "The call holds no machine config. Send one or more requests or manifests.")
	}
	outcome, err := w.configs.Apply(ctx, w.caller, documents, w.options)
	if err != nil {
		return nil, err
	}
	answer := answerOf(Apply, outcome)
	answer.Skipped = skipped
	return answer, nil
}

// change patches or deletes.
func (w write) change(ctx context.Context, body *document.Node) (*machineconfig.Outcome, error) {
	at, patch, err := targetOf(w.receiver, body)
	if err != nil {
		return nil, err
	}
	filter := wire.Filter{FleetNamespace: at.namespace, LabelSelector: at.selector}
	switch {
	case at.name != "":
		return outcomeOf(w.changeNamed(ctx, at, patch))
	case at.namespace != "" && !w.caller.CanWithin(wire.RoleEditor, at.namespace):
		return nil, core.Errorf(wire.CodeForbidden, "Writing takes the editor role in %.80q.", at.namespace)
	case w.receiver.Action == Delete:
		return w.configs.DeleteMatching(ctx, w.caller, filter, w.options)
	default:
		return w.configs.PatchMatching(ctx, w.caller, filter, patch, w.options)
	}
}

// changeNamed ties the write to the generation whose labels matched. It calls the Service even if
// they do not, since a repeat is owed its first answer whatever has become of the config.
func (w write) changeNamed(ctx context.Context, at target, patch *document.Node) (view *wire.MachineConfig, err error) {
	id := wire.ID{Namespace: cmp.Or(at.namespace, wire.DefaultNamespace), Name: at.name}
	if at.selector != "" {
		if w.options.IfMatch, err = w.matchingGenerations(ctx, id, at.selector); err != nil {
			return nil, err
		}
	}
	if w.receiver.Action == Delete {
		view, err = w.configs.Delete(ctx, w.caller, id, w.options)
	} else {
		view, err = w.configs.MergePatch(ctx, w.caller, id, patch, w.options)
	}
	if err == nil || at.selector == "" {
		return view, err
	}
	switch code := core.AsError(err).Code; {
	case len(w.options.IfMatch) == 0 && (code == wire.CodeNotFound || code == wire.CodeStaleGeneration):
		return nil, core.Errorf(wire.CodeNotFound, "There is no machine config %.400q that the labelSelector matches.", id)
	case code == wire.CodeStaleGeneration:
		return w.changeNamed(ctx, at, patch)
	}
	return nil, err
}

// matchingGenerations gives the config's generation if the selector matches it, and else an empty list.
func (w write) matchingGenerations(ctx context.Context, id wire.ID, selector string) ([]int64, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	view, err := w.configs.Get(ctx, w.caller, id)
	switch {
	case err == nil && parsed.Matches(labels.Set(view.Labels)):
		return []int64{view.Generation}, nil
	case err == nil || core.AsError(err).Code == wire.CodeNotFound:
		return []int64{}, nil
	}
	return nil, err
}

// target is which configs a patch or a delete is for. Its selector includes the receiver's own.
type target struct{ namespace, name, selector string }

// targetOf takes the target out of a request, and gives what remains as the patch.
func targetOf(receiver *Receiver, body *document.Node) (target, *document.Node, error) {
	if body.Kind != document.Map {
		return target{}, nil, core.Errorf(wire.CodeInvalid, "The request must be an object.")
	}
	var found faults
	take := func(key string) string {
		node := body.Get(key)
		body = body.Without(key)
		text, _ := node.Scalar()
		if text = strings.TrimSpace(text); node != nil && text == "" {
			// Most likely a variable was not set, and passing over it would reach more configs.
			found.add(key, wire.CodeInvalidValue, "%s must be a string that is not empty. Give it a value, or leave it out.", key)
		}
		return text
	}
	at := target{take("fleetNamespace"), take("name"), take("labelSelector")}
	// Each selector is valid alone, so joining them can only add conditions.
	if !machineconfig.ValidSelector(at.selector) {
		found.add("labelSelector", wire.CodeInvalidValue, selectorAdvice)
	}
	at.selector = strings.Trim(receiver.LabelSelector+","+at.selector, ",")
	if len(found) == 0 && at.name == "" && !requiresLabel(at.selector) {
		found.add("labelSelector", wire.CodeRequired, "A %s needs a name, or a labelSelector that requires some label, as in team=ledger.", receiver.Action)
	}
	if receiver.Action == Delete && len(body.Members) > 0 {
		found = append(found, wire.Fault{
			Pointer: core.Pointer(body.Members[0].Key), Code: wire.CodeUnknownMember,
			Detail: "A delete takes only fleetNamespace, name and labelSelector. Remove everything else.",
		})
	}
	if receiver.Action == Patch && len(body.Members) == 0 {
		found = append(found, wire.Fault{Code: wire.CodeRequired, Detail: "The patch changes nothing. Add a driver block, labels or annotations."})
	}
	return at, body, found.err()
}

// requiresLabel is false for a selector, such as env!=prod, that matches every config without labels.
func requiresLabel(selector string) bool {
	requirements, _ := labels.ParseToRequirements(selector)
	return slices.ContainsFunc(requirements, func(requirement labels.Requirement) bool {
		return !slices.Contains([]selection.Operator{selection.NotEquals, selection.NotIn, selection.DoesNotExist}, requirement.Operator())
	})
}
