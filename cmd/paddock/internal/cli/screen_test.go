package cli

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/document"
)

func TestOutputHoldsNoControlsAndKeepsItsMeaning(t *testing.T) {
	letters := rapid.OneOf(rapid.SampledFrom([]rune("\x1b\a\r\n\t\x7f\u0085\u009b\u202e\u2028\\\" a")), rapid.Rune().Filter(func(r rune) bool { return r != 0 }))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(letters).Draw(t, "text")
		for _, format := range []string{formatJSON, formatYAML, formatName} {
			var shown strings.Builder
			s := &session{out: &screen{w: &shown}}
			shape := layout[map[string]string]{name: func(item map[string]string) string { return item["text"] }}
			if err := newPrinter(s, outputFlags{Output: format}, shape).stream(map[string]string{"text": text}); err != nil {
				t.Fatal(err)
			}
			if strings.ContainsFunc(shown.String(), func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
				t.Fatalf("%s holds a control: %q", format, shown.String())
			}
			if format == formatName {
				if strings.Count(shown.String(), "\n") != 1 {
					t.Fatalf("%q is not one line", shown.String())
				}
			} else if node, err := document.ReadOne([]byte(shown.String())); err != nil || node.Get("text").Text != text {
				t.Fatalf("%q does not read back: %v", shown.String(), err)
			}
		}
	})
}
