package web

import (
	"net/url"
	"strconv"

	"github.com/paddock/paddock/internal/core"
)

const (
	pageSize = 50
	// Cursors lead only forwards, so an address keeps those of this many pages, for going back.
	keptCursors = 20
)

// paging holds the addresses of other pages of a list. One that does not exist is empty.
type paging struct{ First, Previous, Next string }

func (v *visit) page() core.Page {
	page := core.Page{Limit: pageSize}
	if cursors := v.r.URL.Query()["cursor"]; len(cursors) > 0 {
		page.Cursor = cursors[len(cursors)-1]
	}
	return page
}

func (v *visit) paging(next string) (p paging) {
	cursors := v.r.URL.Query()["cursor"]
	if len(cursors) > 0 {
		p.First = v.link("cursor")
	}
	if len(cursors) > 1 {
		p.Previous = v.link("cursor", cursors[:len(cursors)-1]...)
	}
	if next != "" {
		p.Next = v.link("cursor", append(cursors[max(0, len(cursors)-keptCursors):], next)...)
	}
	return p
}

// link gives the first page of this list, with one parameter changed.
func (v *visit) link(name string, values ...string) string {
	query := url.Values{}
	for key, given := range v.r.URL.Query() {
		if key != "cursor" && key != "done" && given[0] != "" {
			query[key] = given
		}
	}
	query[name] = values
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

// pageOf pages a list that is held whole. Its cursors count the items before a page.
func pageOf[T any](v *visit, items []T, size int) ([]T, paging) {
	from, _ := strconv.Atoi(v.page().Cursor)
	if from < 0 || from >= len(items) {
		from = 0
	}
	if from+size >= len(items) {
		return items[from:], v.paging("")
	}
	return items[from : from+size], v.paging(strconv.Itoa(from + size))
}
