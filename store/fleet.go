package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

const poolIsManaged = `EXISTS (SELECT 1 FROM configs c WHERE c.id = p.namespace || '/' || p.config AND c.driver = p.driver)`

// Pools gives matching pools in order of id, each as it stands now.
func (r reader) Pools(ctx context.Context, query fleet.Query) ([]*fleet.Pool, error) {
	// The sights are read first. One that is in order then vouches for every verdict that is read after it.
	seen, err := r.sights(ctx)
	if err != nil {
		return nil, err
	}
	from, order, args := r.selectPools(query, seen)
	return collect(ctx, r.db, func(rows *sql.Rows) (*fleet.Pool, error) {
		var pool fleet.Pool
		var awaited sql.NullInt64
		if err := rows.Scan(jsonColumn{&pool}, &awaited, &pool.Managed); err != nil {
			return nil, err
		}
		if awaited.Valid {
			pool.Await(time.UnixMilli(awaited.Int64).UTC())
		}
		pool.Under(seen.of(pool.FleetNamespace))
		return &pool, nil
	}, `SELECT p.body, p.awaited_at, `+poolIsManaged+from+order, args...)
}

// PoolRecords gives the pools of some clusters as they were judged.
func (r reader) PoolRecords(ctx context.Context, namespace string, clusters []string) ([]fleet.Record, error) {
	query := fleet.In(namespace)
	query.Clusters = clusters
	from, order, args := r.selectPools(query, nil)
	return collect(ctx, r.db, func(rows *sql.Rows) (fleet.Record, error) {
		record := fleet.Record{Pool: &fleet.Pool{}}
		err := rows.Scan(jsonColumn{record.Pool}, jsonColumn{&record.Variants}, jsonColumn{&record.Machines}, &record.Pool.Awaited)
		return record, err
	}, `SELECT p.body, p.variants, p.machines, p.awaited_at IS NOT NULL`+from+order, args...)
}

// PoolClusters names the clusters that have stored pools, by namespace.
func (r reader) PoolClusters(ctx context.Context) (map[string][]string, error) {
	clusters := map[string][]string{}
	_, err := collect(ctx, r.db, func(rows *sql.Rows) (none struct{}, err error) {
		var namespace, cluster string
		err = rows.Scan(&namespace, &cluster)
		clusters[namespace] = append(clusters[namespace], cluster)
		return none, err
	}, `SELECT DISTINCT namespace, cluster FROM pools`)
	return clusters, err
}

// CountPools counts matching pools by their health as it stands now.
func (r reader) CountPools(ctx context.Context, query fleet.Query) (map[wire.Health]int, error) {
	seen, err := r.sights(ctx)
	if err != nil {
		return nil, err
	}
	from, _, args := r.selectPools(query, seen)
	counts := map[wire.Health]int{}
	_, err = collect(ctx, r.db, func(rows *sql.Rows) (none struct{}, err error) {
		var health wire.Health
		var namespace string
		var count int
		err = rows.Scan(&health, &namespace, &count)
		counts[seen.health(namespace, health)] += count
		return none, err
	}, `SELECT p.health, p.namespace, COUNT(*)`+from+` GROUP BY 1, 2`, args...)
	return counts, err
}

// PoolMachines gives a pool's machines, oldest first.
func (r reader) PoolMachines(ctx context.Context, id wire.PoolID) ([]wire.Machine, error) {
	found, err := collect(ctx, r.db, func(rows *sql.Rows) (machines []wire.Machine, err error) {
		err = rows.Scan(jsonColumn{&machines})
		return machines, err
	}, `SELECT machines FROM pools WHERE id = $1`, id.Path())
	return slices.Concat(found...), err
}

// PoolVariants gives what runs in each matching pool, in order of id.
func (r reader) PoolVariants(ctx context.Context, query fleet.Query) ([]fleet.Running, error) {
	seen, err := r.sights(ctx)
	if err != nil {
		return nil, err
	}
	from, order, args := r.selectPools(query, seen)
	return collect(ctx, r.db, func(rows *sql.Rows) (running fleet.Running, err error) {
		id, health := &running.ID, wire.Health("")
		err = rows.Scan(&id.FleetNamespace, &id.Cluster, &id.Pool, &running.Driver, &health, jsonColumn{&running.Variants})
		id.Pool = strings.TrimPrefix(id.Pool, id.FleetNamespace+"/"+id.Cluster+"/")
		running.Unknown = seen.health(id.FleetNamespace, health) == wire.HealthUnknown
		return running, err
	}, `SELECT p.namespace, p.cluster, p.id, p.driver, p.health, p.variants`+from+order, args...)
}

// jsonColumn scans JSON text into a value.
type jsonColumn struct{ into any }

func (j jsonColumn) Scan(source any) error {
	text, ok := source.(string)
	if !ok {
		return fmt.Errorf("a column of JSON holds a %T", source)
	}
	return fastjson.Unmarshal([]byte(text), j.into)
}

