package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// poolFilterFlags select pools.
type poolFilterFlags struct {
	AllNamespaces bool `short:"A" group:"Filters:" help:"Every namespace that you may read, as is the default without -n."`
	clusterFlags
	Role   string   `complete:"role" group:"Filters:" help:"etcd, controlPlane or worker."`
	Config string   `complete:"config" placeholder:"NAME" group:"Filters:" help:"The machine config that it uses."`
	Runs   []string `sep:"none" placeholder:"FIELD=VALUE" group:"Filters:" help:"A value that some machine of the pool really has. May be repeated."`
	Image  string   `group:"Filters:" help:"An image that some machine of the pool really has, whatever its driver calls the field."`
}

// clusterFlags select pools, or the configs that such pools use.
type clusterFlags struct {
	Cluster         string   `complete:"cluster" placeholder:"NAME" group:"Filters:" help:"The cluster."`
	ClusterSelector string   `placeholder:"SELECTOR" group:"Filters:" help:"The cluster's labels, as in env=prod."`
	Health          []string `complete:"health" group:"Filters:" help:"Healthy, Degraded, Rolling, Stalled, Failing, Blocked or Unknown, or several with commas."`
}

func (f *poolFilterFlags) filter(s *session) wire.PoolFilter {
	filter := wire.PoolFilter{
		Cluster: f.Cluster, ClusterSelector: f.ClusterSelector, Role: f.Role, Health: strings.Join(f.Health, ","), Config: f.Config, Runs: f.Runs, Image: f.Image,
	}
	if !f.AllNamespaces {
		filter.FleetNamespace = s.namespace
	}
	return filter
}

// poolID reads CLUSTER/POOL or NAMESPACE/CLUSTER/POOL.
func (s *session) poolID(name string) (wire.PoolID, error) {
	parts := strings.Split(name, "/")
	if len(parts) == 2 {
		parts = append([]string{cmp.Or(s.namespace, wire.DefaultNamespace)}, parts...)
	}
	switch {
	case len(parts) != 3 || !core.ValidNamespace(parts[0]) || !isSegment(parts[1]) || !isSegment(parts[2]):
		return wire.PoolID{}, failf(exitUsage, "%q cannot name a pool. Write CLUSTER/POOL or NAMESPACE/CLUSTER/POOL; paddock pools -o name lists them.", name)
	case s.namespace != "" && s.namespace != parts[0]:
		return wire.PoolID{}, failf(exitUsage, "%s is not in the namespace that -n names. Leave -n out.", name)
	}
	return wire.PoolID{FleetNamespace: parts[0], Cluster: parts[1], Pool: parts[2]}, nil
}

type listPools struct {
	Names  []string `arg:"" optional:"" name:"pool" complete:"pool" help:"CLUSTER/POOL or NAMESPACE/CLUSTER/POOL. Without any, all that match."`
	Watch  bool     `short:"w" xor:"limit,cursor" help:"Go on printing each pool as it changes."`
	Limit  uint     `xor:"limit" placeholder:"N" help:"Stop after this many. The default is all."`
	Cursor string   `xor:"cursor" help:"Go on where an earlier --limit stopped."`
	outputFlags
	poolFilterFlags
}

func (c *listPools) Run(s *session) error {
	out := newPrinter(s, c.outputFlags, poolLayout)
	if len(c.Names) > 0 {
		return c.named(s, out)
	}
	read := func() (wire.List[*wire.Pool], error) { return s.api.Pools(c.filter(s)).Take(s.ctx, c.Cursor, c.Limit) }
	if c.Watch {
		return poll(s, out, s.poolNow, func() ([]*wire.Pool, error) {
			list, err := read()
			return list.Items, err
		})
	}
	list, err := read()
	if err != nil {
		return err
	}
	return out.list(list)
}

func (c *listPools) named(s *session, out *printer[*wire.Pool]) error {
	if !reflect.ValueOf(c.poolFilterFlags).IsZero() || c.Limit > 0 || c.Cursor != "" {
		return failf(exitUsage, "Give either names or filters.")
	}
	ids := make([]wire.PoolID, len(c.Names))
	for i, name := range c.Names {
		var err error
		if ids[i], err = s.poolID(name); err != nil {
			return err
		}
	}
	var pools []*wire.Pool
	missing := forEach(s, ids, func(id wire.PoolID) error {
		pool, err := s.api.Pool(s.ctx, id)
		if err == nil {
			pools = append(pools, pool)
		}
		return err
	})
	if !c.Watch || missing != nil {
		return cmp.Or(out.named(pools, len(ids)), missing)
	}
	return poll(s, out, s.poolNow, func() (now []*wire.Pool, err error) {
		for _, last := range pools {
			pool, err := s.poolNow(last)
			if err != nil {
				return nil, err
			}
			now = append(now, pool)
		}
		return now, nil
	})
}

// gone stands for the health of a pool, or the phase of a machine, that no longer exists.
const gone = "Gone"

func (s *session) poolNow(last *wire.Pool) (*wire.Pool, error) {
	pool, err := s.api.Pool(s.ctx, last.PoolID)
	if client.HasCode(err, wire.CodeNotFound) {
		return &wire.Pool{PoolID: last.PoolID, Roles: last.Roles, Config: last.Config, Health: gone}, nil
	}
	return pool, err
}

var poolLayout = layout[*wire.Pool]{
	[]string{"NAMESPACE", "CLUSTER", "POOL", "ROLES", "HEALTH", "READY", "UP-TO-DATE", "FAILED", "CONFIG", "MESSAGE"},
	func(pool *wire.Pool) []string {
		counts := pool.Machines
		return []string{
			pool.FleetNamespace, pool.Cluster, pool.Pool, shownRoles(pool.Roles), string(pool.Health), outOf(counts.Ready, counts.Desired),
			outOf(counts.UpToDate, counts.Desired), strconv.Itoa(counts.Failed), cmp.Or(pool.Config, "-"), pool.Message,
		}
	},
	(*wire.Pool).Path,
}

func outOf(some, all int) string { return fmt.Sprintf("%d/%d", some, all) }

func shownRoles(roles []wire.PoolRole) string { return cmp.Or(strings.Join(textsOf(roles), ","), "-") }
