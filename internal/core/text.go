package core

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pointer joins keys into a JSON pointer.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteByte('/')
		pointer.WriteString(pointerEscaper.Replace(Clip(key, 320)))
	}
	return pointer.String()
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Quote shows a caller's word in a message, at a length that cannot flood it.
func Quote(word string) string { return strconv.Quote(Clip(word, 80)) }

// Clip cuts text to a number of bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Storable reports whether a filter's text can be sent to both databases.
func Storable(text string) bool {
	return len(text) <= 500 && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// Count words a number of things: "1 pool", "2 pools".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Printable reports whether text is up to limit bytes that can stand on one line of a log.
func Printable(text string, limit int) bool {
	return len(text) <= limit && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

// Named finds a word among some, whatever its case and the blanks around it.
func Named[S ~string](word string, all []S) (S, bool) {
	for _, one := range all {
		if strings.EqualFold(string(one), strings.TrimSpace(word)) {
			return one, true
		}
	}
	return "", false
}
