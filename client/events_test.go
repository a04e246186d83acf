package client

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
)

// Wherever a stream is cut, it gives exactly the events that had arrived whole.
func FuzzReadEvents(f *testing.F) {
	f.Add("data: {}\n\nid: 7", uint(400), true)
	f.Add("web", uint(90), false)
	f.Fuzz(func(t *testing.T, text string, cut uint, crlf bool) {
		_ = readEvents(strings.NewReader(text), func(*wire.Event) bool { return true })

		stream, want := ": connected\nid: 0\n\n", []int64{}
		for sequence := int64(1); sequence <= 3; sequence++ {
			data, _ := json.Marshal(wire.Event{Sequence: sequence, Message: text})
			event := fmt.Sprintf(": keep-alive\n\nid: %d\nevent: x\ndata: %s\n\n", sequence, data)
			if crlf {
				event = strings.ReplaceAll(event, "\n", "\r\n")
			}
			if stream += event; uint(len(stream)) <= cut {
				want = append(want, sequence)
			}
		}
		var got []int64
		_ = readEvents(strings.NewReader(stream[:min(cut, uint(len(stream)))]), func(event *wire.Event) bool {
			got = append(got, event.Sequence)
			return true
		})
		if !slices.Equal(got, want) {
			t.Errorf("read the events %v, want %v", got, want)
		}
	})
}
