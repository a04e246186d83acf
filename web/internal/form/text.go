package form

import (
	"regexp"
	"strings"
)

var (
	toLineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	linePattern = regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)
)

func lineFeeds(text string) string { return toLineFeeds.Replace(text) }

func hasLineEnd(text string) bool { return strings.ContainsAny(text, "\r\n") }

// asSent gives what Read sees of a text that was put in a page and left alone. HTML cannot carry
// a NUL, and browsers make all line ends alike.
func asSent(text string) string { return strings.ReplaceAll(lineFeeds(text), "\x00", "\uFFFD") }

// linesOf splits a text after each line end, of whichever style.
func linesOf(text string) []string { return linePattern.FindAllString(text, -1) }

// shared counts the lines that two texts have in common at their start, and then at their end.
func shared(a, b []string) (head, tail int) {
	same := func(i, j int) bool { return asSent(a[i]) == asSent(b[j]) }
	most := min(len(a), len(b))
	for head < most && same(head, head) {
		head++
	}
	for head+tail < most && same(len(a)-1-tail, len(b)-1-tail) {
		tail++
	}
	return head, tail
}

// withLineEndsOf gives an edited text the stored one's line ends. The lines before and after the
// edit keep their own, and the rest take the most usual.
func withLineEndsOf(stored, edited string) string {
	crlf := strings.Count(stored, "\r\n")
	cr, lf := strings.Count(stored, "\r")-crlf, strings.Count(stored, "\n")-crlf
	usual := "\n"
	if crlf > 0 && crlf >= max(lf, cr) {
		usual = "\r\n"
	} else if cr > lf {
		usual = "\r"
	}
	before, after := linesOf(stored), linesOf(edited)
	head, tail := shared(before, after)
	middle := strings.ReplaceAll(strings.Join(after[head:len(after)-tail], ""), "\n", usual)
	text := strings.Join(before[:head], "") + middle + strings.Join(before[len(before)-tail:], "")
	if asSent(text) != asSent(edited) { // a lone CR has met an LF, and made one line end of two
		return strings.ReplaceAll(edited, "\n", usual)
	}
	return text
}
