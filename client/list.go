package client

import (
	"context"
	"iter"
	"strconv"

	"github.com/paddock/paddock/client/wire"
)

// List is a list that the server gives in pages. Nothing is asked for until it is read.
type List[T any] struct {
	client  *Client
	request request
}

// All gives every item, asking for each page when it is needed. An error is the last thing that it gives.
func (l List[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			page, err := l.page(ctx, cursor, wire.MaxLimit)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = page.NextCursor; cursor == "" {
				return
			}
		}
	}
}

// Take gives up to limit items, or with 0 all of them. It starts at the beginning, or at the
// NextCursor of an earlier Take.
func (l List[T]) Take(ctx context.Context, cursor string, limit uint) (wire.List[T], error) {
	taken := wire.List[T]{Items: []T{}, NextCursor: cursor}
	for {
		size := uint(wire.MaxLimit)
		if limit > 0 {
			size = min(size, limit-uint(len(taken.Items)))
		}
		page, err := l.page(ctx, taken.NextCursor, int(size))
		if err != nil {
			return wire.List[T]{}, err
		}
		taken.Items, taken.NextCursor = append(taken.Items, page.Items...), page.NextCursor
		if taken.NextCursor == "" || limit > 0 && uint(len(taken.Items)) >= limit {
			return taken, nil
		}
	}
}

func (l List[T]) page(ctx context.Context, cursor string, size int) (wire.List[T], error) {
	return fetch[wire.List[T]](ctx, l.client, l.request.with("limit", strconv.Itoa(size)).with("cursor", cursor))
}

// items reads a list that has no pages.
func items[T any](ctx context.Context, c *Client, r request) ([]T, error) {
	list, err := fetch[wire.List[T]](ctx, c, r)
	return list.Items, err
}
