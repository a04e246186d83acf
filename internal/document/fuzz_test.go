package document_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/document"
)

// FuzzRead checks that any input is either refused with an *Error, or read to values that
// survive being written again and, for JSON, that encoding/json agrees with.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"a: &x {b: 0755, c: [no, ~]}\nd:\n  <<: *x\n  e: |+\n    text\n\n",
		"%YAML 1.2\n---\nkind: AzureConfigList\nitems:\n- a: !!str 1\n...\n---\n? [a]\n: {{ .Values.b }}",
		`{"a": ["\ud83d\ude00\/", 1e3, null, true], "b": {}}`,
		"{\"data\": [{}]}\n---\n[{\"a\": 1, \"a\": 2}]",
		"\xff\xfea\x00:\x00 \x001\x00",
		`{"version": 4, "resources": [{"mode": "managed", "type": "rancher2_machine_config_v2", "instances": [{"index_key": 0}]}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, stateErr := document.ReadState(data)
		n, err := document.ReadOne(data)
		for _, err := range []error{err, stateErr, readAll(data), new(document.Node).UnmarshalJSON(data)} {
			if err != nil {
				faultsOf(t, err)
			}
		}
		if err != nil || n.Kind != document.Map {
			return
		}
		want := asJSON(t, n)
		for _, written := range []string{want, string(asYAML(t, n))} {
			if got := asJSON(t, mustRead(t, written)); got != want {
				t.Fatalf("got %s, want %s from %q", got, want, written)
			}
		}
		if json.Valid(data) && !reflect.DeepEqual(decoded(t, string(data)), decoded(t, want)) {
			t.Fatalf("encoding/json reads %q otherwise than %s", data, want)
		}
	})
}

func decoded(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}
