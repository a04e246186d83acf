package fastjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/drivers"
)

type record struct {
	Count  int64          `json:"count,omitempty"`
	Flag   bool           `json:"flag,omitempty"`
	Items  []string       `json:"items"`
	Bytes  []byte         `json:"bytes"`
	Fields drivers.Values `json:"fields"`
}

func records(text *rapid.Generator[string]) *rapid.Generator[record] {
	values := rapid.OneOf(rapid.Just(drivers.Value{}), rapid.Map(text, drivers.Text), rapid.Map(rapid.Bool(), drivers.Flag),
		rapid.Map(rapid.SliceOf(text), func(items []string) drivers.Value { return drivers.List(items...) }))
	return rapid.Custom(func(t *rapid.T) record {
		return record{
			rapid.Int64().Draw(t, "count"), rapid.Bool().Draw(t, "flag"),
			rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOf(text)).Draw(t, "items"),
			rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), rapid.MapOf(rapid.String(), values).Draw(t, "fields"),
		}
	})
}

func TestEachPackageReadsWhatTheOtherWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := records(rapid.String()).Draw(t, "record")
		for _, marshal := range []func(any) ([]byte, error){Marshal, json.Marshal} {
			for _, unmarshal := range []func([]byte, any) error{Unmarshal, json.Unmarshal} {
				var got record
				encoded, err := marshal(want)
				if err = errors.Join(err, unmarshal(encoded, &got)); err != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("%s gave %+v and %v, want %+v", encoded, got, err, want)
				}
			}
		}
	})
}

func TestWriteSortsKeysAndReplacesBadText(t *testing.T) {
	var got bytes.Buffer
	err := Write(&got, record{Fields: drivers.Values{"b": drivers.Text("<\xff>"), "a": drivers.List(), "c": {}}})
	want := `{"items":null,"bytes":null,"fields":{"a":[],"b":"<` + "\uFFFD" + `>","c":null}}` + "\n"
	if err != nil || got.String() != want {
		t.Errorf("got %s and %v, want %s", &got, err, want)
	}
}

func TestAStreamThatEndsIsNotMalformed(t *testing.T) {
	broken := iotest.ErrReader(errors.New("connection reset"))
	for name, c := range map[string]struct {
		rest      io.Reader
		malformed bool
	}{
		"the end":                 {strings.NewReader(""), false},
		"the end within a value":  {strings.NewReader(`{"items": ["a`), false},
		"a break":                 {broken, false},
		"a break within a value":  {io.MultiReader(strings.NewReader(`{"items": ["a`), broken), false},
		"a proxy's page":          {strings.NewReader("<html>"), true},
		"a value of another type": {strings.NewReader(`{"count": "many"}`), true},
	} {
		var first record
		next := Stream(io.MultiReader(strings.NewReader(`{"count": 1}`+"\n"), c.rest))
		if err := next(&first); err != nil || first.Count != 1 {
			t.Fatalf("%s: the first value is %+v, %v", name, first, err)
		}
		if err := next(&record{}); err == nil || IsMalformed(err) != c.malformed {
			t.Errorf("%s: got %v, want an error with malformed=%t", name, err, c.malformed)
		}
	}
}
