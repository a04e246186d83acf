package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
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

// skipValue lets encoding/json check a value without building it.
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
	for at := betweenValues(text, 0); at < len(text); at = betweenValues(text, at) {
		if len(starts) == maxTopLevel {
			return nil, &jsonFailure{tooManyDocuments(lineAt(text, at)), true}
		}
		if text[at] != '{' && text[at] != '[' {
			return starts, &jsonFailure{err: &Error{Line: lineAt(text, at),
				Detail: "invalid JSON: there is a comment or other text outside the brackets: remove it, or check that they pair up"}}
		}
		decoder := json.NewDecoder(bytes.NewReader(text[at:]))
		if err := decoder.Decode(&skipValue{}); err != nil {
			described, offset := describeJSONError(text, at, err)
			comment := text[offset] == '#'
			return starts, &jsonFailure{described, !comment && quotedKey.Match(opening(text[at:offset+1]))}
		}
		starts = append(starts, at)
		at += int(decoder.InputOffset())
	}
	return starts, nil
}

// jsonAdvice rewords encoding/json's messages, which quote the character at fault.
var jsonAdvice = []struct{ phrase, advice string }{
	{"in string literal", `a string holds a line break or a control character: close its quote, or write \n or \t`},
	{"escape", `a string holds an unknown escape: write a backslash as \\`},
	{"object key string", "a key in double quotes must come here: remove any comment, or a comma before }"},
	{"after object key:value pair", "a comma or } must come here: add it, or put the value before it in double quotes"},
	{"after object key", "a colon must follow the key: add it"},
	{"after array element", "a comma or ] must come here: add it"},
	{"after top-level value", "there is text after the end of the value: remove it"},
}

// describeJSONError explains an error in the value at start, and gives its offset. The text is not empty.
func describeJSONError(text []byte, start int, err error) (*Error, int) {
	var syntax *json.SyntaxError
	if !errors.As(err, &syntax) || strings.Contains(err.Error(), "unexpected end") {
		end := max(len(bytes.TrimRight(text, blanks))-1, 0)
		return &Error{Line: lineAt(text, end), Detail: "invalid JSON: it ends too soon: close every quote and bracket, " +
			"and check that the file is whole"}, end
	}
	offset := min(max(start+int(syntax.Offset)-1, start), len(text)-1)
	line := lineAt(text, offset)
	if strings.Contains(err.Error(), "max depth") {
		return tooDeep(line), offset
	}
	advice := "a value must come here: put text in double quotes, and remove any comment, or a comma before ]"
	for _, known := range jsonAdvice {
		if strings.Contains(err.Error(), known.phrase) {
			advice = known.advice
			break
		}
	}
	return &Error{Line: line, Detail: "invalid JSON: " + advice}, offset
}

// jsonReader builds nodes from text that encoding/json has found valid. That package's own
// tokens have no lines, and hide half a surrogate pair behind U+FFFD.
type jsonReader struct {
	*builder
	text     []byte
	at, line int
}

func (b *builder) readJSON(text []byte, starts []int, yield func(*Node) *Error) *Error {
	r := jsonReader{builder: b, text: text, line: 1}
	for _, start := range starts {
		r.line += bytes.Count(text[r.at:start], []byte("\n"))
		r.at = start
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

// peek moves to the next value or closing bracket.
func (r *jsonReader) peek() byte {
	for ; ; r.at++ {
		switch c := r.text[r.at]; c {
		case '\n':
			r.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

func (r *jsonReader) value(depth int) (*Node, *Error) {
	first := r.peek()
	n := &Node{Line: r.line}
	switch first {
	case '{':
		return n, r.object(n, depth)
	case '[':
		return n, r.array(n, depth)
	case '"':
		r.quoted(n)
	case 'n':
		r.word()
	case 't', 'f':
		n.Kind, n.Text = Bool, r.word()
	default:
		n.Kind, n.Text = Number, r.word()
	}
	return n, r.admit(n, depth)
}

func (r *jsonReader) object(n *Node, depth int) *Error {
	n.Kind = Map
	if err := r.admit(n, depth); err != nil {
		return err
	}
	members := mapBuilder{builder: r.builder, node: n}
	for r.at++; r.peek() != '}'; {
		key, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		members.add(key, value)
	}
	r.at++
	return nil
}

func (r *jsonReader) array(n *Node, depth int) *Error {
	n.Kind = List
	if err := r.admit(n, depth); err != nil {
		return err
	}
	for r.at++; r.peek() != ']'; {
		item, err := r.value(depth + 1)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	r.at++
	return nil
}

func (r *jsonReader) word() string {
	start := r.at
	for r.at < len(r.text) && strings.IndexByte(blanks+",]}", r.text[r.at]) < 0 {
		r.at++
	}
	return string(r.text[start:r.at])
}

func (r *jsonReader) quoted(n *Node) {
	start, escaped, whole := r.at, false, true
	for r.at++; r.text[r.at] != '"'; r.at++ {
		if r.text[r.at] != '\\' {
			continue
		}
		escaped = true
		if unit := codeUnit(r.text[r.at:]); utf16.IsSurrogate(unit) {
			const width = len(`\uD83D`)
			if utf16.DecodeRune(unit, codeUnit(r.text[r.at+width:])) == unicode.ReplacementChar {
				whole = false
			} else {
				r.at += width
			}
		}
		r.at++
	}
	r.at++
	n.Kind = String
	if !escaped {
		n.Text = string(r.text[start+1 : r.at-1])
	} else if !whole || json.Unmarshal(r.text[start:r.at], &n.Text) != nil {
		r.refuse(n, `a \u escape is half of a surrogate pair: write both halves, or the character itself`)
	}
}

// codeUnit reads the \u escape that valid JSON starts with, and gives 0 if there is none.
func codeUnit(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}

func isJSONNumber(text string) bool {
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	return text != "" && (text[0] == '-' || digit(text[0])) && digit(text[len(text)-1]) && json.Valid([]byte(text))
}
