package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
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

func FuzzAStreamThatIsCutGivesOnlyWholeEvents(f *testing.F) {
	f.Add("one\n\ntwo", uint16(0))
	f.Add("data: x", uint16(150))
	f.Add("", uint16(999))
	f.Fuzz(func(t *testing.T, message string, cut uint16) {
		data, _ := json.Marshal(wire.Event{Sequence: 7, Message: message})
		stream := ": connected\nid: 6\n\nid: 7\r\nevent: x\r\ndata: " + string(data) + "\r\n\r\n"
		want := []int64{7}
		if int(cut) < len(stream) {
			stream, want = stream[:cut], nil
		}
		var got []int64
		err := readEvents(strings.NewReader(stream), func(event *wire.Event) error {
			got = append(got, event.Sequence)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	})
}
