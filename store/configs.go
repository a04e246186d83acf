package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

// Configs leaves out the ids that are not stored.
func (r reader) Configs(ctx context.Context, ids ...wire.ID) (map[wire.ID]*machineconfig.Config, error) {
	rows, err := byID(ctx, r, ids, "id, sealed", scanSealedConfig)
	if err != nil {
		return nil, err
	}
	found, err := r.openConfigs(rows)
	configs := make(map[wire.ID]*machineconfig.Config, len(found))
	for _, config := range found {
		configs[config.ID] = config
	}
	return configs, err
}

// Heads leaves out the ids that are not stored.
func (r reader) Heads(ctx context.Context, ids ...wire.ID) (map[wire.ID]machineconfig.Head, error) {
	heads := make(map[wire.ID]machineconfig.Head, len(ids))
	_, err := byID(ctx, r, ids, "id, uid, version, state", func(rows *sql.Rows) (struct{}, error) {
		var id string
		var head machineconfig.Head
		err := rows.Scan(&id, &head.UID, &head.Version, &head.State)
		heads[parseID(id)] = head
		return struct{}{}, err
	})
	return heads, err
}

func byID[T any](ctx context.Context, r reader, ids []wire.ID, columns string, scan func(*sql.Rows) (T, error)) ([]T, error) {
	var c conditions
	switch len(ids) {
	case 0:
		return nil, nil
	case 1:
		c.equal("id", ids[0].String())
	default:
		keys := make([]string, len(ids))
		for i, id := range ids {
			keys[i] = id.String()
		}
		c.add(r.dialect.among("id", c.arg(r.dialect.list(keys))))
	}
	return collect(ctx, r.db, scan, `SELECT `+columns+` FROM configs`+c.where(), c.args...)
}

func parseID(id string) wire.ID {
	namespace, name, _ := strings.Cut(id, "/")
	return wire.ID{Namespace: namespace, Name: name}
}

type sealedConfig struct {
	id     string
	sealed []byte
}

func scanSealedConfig(rows *sql.Rows) (row sealedConfig, err error) {
	err = rows.Scan(&row.id, &row.sealed)
	return row, unavailable(err)
}

func (r reader) openConfigs(rows []sealedConfig) ([]*machineconfig.Config, error) {
	return mapInParallel(rows, func(row sealedConfig) (*machineconfig.Config, error) {
		return openRecord[machineconfig.Config](r, row.sealed, configContext(row.id))
	})
}

