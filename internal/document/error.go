package document

import (
	"fmt"
	"strings"
)

// Error is a fault in what was sent. Several come back as one errors.Join.
type Error struct {
	// Document and Line count from 1, and are 0 where the fault has no such place.
	Document, Line int
	// Pointer is a JSON Pointer into the document.
	Pointer string
	// Detail names the cause and the fix. It never quotes a value, which may be a secret.
	Detail string
	// TooLarge marks input that is over a limit on size or number.
	TooLarge bool
}

func (e *Error) Error() string {
	var place []string
	if e.Document > 0 {
		place = append(place, fmt.Sprintf("document %d", e.Document))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if e.Pointer != "" {
		place = append(place, e.Pointer)
	}
	if len(place) == 0 {
		return e.Detail
	}
	return strings.Join(place, ", ") + ": " + e.Detail
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1", "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// shorten cuts a key for a message.
func shorten(key string) string {
	const most = 80
	if len(key) <= most {
		return key
	}
	return strings.ToValidUTF8(key[:most], "") + "…"
}
