package change

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

const (
	maxTitle  = 200
	maxReason = 2000
)

// request is a proposal whose own parts have been checked.
type request struct {
	title, reason string
	selected      *wire.Select
	patch         *document.Node
	documents     []document.Document
	pools         []wire.PoolRequest
	notBefore     time.Time
	strategy      Strategy
}

func readRequest(body *document.Node, within string) (*request, error) {
	sent, err := bind.Read[wire.ChangeRequest](body, "patch", "documents")
	if err != nil {
		return nil, err
	}
	var found faults
	req := &request{
		title: found.prose("/title", sent.Title, maxTitle), reason: found.prose("/reason", sent.Reason, maxReason),
		selected: sent.Select, patch: body.Get("patch"), strategy: readStrategy(*cmp.Or(sent.Strategy, &wire.Strategy{}), &found),
	}
	if req.title == "" {
		found.add("/title", wire.CodeRequired, "title is required: a few words that tell an approver what this is, such as Ubuntu 24.04.3.")
	}
	if sent.NotBefore != "" {
		req.notBefore = found.instant("/notBefore", sent.NotBefore)
	}
	// Zero is how a Go client leaves a number out, but nobody who writes it means the default.
	for _, name := range []string{"maxConcurrent", "maxFailedMachines"} {
		if text, _ := body.Get("strategy").Get(name).Scalar(); text == "0" {
			found.add("/strategy/"+name, wire.CodeOutOfRange, "%s must be 1 or more, or left out.", name)
		}
	}
	documents := body.Get("documents")
	switch pools := !body.Get("pools").IsNull(); {
	case pools && (req.selected != nil || !req.patch.IsNull() || !documents.IsNull()):
		found.add("/pools", wire.CodeConflictingFields, "A change has select and patch, or documents, or pools. Keep one of them.")
	case pools && within == "":
		req.pools = sent.Pools
		readPools(req.pools, &found)
	case !pools && documents.IsNull():
		req.narrow(within, &found)
		req.checkSelection(&found)
	case within != "":
		found.add("", wire.CodeConflictingFields, "This receiver reaches only the configs that its labelSelector matches. Send select and patch.")
	case req.selected != nil || !req.patch.IsNull():
		found.add("/documents", wire.CodeConflictingFields, "A change has select and patch, or else documents. Remove one.")
	default:
		if req.documents, _, err = document.Collect(documents); err != nil {
			return nil, err
		}
	}
	return req, found.err()
}

// narrow adds a selector to the request's own. Each is valid alone, so joining them can only add conditions.
func (r *request) narrow(selector string, found *faults) {
	if selector == "" {
		return
	}
	r.selected = cmp.Or(r.selected, &wire.Select{})
	own := strings.TrimSpace(r.selected.LabelSelector)
	if !machineconfig.ValidSelector(own) {
		found.add("/select/labelSelector", wire.CodeInvalidValue, "labelSelector must read like image=ubuntu.")
	}
	r.selected.LabelSelector = strings.Trim(selector+","+own, ",")
}

func (r *request) checkSelection(found *faults) {
	if r.patch.IsNull() || r.patch.Kind != document.Map || len(r.patch.Members) == 0 {
		found.add("/patch", wire.CodeRequired, "patch must say what to set, as in {amazonec2Config: {ami: ami-1}}. Or send documents, or pools.")
	}
	if r.selected == nil || reflect.DeepEqual(filterOf(*r.selected), wire.Filter{}) && r.selected.Role == "" {
		found.add("/select", wire.CodeRequired, "select must say which configs, as in {labelSelector: image=ubuntu}. An empty one would be all of them.")
	} else if role := r.selected.Role; role != "" && !slices.Contains(wire.PoolRoles(), role) {
		found.add("/select/role", wire.CodeInvalidValue, "role must be etcd, controlPlane or worker.")
	}
}

// filterOf trims each part, so that a blank one is seen to select nothing in particular.
func filterOf(s wire.Select) wire.Filter {
	trim := strings.TrimSpace
	filter := wire.Filter{
		FleetNamespace: trim(s.FleetNamespace), Driver: trim(s.Driver), State: trim(s.State), LabelSelector: trim(s.LabelSelector), Search: cmp.Or(trim(s.Search), trim(s.Name)),
		Cluster: trim(s.Cluster), ClusterSelector: trim(s.ClusterSelector), Health: trim(s.Health), Preset: trim(s.Preset),
	}
	if filter.Fields = append(filter.Fields, s.Fields...); s.InUse != nil {
		filter.InUse = strconv.FormatBool(*s.InUse)
	}
	return filter
}

// within points the faults of a part of the request into the whole.
func within(pointer string, err error) error {
	refusal, ok := errors.AsType[*core.Error](err)
	if !ok || len(refusal.Faults) == 0 {
		return err
	}
	moved := *refusal
	moved.Faults = slices.Clone(refusal.Faults)
	if refusal.Code == wire.CodeUnreadable {
		moved.Code, pointer = wire.CodeInvalid, "/select"
	}
	for i := range moved.Faults {
		moved.Faults[i].Pointer = pointer + moved.Faults[i].Pointer
	}
	return &moved
}
