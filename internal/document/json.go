package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const blanks = " \t\r\n"

// betweenValues skips what may part JSON values: blanks, the byte order marks of joined files, and
// the --- and comments of helm template. The YAML parser would refuse some of JSON's escapes.
func betweenValues(text []byte, at int) int {
	rest := text[at:]
	for {
		rest = bytes.TrimLeft(rest, blanks+"\uFEFF")
		after, marker := bytes.CutPrefix(rest, []byte("---"))
		switch {
		case marker && (len(after) == 0 || strings.IndexByte(blanks, after[0]) >= 0):
			rest = after
		case bytes.HasPrefix(rest, []byte("#")):
			rest = bytes.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		default:
			return len(text) - len(rest)
		}
	}
}

// lenient leaves duplicate keys and halves of surrogate pairs to the builder, which can go on after them.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// skipValue lets a value be checked without building it.
type skipValue struct{}

func (*skipValue) UnmarshalJSON([]byte) error { return nil }

// jsonFailure tells why a text is not a row of JSON values.
type jsonFailure struct {
	err *Error
	// certain is false where the text may yet be YAML.
	certain bool
}

// quotedKey starts what was meant as JSON. YAML would read much broken JSON, but as something
// else: it folds a line break in a string, and takes None or $PASSWORD for text.
var quotedKey = regexp.MustCompile(`\A[\[\s]*\{\s*"`)

// splitJSON gives the offsets of the valid JSON objects and arrays that the text starts with.
func splitJSON(text []byte) (starts []int, failure *jsonFailure) {
	var decoder jsontext.Decoder
	for at := betweenValues(text, 0); at < len(text); at = betweenValues(text, at) {
		if len(starts) == maxTopLevel {
			return nil, &jsonFailure{tooManyDocuments(lineAt(text, at)), true}
		}
		if text[at] != '{' && text[at] != '[' {
			return starts, &jsonFailure{err: &Error{Line: lineAt(text, at),
				Detail: "invalid JSON: there is a comment or other text outside the brackets: remove it, or check that they pair up"}}
		}
		decoder.Reset(bytes.NewBuffer(text[at:]), lenient)
		if _, err := decoder.ReadValue(); err != nil {
			described, offset := describeJSONError(text, at, err)
			comment := text[offset] == '#'
			return starts, &jsonFailure{described, !comment && quotedKey.Match(opening(text[at:offset+1]))}
		}
		starts = append(starts, at)
		at += int(decoder.InputOffset())
	}
	return starts, nil
}

// jsonAdvice rewords jsontext's messages, which quote the character at fault.
var jsonAdvice = []struct{ phrase, advice string }{
	{"non-control", `a string holds a line break or a control character: close its quote, or write \n or \t`},
	{"in string", `a string holds an unknown escape: write a backslash as \\`},
	{"at start of string", "a key in double quotes must come here: remove any comment, or a comma before }"},
	{"after object value", "a comma or } must come here: add it, or put the value before it in double quotes"},
	{"after object name", "a colon must follow the key: add it"},
	{"after array element", "a comma or ] must come here: add it"},
	{"after top-level value", "there is text after the end of the value: remove it"},
}

// describeJSONError explains an error in the value at start, and gives its offset. The text is not empty.
func describeJSONError(text []byte, start int, err error) (*Error, int) {
	var syntax *jsontext.SyntacticError
	if !errors.As(err, &syntax) || errors.Is(err, io.ErrUnexpectedEOF) {
		end := max(len(bytes.TrimRight(text, blanks))-1, 0)
		return &Error{Line: lineAt(text, end), Detail: "invalid JSON: it ends too soon: close every quote and bracket, " +
			"and check that the file is whole"}, end
	}
	offset := min(start+int(syntax.ByteOffset), len(text)-1)
	line := lineAt(text, offset)
	if strings.Contains(syntax.Err.Error(), "max depth") {
		return tooDeep(line), offset
	}
	advice := "a value must come here: put text in double quotes, and remove any comment, or a comma before ]"
	for _, known := range jsonAdvice {
		if strings.Contains(syntax.Err.Error(), known.phrase) {
			advice = known.advice
			break
		}
	}
	return &Error{Line: line, Detail: "invalid JSON: " + advice}, offset
}

// jsonReader builds nodes from text that is known to be valid, so its decoder gives no errors.
type jsonReader struct {
	*builder
	tokens jsontext.Decoder
	text   []byte
	// start is the offset of the top-level value, and line is the line at the offset counted.
	start, counted, line int
}

func (b *builder) readJSON(text []byte, starts []int, yield func(*Node) *Error) *Error {
	r := jsonReader{builder: b, text: text, line: 1}
	for _, r.start = range starts {
		r.tokens.Reset(bytes.NewBuffer(text[r.start:]), lenient)
		n, err := r.value(0)
		if err == nil {
			err = yield(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var jsonKinds = [256]Kind{'"': String, '0': Number, 't': Bool, 'f': Bool, '[': List, '{': Map}

func (r *jsonReader) value(depth int) (*Node, *Error) {
	n := &Node{Kind: jsonKinds[r.tokens.PeekKind()]}
	var raw []byte
	if n.Kind == List || n.Kind == Map {
		_, _ = r.tokens.ReadToken()
	} else {
		raw, _ = r.tokens.ReadValue()
	}
	end := r.start + int(r.tokens.InputOffset())
	r.line += bytes.Count(r.text[r.counted:end], []byte("\n"))
	n.Line, r.counted = r.line, end
	switch n.Kind {
	case Number, Bool:
		n.Text = string(raw)
	case String:
		if text, err := jsontext.AppendUnquote(make([]byte, 0, 64), raw); err == nil {
			n.Text = string(text)
		} else {
			r.refuse(n, `a \u escape is half of a surrogate pair: write both halves, or the character itself`)
		}
	}
	if err := r.admit(n, depth); err != nil || raw != nil {
		return n, err
	}
	return n, r.children(n, depth+1)
}

func (r *jsonReader) children(n *Node, depth int) *Error {
	members := mapBuilder{builder: r.builder, node: n}
	var key *Node
	for next := r.tokens.PeekKind(); next != ']' && next != '}'; next = r.tokens.PeekKind() {
		switch child, err := r.value(depth); {
		case err != nil:
			return err
		case n.Kind == List:
			n.Items = append(n.Items, child)
		case key == nil:
			key = child
		default:
			members.add(key, child)
			key = nil
		}
	}
	_, _ = r.tokens.ReadToken()
	return nil
}

func isJSONNumber(text string) bool {
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	return text != "" && (text[0] == '-' || digit(text[0])) && digit(text[len(text)-1]) && jsontext.Value(text).IsValid()
}
