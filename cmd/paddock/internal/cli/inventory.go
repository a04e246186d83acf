package cli

import (
	"fmt"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

type inventoryCommand struct {
	Field string `arg:"" optional:"" help:"A driver's field, such as ami or instanceType. The default is each driver's image."`
	Watch bool   `short:"w" help:"Go on printing each value as its counts change."`
	outputFlags
	poolFilterFlags
}

func (c *inventoryCommand) Run(s *session) error {
	var inventory wire.Inventory
	read := func() ([]wire.InventoryItem, error) {
		now, err := s.api.Inventory(s.ctx, c.Field, c.filter(s))
		if err != nil {
			return nil, err
		}
		if now.Unknown > 0 && now.Unknown != inventory.Unknown {
			s.printNotes([]note{{Severity: severityWarning, Detail: fmt.Sprintf(
				"Paddock cannot see %s, whose machines count as last seen, or not at all. paddock pools --health Unknown says why.", core.Count(now.Unknown, "pool"))}})
		}
		inventory = now
		return now.Items, nil
	}
	out := newPrinter(s, c.outputFlags, inventoryLayout)
	if c.Watch {
		return poll(s, out, func(last wire.InventoryItem) (wire.InventoryItem, error) {
			return wire.InventoryItem{Value: last.Value}, nil
		}, read)
	}
	if _, err := read(); err != nil {
		return err
	}
	if isData(c.Output) {
		return s.printData(c.Output, inventory)
	}
	return out.list(wire.List[wire.InventoryItem]{Items: inventory.Items})
}

var inventoryLayout = layout[wire.InventoryItem]{
	[]string{"VALUE", "MACHINES", "POOLS", "CLUSTERS"},
	func(item wire.InventoryItem) []string {
		return []string{shownText(item.Value, ""), strconv.Itoa(item.Machines), strconv.Itoa(item.Pools), strconv.Itoa(item.Clusters)}
	},
	func(item wire.InventoryItem) string { return item.Value },
}
