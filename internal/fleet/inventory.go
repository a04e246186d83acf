package fleet

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// inventoryOf takes pools in order of id. It leaves out those whose driver lacks the field.
func inventoryOf(running []Running, catalog *drivers.Catalog, field string) *wire.Inventory {
	type tally struct {
		wire.InventoryItem
		last wire.PoolID
	}
	inventory, tallies := &wire.Inventory{Items: []wire.InventoryItem{}}, map[string]*tally{}
	for _, pool := range running {
		if pool.Unknown {
			inventory.Unknown++
		}
		for _, variant := range pool.Variants {
			for _, value := range variant.valuesOf(catalog.ByName(pool.Driver), field) {
				t := tallies[value]
				if t == nil {
					t = &tally{InventoryItem: wire.InventoryItem{Value: value}}
					tallies[value] = t
				}
				if t.last != pool.ID {
					t.Pools++
				}
				if t.last.FleetNamespace != pool.ID.FleetNamespace || t.last.Cluster != pool.ID.Cluster {
					t.Clusters++
				}
				t.Machines, t.last = t.Machines+variant.Machines, pool.ID
			}
		}
	}
	for _, t := range tallies {
		inventory.Items = append(inventory.Items, t.InventoryItem)
	}
	slices.SortFunc(inventory.Items, func(a, b wire.InventoryItem) int {
		return cmp.Or(cmp.Compare(b.Machines, a.Machines), cmp.Compare(a.Value, b.Value))
	})
	return inventory
}

func (v Variant) valuesOf(driver *drivers.Driver, spelling string) []string {
	if spelling == "" {
		return []string{v.Image}
	}
	if driver == nil || driver.Lookup(spelling) == nil {
		return nil
	}
	value := v.Values[driver.Lookup(spelling).Name]
	if len(value.Items()) == 0 {
		return []string{value.String()}
	}
	return slices.Compact(slices.Sorted(slices.Values(value.Items())))
}
