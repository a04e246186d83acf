package core

import (
	"cmp"
	"encoding/base64"
	"strconv"

	"github.com/paddock/paddock/client/wire"
)

// Page asks for part of a list. The zero Page is the first DefaultLimit items.
type Page struct {
	Limit  int
	Cursor string
}

var errCursor = Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/cursor", Detail: "cursor must be the nextCursor of an earlier page."})

// Open gives the page's size and the position that it starts after.
func (p Page) Open() (limit int, after string, err error) {
	if p.Limit < 0 || p.Limit > wire.MaxLimit {
		return 0, "", Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/limit", Detail: "limit must be from 1 to 1000."})
	}
	position, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !Storable(string(position)) {
		return 0, "", errCursor
	}
	return cmp.Or(p.Limit, wire.DefaultLimit), string(position), nil
}

// OpenNumbered is Open for a list in order of a positive number. The first page starts after 0.
func (p Page) OpenNumbered() (limit int, after int64, err error) {
	limit, position, err := p.Open()
	if err != nil || position == "" {
		return limit, 0, err
	}
	if after, err = strconv.ParseInt(position, 10, 64); err != nil || after < 1 {
		return 0, 0, errCursor
	}
	return limit, after, nil
}

// PageOf cuts items, of which one more than the limit were asked for.
func PageOf[T any](items []T, limit int, position func(T) string) *wire.List[T] {
	if len(items) <= limit {
		return &wire.List[T]{Items: append([]T{}, items...)}
	}
	return &wire.List[T]{Items: items[:limit], NextCursor: base64.RawURLEncoding.EncodeToString([]byte(position(items[limit-1])))}
}
