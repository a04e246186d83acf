package wire

// The sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// List is one page of a list.
type List[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"nextCursor" doc:"Send it as cursor for the next page. It is empty on the last."`
}
