package store

// table is what moving and re-sealing need to know of a table. A new one takes one line in tables, and a
// test fails without it. Its columns need none, and a backup takes the whole file.
type table struct {
	name string
	// sealedBy is the primary key of a table that has the column "sealed".
	sealedBy []string
	// expendable rows are deleted if no key opens them.
	expendable bool
	// seeded tables have rows as soon as a database has been opened.
	seeded bool
	// local tables describe one database and its processes, and do not move.
	local bool
}

// jobTable holds the deliveries and their log. Its columns have other types on each database.
const jobTable = "river_job"

var tables = []table{
	{name: "installation", seeded: true},
	{name: "sealing_keys", seeded: true},
	{name: "configs", sealedBy: []string{"id"}},
	{name: "config_terms"},
	{name: "bundled_terms"},
	{name: "revisions", sealedBy: []string{"config_uid", "generation"}},
	{name: "events"},
	{name: "receipts", sealedBy: []string{"id"}},
	{name: "resources", sealedBy: []string{"kind", "name"}},
	{name: "changes"},
	{name: "change_places"},
	{name: "change_steps"},
	{name: "change_edits", sealedBy: []string{"change_id", "number"}},
	{name: "pools"},
	{name: "pool_terms"},
	{name: "sights", local: true},
	{name: "token_uses"},
	{name: "sessions", sealedBy: []string{"id"}, expendable: true},
	{name: jobTable},
	{name: "river_leader", local: true},
	{name: "river_migration", local: true},
	{name: "river_notification", local: true},
	{name: "river_queue", local: true},
	{name: "origin", local: true},
	{name: "leases", local: true},
	{name: "goose_db_version", local: true},
}
