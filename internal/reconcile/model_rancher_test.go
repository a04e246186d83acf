package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/rancher"
	mc "github.com/paddock/paddock/machineconfig"
)

// modelRancher holds one name, its pools and a watch that delivers only when told to.
type modelRancher struct {
	id       wire.ID
	defaults drivers.Values
	object   *mc.Object
	// clusters holds the one pool of each cluster, by the cluster's name.
	clusters map[string]mc.Pool
	version  int
	writes   int
	backlog  []watchEvent

	// built is what the object last held, and so what any machines were made from.
	built drivers.Values

	// around wraps each call, to fail it, lose its reply, or let something else happen meanwhile.
	around func(call func() error) error
	// judge sees the fields that one of Paddock's writes changes.
	judge func(changed drivers.Values, creating bool)
	// held lists every value that each field has had.
	held map[string][]drivers.Value
}

type watchEvent struct {
	object  *mc.Object
	deleted bool
}

var errCrash = errors.New("the process died")

func refusal(reason rancher.Reason) error { return &rancher.Error{Reason: reason, Message: "model"} }

func (r *modelRancher) pools() []mc.Pool {
	var pools []mc.Pool
	for _, cluster := range slices.Sorted(maps.Keys(r.clusters)) {
		pools = append(pools, r.clusters[cluster])
	}
	return pools
}

// change stores an edited copy of the object, as Kubernetes would.
func (r *modelRancher) change(from *mc.Object, edit func(*mc.Object)) {
	next := *from
	next.Fields, next.Labels = drivers.Values{}, map[string]string{}
	maps.Copy(next.Fields, from.Fields)
	maps.Copy(next.Labels, from.Labels)
	edit(&next)
	maps.DeleteFunc(next.Fields, func(_ string, value drivers.Value) bool { return !value.IsSet() })
	for name, value := range r.defaults {
		if !next.Fields[name].IsSet() {
			next.Fields[name] = value
		}
	}
	if r.object == nil || !maps.EqualFunc(next.Fields, from.Fields, drivers.Value.Equal) {
		next.Generation++
	}
	r.version++
	next.ResourceVersion = strconv.Itoa(r.version)
	r.object, r.built = &next, next.Fields
	r.backlog = append(r.backlog, watchEvent{object: &next})
	for _, name := range modelFields {
		r.held[name] = append(r.held[name], next.Fields[name])
	}
}

func (r *modelRancher) remove() {
	last := *r.object
	r.version++
	last.ResourceVersion = strconv.Itoa(r.version)
	r.object, r.backlog = nil, append(r.backlog, watchEvent{&last, true})
}

// upgrade adds a defaulted field, which shows on reads although nothing was written.
func (r *modelRancher) upgrade(name string) {
	r.defaults[name] = drivers.Text("new")
	if r.object != nil {
		next := *r.object
		next.Fields = maps.Clone(next.Fields)
		next.Fields[name] = r.defaults[name]
		r.object = &next
	}
}

func (r *modelRancher) write(from *mc.Object, edit func(*mc.Object)) *mc.Object {
	before, creating := r.built, r.object == nil
	r.writes++
	r.change(from, edit)
	changed := drivers.Values{}
	for _, name := range modelFields {
		if !r.built[name].Equivalent(before[name]) {
			changed[name] = r.built[name]
		}
	}
	r.judge(changed, creating)
	return r.object
}

func (r *modelRancher) call(do func() (*mc.Object, error)) (result *mc.Object, err error) {
	if err := r.around(func() error { result, err = do(); return err }); err != nil {
		return nil, err
	}
	return result, nil
}

func (r *modelRancher) Get(context.Context, *drivers.Driver, string, string) (*mc.Object, error) {
	return r.call(func() (*mc.Object, error) {
		if r.object == nil {
			return nil, refusal(rancher.NotFound)
		}
		return r.object, nil
	})
}

func (r *modelRancher) Create(_ context.Context, _ *drivers.Driver, object *mc.Object) (*mc.Object, error) {
	return r.call(func() (*mc.Object, error) {
		if r.object != nil {
			return nil, refusal(rancher.AlreadyExists)
		}
		return r.write(object, func(next *mc.Object) { next.UID = fmt.Sprint("uid-", r.version) }), nil
	})
}

func (r *modelRancher) Update(_ context.Context, _ *drivers.Driver, live *mc.Object, patch rancher.Patch) (*mc.Object, error) {
	return r.call(func() (*mc.Object, error) {
		switch {
		case r.object == nil:
			return nil, refusal(rancher.NotFound)
		case r.object.ResourceVersion != live.ResourceVersion:
			return nil, refusal(rancher.Conflict)
		}
		return r.write(r.object, func(next *mc.Object) {
			maps.Copy(next.Fields, patch.Fields)
			for key, value := range patch.Labels {
				if delete(next.Labels, key); value != nil {
					next.Labels[key] = *value
				}
			}
			if patch.Marks != nil {
				next.Marks = *patch.Marks
			}
			if patch.Owners != nil {
				next.Owners = patch.Owners
			}
		}), nil
	})
}

func (r *modelRancher) Delete(context.Context, *drivers.Driver, *mc.Object) error {
	panic("nobody asked for a deletion")
}

func (r *modelRancher) Verify(context.Context, string, bool) (usage mc.Usage, uid string, err error) {
	err = r.around(func() error {
		usage = mc.Usage{{Kind: "DigitaloceanConfig", Name: r.id.Name}: r.pools()}
		return nil
	})
	return usage, "namespace-uid", err
}

func (r *modelRancher) UsageBy(ctx context.Context, cluster wire.ID) (mc.Usage, error) {
	usage, _, err := r.Verify(ctx, cluster.Namespace, false)
	for ref, pools := range usage {
		usage[ref] = slices.DeleteFunc(pools, func(pool mc.Pool) bool { return pool.Cluster != cluster.Name })
	}
	return usage, err
}

func (r *modelRancher) NamespaceUID(context.Context, string) (string, error) {
	return "namespace-uid", r.around(func() error { return nil })
}

// render lets the first cluster that names the object take it, as Rancher does before it makes any machine.
func (r *modelRancher) render() {
	if pools := r.pools(); r.object != nil && r.object.OwnerCluster().Name == "" && len(pools) > 0 {
		r.change(r.object, func(next *mc.Object) {
			next.Owners = append(slices.Clone(next.Owners), mc.ClusterRef{Name: pools[0].Cluster, UID: pools[0].ClusterUID}.AsOwner())
		})
	}
}

// reached gives the pools whose machines follow the object: its owner's, or any while it has none.
func (r *modelRancher) reached() []mc.Pool {
	owner := r.object.OwnerCluster().Name
	return slices.DeleteFunc(r.pools(), func(pool mc.Pool) bool { return owner != "" && pool.Cluster != owner })
}
