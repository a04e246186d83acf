package store_test

import (
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/test/testenv"
)

func TestAPoolerThatSharesSessionsIsRefusedAndLeavesNoLock(t *testing.T) {
	for name, settings := range map[string][]string{
		"transaction":    {"pool_mode = transaction"},
		"statement":      {"pool_mode = statement"},
		"one connection": {"pool_mode = transaction", "default_pool_size = 1"},
		"taking turns":   {"pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := newDatabase(t, testenv.PostgresURL(t))
			pooled := direct
			pooled.url = testenv.PgBouncer(t, direct.url, settings...)
			if name == "taking turns" {
				pool := pooled.raw()
				first, second := must(pool.Begin()), must(pool.Begin())
				check(t, first.Rollback())
				check(t, second.Rollback())
			}
			pooled.refusesToOpen("pooler in transaction or statement mode")
			equal(t, "locks", column[int](t, direct.raw(), `SELECT pid FROM pg_locks WHERE locktype = 'advisory'
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`), nil)
			direct.open()
		})
	}
}

func TestAPoolerInSessionModeServesStartAfterStart(t *testing.T) {
	t.Parallel()
	direct := newDatabase(t, testenv.PostgresURL(t))
	pooled := direct
	pooled.url = testenv.PgBouncer(t, direct.url, "pool_mode = session", "default_pool_size = 50")
	first := pooled.open()
	content := fill(t, first, 1)
	check(t, first.Close())

	second, heard := pooled.open(), listen(t, pooled.open())
	heard.awaitLink(t, second)
	testenv.Eventually(t, "it to lead", stand(t, second, new(atomic.Int32)).leading.Load)
	content.isIn(t, second)
	content.isIn(t, direct.open())
}
