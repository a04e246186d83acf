package form

import (
	"net/url"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

func TestRebasingMergesOrAsks(t *testing.T) {
	text, items := drivers.Text, drivers.List
	rows := drivers.Field{Type: drivers.TypeList}
	of := func(control drivers.Control) drivers.Field {
		return drivers.Field{Type: drivers.TypeString, Control: control}
	}
	conflict := text("a conflict")
	for _, c := range []struct {
		name                     string
		field                    drivers.Field
		table                    *Table
		base, mine, theirs, want drivers.Value
	}{
		{"other rows", rows, nil, items("a", "b"), items("x", "b"), items("a", "y"), items("x", "y")},
		{"one row", rows, nil, items("a"), items("x"), items("y"), conflict},
		{"a row goes and another comes", rows, nil, items("a"), drivers.Value{}, items("a", "y"), items("y")},
		{"first rows", of(drivers.ControlCommaList), nil, drivers.Value{}, text("x"), text("y"), text("y,x")},
		{"one new key", of(drivers.ControlCommaPairs), nil, text("a,1"), text("a,1,k,x"), text("a,1,k,y"), conflict},
		{
			"other disks, theirs rewritten", of(drivers.ControlHarvesterDisks), nil, text(`{"disks": [{"size": 1}, {"size": 2}]}`),
			text(`{"disks": [{"size": 1}, {"size": 5}]}`), text(`{"disks":[{"size":3},{"size":2}],"z":0}`), text(`{"disks":[{"size":3},{"size": 5}],"z":0}`),
		},
		{"other lines", of(drivers.ControlMultiline), nil, text("a\nb"), text("a\nb\nx"), text("y\nb"), text("y\nb\nx")},
		{"one line", of(drivers.ControlMultiline), nil, text("a\n"), text("x\n"), text("y\n"), conflict},
		{"a text is removed and edited", of(drivers.ControlMultiline), nil, text("a\n"), drivers.Value{}, text("a\ny\n"), conflict},
		{"one value", of(""), nil, text("a"), text("x"), text("y"), conflict},
		{"the same change", of(""), nil, text("a"), text("x"), text("x"), text("x")},
		{"other labels", rows, Map, items("a=1"), items("a=1", "m=1"), items("a=2"), items("a=2", "m=1")},
		{"one label", rows, Map, items("a=1"), items("a=2"), drivers.Value{}, conflict},
	} {
		in := &Input{Field: c.field, Path: []string{"x"}, Table: c.table}
		state := New([]*Input{in}, State{Stored: Values{"x": c.base}, Changes: Values{"x": c.mine}}).Rebased(Values{"x": c.theirs})
		got := state.Changes["x"]
		if _, asks := state.Conflicts["x"]; asks {
			got = conflict
		}
		if !got.Equal(c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestKeepingTheirLabelKeepsMyOthers(t *testing.T) {
	labels := func() []*Input { return []*Input{{Path: []string{"x"}, Table: Map}} }
	f := New(labels(), State{Stored: Values{"x": drivers.List("a=1")}, Changes: Values{"x": drivers.List("a=mine", "b=mine")}})
	f = New(labels(), f.Rebased(Values{"x": drivers.List("a=theirs")}))
	if f.Read(url.Values{"x:resolve": {"theirs"}}); !f.Valid() || !f.Inputs[0].Value().Equal(drivers.List("a=theirs", "b=mine")) {
		t.Errorf("the labels are %q", f.Inputs[0].Value())
	}
}

func TestMessagesCallInputsByTheirLabels(t *testing.T) {
	f := New([]*Input{
		{Field: drivers.Field{Name: "zone", Label: "Zone"}, Path: []string{"zone"}},
		{Field: drivers.Field{Name: "kmsKey", Label: "KMS key"}, Path: []string{"kmsKey"}},
	}, State{})
	f.Refuse(wire.Fault{Pointer: "/zone", Detail: `zone is "kmsKey", and a zone needs kmsKey. Write a/kmsKey.`, Advice: "Press it."})
	if got := f.Inputs[0].Errors[0]; got != `“Zone” is "kmsKey", and a zone needs “KMS key”. Write a/kmsKey. Press it.` {
		t.Errorf("the message is %s", got)
	}
}
