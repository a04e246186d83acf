package form

import (
	"encoding/json"
	"flag"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/drivers"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func formOf(field drivers.Field, stored drivers.Value) (*Form, *Input) {
	in := &Input{Field: field, Path: []string{"x"}}
	return New([]*Input{in}, State{Stored: Values{"x": stored}}), in
}

// untouched gives what a browser sends for an input as it was drawn.
func untouched(in *Input) url.Values {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	posted := url.Values{"x": {crlf(in.Text)}}
	for _, row := range in.Rows {
		posted.Add("x:from", strconv.Itoa(row.From))
		for _, cell := range row.Cells {
			posted.Add(cell.Key, crlf(cell.Text))
		}
	}
	return posted
}

var texts = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", " ", ",", "=", "\r", "\n", "\r\n", "\x00", "é"}), 0, 12),
	func(parts []string) string { return strings.Join(parts, "") },
)

func TestWhatIsLeftAloneIsNoChange(t *testing.T) {
	controls := []drivers.Control{"", drivers.ControlMultiline, drivers.ControlCommaList, drivers.ControlCommaPairs, drivers.ControlHarvesterDisks}
	rapid.Check(t, func(t *rapid.T) {
		field := drivers.Field{Type: drivers.TypeString, Control: rapid.SampledFrom(controls).Draw(t, "control")}
		stored := drivers.Text(texts.Draw(t, "text"))
		if rapid.Bool().Draw(t, "list") {
			field = drivers.Field{Type: drivers.TypeList, Control: rapid.SampledFrom([]drivers.Control{"", drivers.ControlKeyValues}).Draw(t, "rows")}
			stored = drivers.List(rapid.SliceOfN(texts, 0, 4).Draw(t, "items")...)
		}
		f, in := formOf(field, stored)
		if f.Read(untouched(in)); in.Changed() || !f.Valid() || len(in.Warnings) > 0 {
			t.Fatalf("%q came back as %q, with %q and %q", stored, in.Value(), in.Errors, in.Warnings)
		}
	})
}

func TestAChangeThatIsUndoneAfterAReviewIsNoChange(t *testing.T) {
	text, flag := drivers.Field{Type: drivers.TypeString}, drivers.Field{Type: drivers.TypeBoolean}
	for _, c := range []struct {
		field  drivers.Field
		stored drivers.Value
		typed  string
	}{
		{text, drivers.Text(""), "x"},
		{text, drivers.Value{}, "x"},
		{text, drivers.Text("a\r\nb\nc\r\n"), "x"},
		{flag, drivers.Value{}, "true"},
		{flag, drivers.Flag(false), "true"},
		{drivers.Field{Type: drivers.TypeBoolean, Default: drivers.Flag(true)}, drivers.Value{}, ""},
		{drivers.Field{Type: drivers.TypeList}, drivers.List(), "x"},
		{drivers.Field{Type: drivers.TypeString, Control: drivers.ControlCommaList}, drivers.Text(""), "x"},
	} {
		first, in := formOf(c.field, c.stored)
		asDrawn := untouched(in)
		if first.Read(url.Values{"x": {c.typed}, "x:from": {"0"}, "x:0": {c.typed}}); !in.Changed() {
			t.Fatalf("typing %q over %#v is no change", c.typed, c.stored)
		}
		in = &Input{Field: c.field, Path: in.Path}
		if New([]*Input{in}, first.Folded()).Read(asDrawn); in.Changed() {
			t.Errorf("%#v came back as %#v", c.stored, in.Value())
		}
	}
}

func TestLineEndsNeverChangeWhatWasTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored, typed := texts.Draw(t, "stored"), asSent(texts.Draw(t, "typed"))
		if got := withLineEndsOf(stored, typed); asSent(got) != typed {
			t.Fatalf("%q became %q", typed, got)
		}
	})
}

func TestAnEditKeepsTheStoredLineEnds(t *testing.T) {
	for _, c := range []struct{ stored, typed, want string }{
		{"", "a\nb\n", "a\nb\n"},
		{"a\r\nb\r\n", "a\nx\ny\nb\n", "a\r\nx\r\ny\r\nb\r\n"},
		{"a\rb\r", "a\nx\n", "a\rx\r"},
		{"a\r\nb\nc\nd\re\n", "a\nb\nX\nd\ne\n", "a\r\nb\nX\nd\re\n"},
		{"a\r\nb", "a\nb\nc", "a\r\nb\r\nc"},
	} {
		if got := withLineEndsOf(c.stored, c.typed); got != c.want {
			t.Errorf("%q edited to %q gives %q, want %q", c.stored, c.typed, got, c.want)
		}
	}
}