// Find gives matching configs in order of id.
func (r reader) Find(ctx context.Context, query machineconfig.Query) ([]*machineconfig.Config, error) {
	from, order, args, err := r.selectConfigs(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := collect(ctx, r.db, scanSealedConfig, `SELECT c.id, c.sealed`+from+order, args...)
	if err != nil {
		return nil, err
	}
	return r.openConfigs(rows)
}

// FindIDs gives the ids of matching configs, in order.
func (r reader) FindIDs(ctx context.Context, query machineconfig.Query) ([]wire.ID, error) {
	from, order, args, err := r.selectConfigs(ctx, query)
	if err != nil {
		return nil, err
	}
	return collect(ctx, r.db, func(rows *sql.Rows) (wire.ID, error) {
		id, err := scanOne[string](rows)
		return parseID(id), err
	}, `SELECT c.id`+from+order, args...)
}

// Count counts matching configs by namespace, driver and state.
func (r reader) Count(ctx context.Context, query machineconfig.Query) ([]machineconfig.Count, error) {
	from, _, args, err := r.selectConfigs(ctx, query)
	if err != nil {
		return nil, err
	}
	return collect(ctx, r.db, func(rows *sql.Rows) (count machineconfig.Count, err error) {
		err = rows.Scan(&count.FleetNamespace, &count.Driver, &count.State, &count.Configs)
		return count, err
	}, `SELECT c.namespace, c.driver, c.state, COUNT(*)`+from+` GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`, args...)
}

// selectConfigs gives a query's FROM and WHERE, and apart from them its ORDER BY and LIMIT.
func (r reader) selectConfigs(ctx context.Context, query machineconfig.Query) (from, order string, args []any, err error) {
	if query.Terms, err = r.withBundles(ctx, withSoleTeam(query.Terms, query.Scope)); err != nil {
		return "", "", nil, err
	}
	var c conditions
	from, id := ` FROM configs c`, "c.id"
	// Walking one term's entries gives configs in order of id, so a page costs the same at any size.
	lead := slices.IndexFunc(query.Terms, func(test machineconfig.TermTest) bool { return !test.Not && len(test.AnyOf) == 1 })
	for i, test := range query.Terms {
		if i == lead {
			from, id = ` FROM config_terms t CROSS JOIN configs c`, "t.config_id"
			c.add("t.term = " + c.arg(int64(test.AnyOf[0])) + " AND c.id = t.config_id")
			continue
		}
		anyOf := r.dialect.among("term", c.arg(r.termList(test.AnyOf)))
		switch {
		case test.Not:
			c.add("NOT EXISTS (SELECT 1 FROM config_terms WHERE config_id = c.id AND " + anyOf + ")")
		case lead < 0:
			c.add("c.id IN (SELECT config_id FROM config_terms WHERE " + anyOf + ")")
		default:
			c.add("EXISTS (SELECT 1 FROM config_terms WHERE config_id = c.id AND " + anyOf + ")")
		}
	}

	switch namespaces := query.Scope.Namespaces; {
	case query.Scope.All:
	case len(query.Scope.Teams) > 0:
		c.add(r.covered(&c, query.Scope, "c.namespace", r.byConfigLabel))
	case len(namespaces) == 0:
		c.add("1 = 0")
	case len(namespaces) == 1:
		// "0" follows "/", so this range is the ids that start with the namespace.
		query.After = max(query.After, namespaces[0]+"/")
		c.add(id + " < " + c.arg(namespaces[0]+"0"))
	default:
		c.add(r.dialect.among("c.namespace", c.arg(r.dialect.list(namespaces))))
	}
	if query.After != "" {
		c.add(id + " > " + c.arg(query.After))
	}
	c.equal("c.driver", query.Driver)
	if slices.Contains(wire.States(), query.State) {
		// States are far from equally common, and PostgreSQL would keep one plan for a parameter.
		c.add("c.state = '" + string(query.State) + "'")
	} else {
		c.equal("c.state", string(query.State))
	}
	if query.Unseen {
		c.add("c.unseen")
	}
	if err = r.addMachineFilters(ctx, &c, query); err == nil && query.Search != "" {
		err = r.addSearch(ctx, &c, id, query)
	}
	return from + c.where(), " ORDER BY " + id + limitClause(query.Limit), c.args, err
}

// withBundles widens the tests by the bundles that hold their terms. Most values are in none.
func (r reader) withBundles(ctx context.Context, tests []machineconfig.TermTest) ([]machineconfig.TermTest, error) {
	tests = slices.Clone(tests)
	for i, test := range tests {
		if !test.OrBundled {
			continue
		}
		bundles, err := collect(ctx, r.db, scanOne[machineconfig.Term], `SELECT bundle FROM bundled_terms WHERE `+r.dialect.among("term", "$1"), r.termList(test.AnyOf))
		if err != nil {
			return nil, err
		}
		tests[i].AnyOf = slices.Concat(test.AnyOf, bundles)
	}
	return tests, nil
}

func (r reader) termList(terms []machineconfig.Term) any {
	numbers := make([]int64, len(terms))
	for i, term := range terms {
		numbers[i] = int64(term)
	}
	return r.dialect.list(numbers)
}

// Revisions gives a config's revisions up to a generation, newest first.
func (r reader) Revisions(ctx context.Context, uid string, upTo int64, limit int) ([]*machineconfig.Revision, error) {
	return collect(ctx, r.db, func(rows *sql.Rows) (*machineconfig.Revision, error) {
		var generation int64
		var sealed []byte
		if err := rows.Scan(&generation, &sealed); err != nil {
			return nil, err
		}
		return openRecord[machineconfig.Revision](r, sealed, revisionContext(uid, generation))
	}, `SELECT generation, sealed FROM revisions WHERE config_uid = $1 AND generation <= $2 ORDER BY generation DESC`+limitClause(limit), uid, upTo)
}
