package store

import (
	"fmt"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

type statement struct {
	sql  string
	args []any
	// size is about how many bytes it sends.
	size int
}

func newStatement(sql string, args ...any) statement { return statement{sql, args, sizeOf(args)} }

func sizeOf(values []any) (size int) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return size
}

func (t *transaction) queue(sql string, args ...any) {
	t.statements = append(t.statements, newStatement(sql, args...))
	t.changed = true
}

// A kind of record takes one line here, one case in stage, and a file of its own.
var (
	_ core.Store           = (*Store)(nil)
	_ machineconfig.Reader = (*transaction)(nil)
	_ fleet.Reader         = (*transaction)(nil)
	_ change.Sources       = (*transaction)(nil)
)

// stage turns records into statements.
func (t *transaction) stage(records ...any) {
	for _, record := range records {
		t.requireKey()
		switch record := record.(type) {
		case *wire.Event:
			t.addEvent(record)
		case core.Receipt:
			t.putReceipt(record)
		case core.Resource:
			t.putResource(record)
		case *machineconfig.Batch:
			t.addConfigs(record)
		case sealedBatch:
			t.addSealed(record)
		case *change.Batch:
			t.addChange(record)
		case *fleet.Batch:
			t.addPools(record)
		case fleet.Sight:
			t.putSight(record)
		default:
			panic(fmt.Sprintf("the store holds no %T", record))
		}
	}
}

// requireKey makes start-up ask for the key that this transaction seals with, even if a rotation has
// retired it since this replica started.
func (t *transaction) requireKey() {
	if !t.keyRequired {
		t.keyRequired = true
		t.statements = append(t.statements, newStatement(`INSERT INTO sealing_keys VALUES ($1) ON CONFLICT DO NOTHING`, t.keys.IDs()[0]))
	}
}

// asText makes a string that PostgreSQL takes as text.
func asText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// A sealed value is bound to its row, as the table's name and its key parted by slashes.
// That is a storage format.
func configContext(id string) string           { return "configs/" + id }
func receiptContext(id string) string          { return "receipts/" + id }
func resourceContext(kind, name string) string { return "resources/" + kind + "/" + name }
func revisionContext(uid string, generation int64) string {
	return fmt.Sprintf("revisions/%s/%d", uid, generation)
}