func TestRowsChangeOnlyWhatWasEdited(t *testing.T) {
	const disks = "{\n  \"disks\": [\n    {\n      \"imageName\": \"a\",\n      \"size\": 1,\n      \"new\": [1, 2]\n    }\n  ],\n  \"z\": 0\n}\n"
	set := func(key string, row int, text string) func(url.Values) {
		return func(posted url.Values) { posted[key][row] = text }
	}
	add := func(cells ...string) func(url.Values) {
		return func(posted url.Values) {
			posted.Add("x:from", "0")
			for i, text := range cells {
				posted.Add("x:"+strconv.Itoa(i), text)
			}
		}
	}
	remove := func(row string) func(url.Values) { return func(posted url.Values) { posted.Set("remove", "x:"+row) } }
	text, inDisks := drivers.Text, func(old, next string) drivers.Value { return drivers.Text(strings.Replace(disks, old, next, 1)) }
	const pairs, harvester = drivers.ControlCommaPairs, drivers.ControlHarvesterDisks
	for _, c := range []struct {
		name         string
		control      drivers.Control
		stored, want drivers.Value
		edit         func(url.Values)
		fault        string
	}{
		{"a neighbour without a value stays", drivers.ControlKeyValues, drivers.List("bare", "", "k=1"), drivers.List("bare", "", "k=2"), set("x:1", 2, "2"), ""},
		{"an emptied row goes", "", drivers.List("a", "b"), drivers.List("b"), set("x:0", 0, ""), ""},
		{"a blank new row is nothing", "", drivers.List(), drivers.List(), add(""), ""},
		{"no rows is unset", "", drivers.List("a"), drivers.Value{}, remove("0"), ""},
		{"a pair is added", pairs, text("a, 1"), text("a, 1,b,2"), add("b", "2"), ""},
		{"a comma would shift the pairs", pairs, text("a,1"), text("a,1"), set("x:1", 0, "1,2"), "Row 1"},
		{"a value needs a key", pairs, text("a,1"), text("a,1"), add("", "2"), "Row 2"},
		{"a NUL is refused", "", drivers.List("a"), drivers.List("a"), add("b\x00"), "NUL"},
		{"a member is set in place", harvester, text(disks), inDisks(`"size": 1`, `"size": 20`), set("x:2", 0, "20"), ""},
		{"a member is added at its indent", harvester, text(disks), inDisks("[1, 2]", "[1, 2],\n      \"bus\": \"sata\""), set("x:4", 0, "sata"), ""},
		{"a member is removed", harvester, text(disks), inDisks("\"imageName\": \"a\",\n      ", ""), set("x:0", 0, ""), ""},
		{"a disk is added", harvester, text(disks), inDisks("    }\n", "    },\n    {\"storageClassName\": \"b\", \"size\": 5}\n"), add("", "b", "5"), ""},
		{"the first disk", harvester, drivers.Value{}, text(`{"disks": [{"imageName": "\"", "size": 5}]}`), add(`"`, "", "5"), ""},
		{"a size is a number", harvester, text(disks), text(disks), set("x:2", 0, "40Gi"), "whole number"},
	} {
		field := drivers.Field{Type: drivers.TypeString, Control: c.control}
		if c.stored.Type() == drivers.TypeList {
			field.Type = drivers.TypeList
		}
		f, in := formOf(field, c.stored)
		posted := untouched(in)
		c.edit(posted)
		f.Read(posted)
		if said := strings.Join(in.Errors, ""); !in.Value().Equal(c.want) || !strings.Contains(said, c.fault) || (said == "") != (c.fault == "") {
			t.Errorf("%s: got %q with %q, want %q with %q", c.name, in.Value(), said, c.want, c.fault)
		}
	}
}

func TestASecretChangesOnlyByChoice(t *testing.T) {
	masked := drivers.Text(drivers.Masked)
	for _, c := range []struct {
		choice Choice
		typed  string
		want   drivers.Value
		valid  bool
	}{
		{Keep, "filled in", masked, true}, {"", "filled in", masked, true}, {Remove, "filled in", drivers.Value{}, true},
		{Replace, "new", drivers.Text("new"), true}, {Replace, "", masked, false},
	} {
		f, in := formOf(drivers.Field{Type: drivers.TypeString, Secret: true}, masked)
		f.Read(url.Values{"x": {c.typed}, "x:choice": {string(c.choice)}})
		if !in.Value().Equal(c.want) || f.Valid() != c.valid || in.Text != "" {
			t.Errorf("%q with %q gives %q, the errors %q and the text %q", c.choice, c.typed, in.Value(), in.Errors, in.Text)
		}
	}
}

func FuzzSplitJSON(f *testing.F) {
	for _, seed := range []string{`{}`, " [ ] \n", `{"a":1 , "a" : {"b":[]} }`, "[\n1,\"x\\\"\"\n,null]", `{"\u0022":1e3}`, `{"a":1}x`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, bracket := range []json.Delim{'{', '['} {
			parts := splitJSON(text, bracket)
			if parts == nil {
				continue
			}
			if parts.String() != text {
				t.Fatalf("%q is put together as %q", text, parts)
			}
			if bracket == '{' {
				parts.remove("a")
				parts.set("b", "2")
			} else {
				parts.values = append(parts.values, "2", "3")
			}
			if again := splitJSON(parts.String(), bracket); again == nil || !slices.Equal(again.values, parts.values) {
				t.Fatalf("editing %q gives %q", text, parts)
			}
		}
	})
}
