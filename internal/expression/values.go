package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/paddock/paddock/internal/document"
)

// Decode gives a document as the value of a variable, to be used by many runs. A number that JSON
// cannot spell, such as 0755, stays a string.
func Decode(node *document.Node) any {
	switch {
	case node.IsNull():
		return nil
	case node.Kind == document.Bool:
		on, _ := node.Boolean()
		return on
	case node.Kind == document.Number && json.Valid([]byte(node.Text)):
		if whole, err := strconv.ParseInt(node.Text, 10, 64); err == nil {
			return whole
		}
		if number, err := strconv.ParseFloat(node.Text, 64); err == nil {
			return number
		}
	case node.Kind == document.List:
		items := make([]any, len(node.Items))
		for i, item := range node.Items {
			items[i] = Decode(item)
		}
		return items
	case node.Kind == document.Map:
		members := make(map[string]any, len(node.Members))
		for _, member := range node.Members {
			members[member.Key] = Decode(member.Value)
		}
		return members
	}
	return node.Text
}

// A result can name one value many times at little cost, so its size has limits of its own.
const (
	maxResultDepth  = 32
	maxResultValues = 1_000_000
	maxResultBytes  = 32 << 20
)

type nodeBuilder struct{ values, bytes int }

func (b *nodeBuilder) node(value ref.Val, depth int) (*document.Node, error) {
	if text, ok := value.(types.String); ok {
		b.bytes += len(text)
	}
	if b.values++; b.values > maxResultValues || b.bytes > maxResultBytes || depth > maxResultDepth {
		return nil, errors.New("its result is too large, or nested too deeply")
	}
	switch value := value.(type) {
	case types.Null:
		return &document.Node{Kind: document.Null}, nil
	case types.Bool:
		return document.NewBool(bool(value)), nil
	case types.Int, types.Uint:
		return &document.Node{Kind: document.Number, Text: fmt.Sprint(value.Value())}, nil
	case types.Double:
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return nil, errors.New("its result holds a number that is not finite")
		}
		return &document.Node{Kind: document.Number, Text: strconv.FormatFloat(float64(value), 'f', -1, 64)}, nil
	case types.String, types.Timestamp, types.Duration:
		text, _ := value.ConvertToType(types.StringType).(types.String)
		return document.NewString(string(text)), nil
	case *types.Optional:
		if !value.HasValue() {
			return b.node(types.NullValue, depth)
		}
		return b.node(value.GetValue(), depth)
	case traits.Mapper:
		return b.object(value, depth+1)
	case traits.Lister:
		return b.list(value, depth+1)
	default:
		return nil, fmt.Errorf("its result holds a value of type %s, which JSON lacks: convert it with string()", value.Type().TypeName())
	}
}

func (b *nodeBuilder) list(items traits.Lister, depth int) (*document.Node, error) {
	list := document.NewList()
	for each := items.Iterator(); each.HasNext() == types.True; {
		item, err := b.node(each.Next(), depth)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (b *nodeBuilder) object(entries traits.Mapper, depth int) (*document.Node, error) {
	object := document.NewMap()
	for each := entries.Iterator(); each.HasNext() == types.True; {
		key, ok := each.Next().(types.String)
		if !ok {
			return nil, errors.New("its result holds a map with a key that is not a string")
		}
		b.bytes += len(key)
		value, err := b.node(entries.Get(key), depth)
		if err != nil {
			return nil, err
		}
		object.Members = append(object.Members, document.Member{Key: string(key), Value: value})
	}
	slices.SortFunc(object.Members, func(a, b document.Member) int { return strings.Compare(a.Key, b.Key) })
	return object, nil
}
