package document

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
)

func notUTF8() *Error {
	return &Error{Detail: "a key or value is not valid UTF-8, so it cannot be written: encode it as UTF-8"}
}

// MarshalJSON keeps the order of keys and the text of numbers. A number that JSON cannot spell,
// such as 0755, becomes a string.
func (n *Node) MarshalJSON() ([]byte, error) {
	w := &jsonWriter{}
	w.encoder = json.NewEncoder(&w.out)
	w.encoder.SetEscapeHTML(false)
	w.value(n)
	if w.failed {
		return nil, notUTF8()
	}
	return w.out.Bytes(), nil
}

type jsonWriter struct {
	out     bytes.Buffer
	encoder *json.Encoder
	failed  bool
}

func (w *jsonWriter) value(n *Node) {
	switch {
	case n.IsNull():
		w.out.WriteString("null")
	case n.Kind == Bool:
		w.out.WriteString(strings.ToLower(n.Text))
	case n.Kind == Number && isJSONNumber(n.Text):
		w.out.WriteString(n.Text)
	case n.Kind == List:
		w.out.WriteByte('[')
		for i, item := range n.Items {
			w.comma(i)
			w.value(item)
		}
		w.out.WriteByte(']')
	case n.Kind == Map:
		w.out.WriteByte('{')
		for i, member := range n.Members {
			w.comma(i)
			w.quoted(member.Key)
			w.out.WriteByte(':')
			w.value(member.Value)
		}
		w.out.WriteByte('}')
	default:
		w.quoted(n.Text)
	}
}

func (w *jsonWriter) comma(index int) {
	if index > 0 {
		w.out.WriteByte(',')
	}
}

func (w *jsonWriter) quoted(text string) {
	if !utf8.ValidString(text) || w.encoder.Encode(text) != nil {
		w.failed = true
		return
	}
	w.out.Truncate(w.out.Len() - len("\n"))
}

// UnmarshalJSON reads any one JSON value, by the rules and limits of ReadAll. The nodes have no
// lines, since the value is a part of some other text.
func (n *Node) UnmarshalJSON(data []byte) error {
	text, err := decodeJSON(data)
	if err != nil {
		return err
	}
	b := fileBuilder()
	var value *Node
	if err := b.readJSON(text, []int{0}, func(read *Node) *Error { value = read; return nil }); err != nil {
		return err
	}
	if faults := b.faultsIn(value, 0); len(faults) > 0 {
		return join(faults)
	}
	forgetLines(value)
	*n = *value
	return nil
}

// decodeJSON gives the text of a file that holds exactly one valid JSON value.
func decodeJSON(data []byte) ([]byte, *Error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, &Error{Detail: "the input is empty: it must be JSON"}
	}
	if err := jsonv2.Unmarshal(text, &skipValue{}, lenient); err != nil {
		described, _ := describeJSONError(text, 0, err)
		described.Detail += likelyCause(text)
		return nil, described
	}
	return text, nil
}

func forgetLines(n *Node) {
	n.Line = 0
	for _, item := range n.Items {
		forgetLines(item)
	}
	for i := range n.Members {
		n.Members[i].Line = 0
		forgetLines(n.Members[i].Value)
	}
}
