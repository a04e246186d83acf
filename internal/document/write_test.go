package document_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/document"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"\n", "\n", "a", "word", " ", "\t"}),
		rapid.SampledFrom([]string{
			"\r\n", "\r", "  ", "no", "Y", "ON", "null", "~", "True", "0755", "1e3", "0.50", "1:30", "2024-01-02", ".inf", "1_0",
			"<<", "=", "---", "...", "#", ": ", ":", "- ", "? ", "|", ">", "'", `"`, `\`, "*", "&", "!", "%YAML 1.2", "%TAG", "@", ",",
			"[", "{", "{{ .Values.a }}", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFD", "\uFFFF", "😀", "\x1b", "\x7f",
			strings.Repeat("long text ", 120),
		}),
		rapid.StringN(0, 3, -1),
	)
	return strings.ReplaceAll(strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), ""), "\x00", "")
})

func drawNode(t *rapid.T, depth int) *document.Node {
	switch shape := rapid.IntRange(0, 7).Draw(t, "shape"); {
	case shape == 3:
		return nil
	case shape == 4:
		return document.NewBool(rapid.Bool().Draw(t, "bool"))
	case shape == 5:
		return &document.Node{Kind: document.Number, Text: rapid.SampledFrom([]string{"0", "-12", "0.50", "1e3", "2.5E-3"}).Draw(t, "number")}
	case shape == 6 && depth < 3:
		item := rapid.Custom(func(t *rapid.T) *document.Node { return drawNode(t, depth+1) })
		return document.NewList(rapid.SliceOfN(item, 0, 3).Draw(t, "items")...)
	case shape == 7 && depth < 3:
		return drawMap(t, depth+1)
	}
	return document.NewString(awkwardText.Draw(t, "text"))
}

func drawMap(t *rapid.T, depth int) *document.Node {
	n := document.NewMap()
	for _, key := range rapid.SliceOfN(awkwardText, 0, 4).Draw(t, "keys") {
		n = n.With([]string{key}, drawNode(t, depth))
	}
	return n
}

func asYAML(t reporter, nodes ...*document.Node) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := document.WriteYAML(&out, nodes...); err != nil {
		t.Fatalf("writing: %v", err)
	}
	return out.Bytes()
}

func TestWrittenYAMLReadsBackHereAndInKubernetes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := []*document.Node{drawMap(t, 0), drawMap(t, 0)}
		written := asYAML(t, nodes...)
		documents, _, err := document.ReadAll(written)
		if err != nil || len(documents) != len(nodes) {
			t.Fatalf("got %d documents and %v from\n%s", len(documents), err, written)
		}
		kubernetes := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(written)))
		for i, n := range nodes {
			want := asJSON(t, n)
			if got := asJSON(t, documents[i].Node); got != want {
				t.Fatalf("got %s, want %s from\n%s", got, want, written)
			}
			part, err := kubernetes.Read()
			var theirs, ours any
			if err := errors.Join(err, kubeyaml.Unmarshal(part, &rawJSON{&theirs}), json.Unmarshal([]byte(want), &ours)); err != nil {
				t.Fatalf("%v from\n%s", err, written)
			}
			if !reflect.DeepEqual(theirs, ours) {
				t.Fatalf("Kubernetes got %#v, want %#v from\n%s", theirs, ours, written)
			}
		}
	})
}

// rawJSON decodes as encoding/json does, where Kubernetes would turn some numbers into integers.
type rawJSON struct{ into *any }

func (r *rawJSON) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, r.into) }

func TestMarshalledJSONReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := drawMap(t, 0)
		want := asJSON(t, n)
		indented, err := json.MarshalIndent(n, "", "\t")
		var decoded document.Node
		if err := errors.Join(err, json.Unmarshal(indented, &decoded)); err != nil {
			t.Fatalf("%v from %s", err, want)
		}
		for _, got := range []string{asJSON(t, &decoded), asJSON(t, mustRead(t, string(indented)))} {
			if got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestYAMLIsWrittenForPeopleToRead(t *testing.T) {
	n := mustRead(t, `{region: eu-west-1, size: "16", mode: 0755, price: 0.50, word: "no", flag: no, groups: [a], script: "#!/bin/sh\nls\n", dos: "a\r\n"}`)
	const want = `region: eu-west-1
size: "16"
mode: "0755"
price: 0.50
word: "no"
flag: no
groups:
  - a
script: |
  #!/bin/sh
  ls
dos: "a\r\n"
`
	if got := string(asYAML(t, n)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestInvalidUTF8IsNotWritten(t *testing.T) {
	n := document.NewList(document.NewString("caf\xe9\n"))
	_, err := n.MarshalJSON()
	faultsOf(t, err)
	faultsOf(t, document.WriteYAML(io.Discard, n))
}

func TestUnmarshalTakesAnyValueAndRefusesFaults(t *testing.T) {
	var n document.Node
	for _, text := range []string{`0.50`, `"a"`, `null`, `[true]`} {
		if err := n.UnmarshalJSON([]byte(text)); err != nil || asJSON(t, &n) != text || n.Line != 0 {
			t.Errorf("%s: got %+v and %v", text, n, err)
		}
	}
	for _, text := range []string{``, `{`, `a: 1`, `1 2`, `{"a":1,"a":2}`, `"\u0000"`} {
		faultsOf(t, n.UnmarshalJSON([]byte(text)))
	}
}

func TestEditsLeaveTheOriginalAlone(t *testing.T) {
	const original = `{"a":{"b":1},"c":2,"d":3}`
	n := mustRead(t, original)
	x := document.NewString("x")
	for want, got := range map[string]*document.Node{
		`{"a":{"b":"x"},"c":2,"d":3}`:         n.With([]string{"a", "b"}, x),
		`{"a":{"b":1},"c":{"e":"x"},"d":3}`:   n.With([]string{"c", "e"}, x),
		`{"a":{"b":1},"c":2,"d":3,"f":false}`: n.With([]string{"f"}, document.NewBool(false)),
		`{"a":{"b":1},"d":3}`:                 n.Without("c"),
		`{"g":"x"}`:                           n.Get("absent").Without("g").With([]string{"g"}, x),
		original:                              n,
	} {
		if got := asJSON(t, got); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
