package document_test

import (
	"encoding/binary"
	"errors"
	"testing"
	"unicode/utf16"

	"github.com/paddock/paddock/internal/document"
)

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustRead(t reporter, text string) *document.Node {
	t.Helper()
	n, err := document.ReadOne([]byte(text))
	if err != nil {
		t.Fatalf("reading %q: %v", text, err)
	}
	return n
}

func asJSON(t reporter, n *document.Node) string {
	t.Helper()
	data, err := n.MarshalJSON()
	if err != nil {
		t.Fatalf("marshalling: %v", err)
	}
	return string(data)
}

// faultsOf fails unless err is one or more *document.Error.
func faultsOf(t testing.TB, err error) []*document.Error {
	t.Helper()
	errs := []error{err}
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		errs = joined.Unwrap()
	}
	faults := make([]*document.Error, len(errs))
	for i, err := range errs {
		if !errors.As(err, &faults[i]) {
			t.Fatalf("got %v, want a *document.Error", err)
		}
	}
	return faults
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}
