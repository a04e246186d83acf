// Package migrations holds the numbered SQL that builds each database's schema.
// A released migration is never edited: a change is a new file in both folders.
package migrations

import "embed"

// Files has a folder for each database: postgres and sqlite.
//
//go:embed postgres/*.sql sqlite/*.sql
var Files embed.FS
