package document_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/document"
)

func TestLimitsAreExact(t *testing.T) {
	nested := func(key string, depth int) string {
		return strings.Repeat("{"+key+": ", depth) + "1" + strings.Repeat("}", depth)
	}
	aliased := func(depth int) string {
		return "a: &a " + nested("k", 10) + "\nb: &b [*a]\nc: " + strings.Repeat("[", depth-12) + "*b" + strings.Repeat("]", depth-12)
	}
	text := func(size int) string { return `{"a": "` + strings.Repeat(`\n`, size) + `"}` }
	for _, c := range []struct {
		name, fits, over string
		tooLarge         bool
	}{
		{"JSON depth", nested(`"k"`, document.MaxDepth), nested(`"k"`, document.MaxDepth+1), false},
		{"YAML depth", nested("k", document.MaxDepth), nested("k", document.MaxDepth+1), false},
		{"depth through aliases", aliased(document.MaxDepth), aliased(document.MaxDepth + 1), false},
		{"config size", text(document.MaxConfigBytes), text(1 << 20), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, read := range []func([]byte) error{readOne, readAll} {
				if err := read([]byte(c.fits)); err != nil {
					t.Errorf("at the limit: %v", err)
				}
				if got := faultsOf(t, read([]byte(c.over)))[0]; got.TooLarge != c.tooLarge {
					t.Errorf("over the limit: got %+v", got)
				}
			}
		})
	}
}

func readOne(data []byte) error {
	_, err := document.ReadOne(data)
	return err
}

func readAll(data []byte) error {
	_, _, err := document.ReadAll(data)
	return err
}

func TestDocumentsAreCounted(t *testing.T) {
	for _, one := range []string{"---\na: 1\n---\n", "{}\n", "- a: 1\n"} {
		documents, _, err := document.ReadAll([]byte(strings.Repeat(one, document.MaxDocuments)))
		if err != nil || len(documents) != document.MaxDocuments {
			t.Errorf("%q: got %d documents and %v", one, len(documents), err)
		}
		if got := faultsOf(t, readAll([]byte(strings.Repeat(one, document.MaxDocuments+1))))[0]; !got.TooLarge {
			t.Errorf("%q: got %v", one, got)
		}
	}
}

type flood struct {
	name string
	data func() []byte
}

func floods() []flood {
	fill := func(name, head, unit, tail string) flood {
		return flood{name, func() []byte {
			return []byte(head + strings.Repeat(unit, (document.MaxApplyBytes-len(head)-len(tail))/len(unit)) + tail)
		}}
	}
	bomb := func(name, level string) flood {
		text := "k0: &k0 {a: b}\n"
		for i := 1; i < 12; i++ {
			text += fmt.Sprintf("k%d: &k%d "+level+"\n", i, i, strings.Repeat(fmt.Sprintf("*k%d, ", i-1), 9))
		}
		return flood{name, func() []byte { return []byte(text) }}
	}
	return []flood{
		bomb("alias bomb", "[%s]"),
		bomb("merge bomb", "{<<: [%s]}"),
		fill("brackets", "", "[", ""),
		fill("YAML brackets", "a: ", "[", ""),
		fill("YAML dashes", "", "- ", ""),
		fill("JSON zeros", "[", "0,", "0]"),
		fill("unclosed zeros", "[", "0,", ""),
		fill("bare zeros", "", "0,", ""),
		fill("YAML zeros", "a: [", "0,", "0]"),
		fill("YAML keys", "a: {", "k,", "k}"),
		fill("duplicates", "{", `"a":1,`, `"a":1}`),
		fill("empty documents", "a: 1\n", "---\n", ""),
		fill("empty arrays", "", "[]", ""),
		fill("comments", "a: 1\n", "#\n\n", ""),
		fill("aliases of a long text", "a: &a "+strings.Repeat("x", 1<<19)+"\nb:\n", "- *a\n", ""),
	}
}

func TestFloodsAreRefusedInBoundedMemory(t *testing.T) {
	for _, f := range floods() {
		t.Run(f.name, func(t *testing.T) {
			data := f.data()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			faultsOf(t, readAll(data))
			runtime.ReadMemStats(&after)
			// This counts all that was ever allocated, of which much less is live at once.
			allocated := int(after.TotalAlloc - before.TotalAlloc)
			t.Log(allocated>>20, "MiB")
			if allocated > 1<<20+20*len(data) {
				t.Errorf("%d bytes of input allocated %d MiB", len(data), allocated>>20)
			}
		})
	}
}

func BenchmarkReadAll(b *testing.B) {
	formats := []struct{ name, head, field, tail string }{
		{"YAML", "---\ngenerateName: pool-%d\namazonec2Config:\n", "  field%d: value-%d\n", ""},
		{"JSON", `{"generateName": "pool-%d", "amazonec2Config": {`, `"field%d": "value-%d", `, "\"last\": 1}}\n"},
	}
	for _, format := range formats {
		for _, count := range []int{1000, document.MaxDocuments} {
			var data []byte
			for i := range count {
				data = fmt.Appendf(data, format.head, i)
				for field := range 20 {
					data = fmt.Appendf(data, format.field, field, i)
				}
				data = append(data, format.tail...)
			}
			b.Run(fmt.Sprintf("%s/%d", format.name, count), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					if documents, _, err := document.ReadAll(data); err != nil || len(documents) != count {
						b.Fatalf("got %d documents and %v", len(documents), err)
					}
				}
			})
		}
	}
}