// selectPools gives a query's FROM and WHERE, and apart from them its ORDER BY and LIMIT.
func (r reader) selectPools(query fleet.Query, seen sights) (from, order string, args []any) {
	var c conditions
	from, id := ` FROM pools p`, "p.id"
	// As for configs, walking one term's entries makes a page cost the same at any size. A name narrows it more.
	tests := withSoleTeam(query.Terms, query.Scope)
	lead := slices.IndexFunc(tests, func(test machineconfig.TermTest) bool { return !test.Not && len(test.AnyOf) == 1 })
	named := len(query.Clusters)+len(query.Configs) > 0
	if lead >= 0 && !named {
		from, id = ` FROM pool_terms t CROSS JOIN pools p`, "t.pool_id"
		c.add("t.term = " + c.arg(int64(tests[lead].AnyOf[0])) + " AND p.id = t.pool_id")
		tests = slices.Delete(slices.Clone(tests), lead, lead+1)
	}
	r.addPoolTerms(&c, tests)

	switch namespaces := query.Scope.Namespaces; {
	case query.Scope.All:
	case len(query.Scope.Teams) > 0:
		c.add(r.covered(&c, query.Scope, "p.namespace", r.byClusterLabel))
	case len(namespaces) == 0:
		c.add("1 = 0")
	case len(namespaces) == 1 && !named:
		// "0" follows "/", so this range is the ids that start with the namespace.
		query.After = max(query.After, namespaces[0]+"/")
		c.add(id + " < " + c.arg(namespaces[0]+"0"))
	default:
		r.addAmong(&c, "p.namespace", namespaces)
	}
	r.addAmong(&c, "p.cluster", query.Clusters)
	r.addAmong(&c, "p.config", query.Configs)
	if query.Pool != "" {
		c.add("p.id = p.namespace || '/' || p.cluster || '/' || " + c.arg(query.Pool))
	}
	if query.After != "" {
		c.add(id + " > " + c.arg(query.After))
	}
	if len(query.Healths) > 0 {
		r.addHealths(&c, query.Healths, seen)
	}
	if named {
		id += " || ''" // no planner then walks every pool in order to find a few
	}
	return from + c.where(), " ORDER BY " + id + limitClause(query.Limit), c.args
}

// addAmong adds nothing for no values.
func (r reader) addAmong(c *conditions, column string, values []string) {
	if len(values) > 0 {
		c.add(r.oneOf(c, column, values))
	}
}

func (r reader) addPoolTerms(c *conditions, tests []machineconfig.TermTest) {
	for _, test := range tests {
		has := "EXISTS (SELECT 1 FROM pool_terms WHERE pool_id = p.id AND " + r.dialect.among("term", c.arg(r.termList(test.AnyOf))) + ")"
		if test.Not {
			has = "NOT " + has
		}
		c.add(has)
	}
}

func (r reader) addHealths(c *conditions, healths []wire.Health, seen sights) {
	// Healths are far from equally common, and PostgreSQL would keep one plan for a parameter.
	var words []string
	for _, health := range wire.Healths() {
		if slices.Contains(healths, health) {
			words = append(words, "'"+string(health)+"'")
		}
	}
	stored, inSight := "p.health IN ("+strings.Join(words, ", ")+")", r.inSight(c, seen)
	if slices.Contains(healths, wire.HealthUnknown) {
		c.add("(" + stored + " OR NOT " + inSight + ")")
	} else {
		c.add(stored + " AND " + inSight)
	}
}

// addMachineFilters narrows a query of configs by their pools.
func (r reader) addMachineFilters(ctx context.Context, c *conditions, query machineconfig.Query) error {
	const configsOfPools = "(SELECT p.namespace || '/' || p.config FROM pools p"
	// A team's config may be used by a cluster outside the team, of which no filter may tell.
	byTeam := len(query.Scope.Teams) > 0
	// The subqueries number their parameters with the whole query's.
	within := func(add func(*conditions)) string {
		inner := conditions{parts: []string{"NOT p.removed"}, args: c.args}
		if add(&inner); byTeam {
			inner.add(r.covered(&inner, query.Scope, "p.namespace", r.byClusterLabel))
		}
		c.args = inner.args
		return configsOfPools + inner.where()
	}
	if byTeam && query.Cluster != "" {
		c.add("c.id IN " + within(func(inner *conditions) { inner.equal("p.cluster", query.Cluster) }) + ")")
	}
	if len(query.ClusterTerms) > 0 {
		c.add("c.id IN " + within(func(inner *conditions) { r.addPoolTerms(inner, query.ClusterTerms) }) + ")")
	}
	if len(query.Healths) == 0 {
		return nil
	}
	seen, err := r.sights(ctx)
	if err != nil {
		return err
	}
	// A config none of whose pools are in sight is Unknown, so that is asked as "not any of the others".
	unknown := slices.Contains(query.Healths, wire.HealthUnknown)
	worst, ranks := "MIN(CASE p.health", []string{"-1"}
	for rank, health := range wire.Healths() {
		if worst += fmt.Sprintf(" WHEN '%s' THEN %d", health, rank); slices.Contains(query.Healths, health) != unknown {
			ranks = append(ranks, fmt.Sprint(rank))
		}
	}
	test := "c.id IN "
	if unknown {
		test = "c.id NOT IN "
	}
	c.add(test + within(func(inner *conditions) { inner.add(r.inSight(inner, seen)) }) +
		" GROUP BY p.config, p.namespace HAVING " + worst + " END) IN (" + strings.Join(ranks, ", ") + "))")
	return nil
}
