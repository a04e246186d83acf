package form

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/paddock/paddock/drivers"
)

var (
	harvesterDisks = jsonTable("disk", "disks",
		Column{Label: "Image", Member: "imageName", Example: "namespace/name", Long: true},
		Column{Label: "Or storage class", Member: "storageClassName", Long: true},
		Column{Label: "Size in GiB", Member: "size", Number: true, literal: true},
		Column{Label: "Boot order", Member: "bootOrder", Number: true, literal: true},
		Column{Label: "Bus", Member: "bus", Allowed: []string{"virtio", "sata", "scsi"}},
		Column{Label: "Type", Member: "type", Allowed: []string{"disk", "cd-rom"}},
		Column{Label: "Hot-plug", Member: "hotPlugAble", Allowed: []string{"true", "false"}, literal: true},
	)
	harvesterNetworks = jsonTable("network", "interfaces",
		Column{Label: "Network", Member: "networkName", Example: "namespace/name"},
		Column{Label: "MAC address", Member: "macAddress"},
		Column{Label: "Model", Member: "model", Allowed: []string{"virtio", "e1000", "e1000e", "pcnet", "rtl8139"}},
		Column{Label: "Type", Member: "type", Example: "bridge"},
	)

	jsonLiteral = regexp.MustCompile(`^(0|[1-9][0-9]*|true|false)$`)
)

// jsonTable edits the objects that a JSON text lists under one key. It splices changes into the
// text, so that indentation, order and unknown keys stay as they are.
func jsonTable(noun, key string, columns ...Column) *Table {
	open := func(value drivers.Value) (top, array *jsonParts) {
		if top = splitJSON(cmp.Or(value.String(), `{"`+key+`": []}`), '{'); top != nil {
			array = splitJSON(top.get(key), '[')
		}
		return top, array
	}
	split := func(value drivers.Value) ([]string, bool) {
		_, array := open(value)
		if array == nil {
			return nil, false
		}
		for _, item := range array.values {
			if item[0] != '{' {
				return nil, false
			}
		}
		return array.values, true
	}
	join := func(items []string, old drivers.Value) (drivers.Value, string) {
		if len(items) == 0 {
			return drivers.Value{}, ""
		}
		top, array := open(old)
		array.values = items
		top.set(key, array.String())
		return drivers.Text(top.String()), ""
	}
	return &Table{noun, columns, split, jsonColumns(columns).cells, jsonColumns(columns).item, join, false}
}

type jsonColumns []Column

func (columns jsonColumns) cells(item string) []string {
	object, cells := splitJSON(item, '{'), make([]string, len(columns))
	for i, column := range columns {
		if raw := object.get(column.Member); json.Unmarshal([]byte(raw), &cells[i]) != nil {
			cells[i] = raw
		}
	}
	return cells
}

func (columns jsonColumns) item(cells []string, old string) (string, string) {
	old = cmp.Or(old, "{}")
	object, before := splitJSON(old, '{'), columns.cells(old)
	for i, column := range columns {
		switch text := cells[i]; {
		case text == before[i]:
		case text == "":
			object.remove(column.Member)
		case !column.literal:
			quoted, _ := json.Marshal(text) // a string always encodes
			object.set(column.Member, string(quoted))
		case jsonLiteral.MatchString(strings.TrimSpace(text)):
			object.set(column.Member, strings.TrimSpace(text))
		default:
			return "", column.Label + " must be a whole number."
		}
	}
	return object.String(), ""
}
