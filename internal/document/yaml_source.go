package document

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"
)

// maxMarks is more than a config of the largest size can hold.
const maxMarks = 1 << 20

// yamlSource feeds the YAML parser and bounds its memory. The parser builds a whole document
// before anything can count it, and keeps every comment to the end. But each value needs a
// mark of punctuation, so counting those is enough.
type yamlSource struct {
	text []byte
	at   int
	// marks is reset for each document.
	marks, comments int
	refusal         *Error
}

func (s *yamlSource) Read(buffer []byte) (int, error) {
	if s.at == len(s.text) {
		return 0, io.EOF
	}
	end := s.at + copy(buffer, s.text[s.at:])
	for i := s.at; i < end; i++ {
		switch s.text[i] {
		case ',', '[', '{', '?':
			s.marks++
		case ':', '-':
			// Before a letter or a digit these are text, or follow a key that a mark began.
			if i+1 == len(s.text) || s.text[i+1] <= ' ' || s.text[i+1] > '~' {
				s.marks++
			}
		case '#':
			if i == 0 || s.text[i-1] != '#' {
				s.comments++
			}
		case '%':
			// The parser is quadratic in these directives, and copies a prefix into every tag.
			if bytes.HasPrefix(s.text[i:], []byte("%TAG")) && startsLine(s.text, i) {
				s.refusal = &Error{Line: lineAt(s.text, i), Detail: "%TAG directives are not supported: remove the line"}
				return 0, s.refusal
			}
		}
	}
	switch {
	case s.marks > maxMarks:
		s.refusal = tooLarge(lineAt(s.text, s.at), "one YAML document holds too many values: split it into several with ---")
	case s.comments > maxMarks:
		s.refusal = tooLarge(lineAt(s.text, s.at), "the input holds too many comments: send it in smaller parts")
	default:
		read := end - s.at
		s.at = end
		return read, nil
	}
	return 0, s.refusal
}

func startsLine(text []byte, at int) bool {
	before, _ := utf8.DecodeLastRune(text[:at])
	return at == 0 || strings.ContainsRune("\n\r\u0085\u2028\u2029\uFEFF", before)
}

var byteOrderMark = []byte("\uFEFF")

// normalizeHeaders mends two things that YAML allows before a document and the parser does not:
// the byte order mark of a joined file, and %YAML 1.2. Every line keeps its number.
func normalizeHeaders(text []byte) []byte {
	if !bytes.Contains(text, byteOrderMark) && !bytes.Contains(text, []byte("%YAML")) {
		return text
	}
	mended := make([]byte, 0, len(text))
	version := -1 // where the last digit of a directive is, until --- shows that it is one
	for line := range bytes.Lines(text) {
		line = bytes.TrimPrefix(line, byteOrderMark)
		switch content := bytes.TrimSpace(line); {
		case bytes.HasPrefix(line, []byte("%YAML")):
			if at := bytes.Index(line, []byte("1.2")); at >= 0 {
				version = len(mended) + at + len("1.")
			}
		case len(content) == 0 || content[0] == '#' || content[0] == '%':
		case version >= 0 && bytes.HasPrefix(line, []byte("---")):
			mended[version] = '1'
			fallthrough
		default:
			version = -1
		}
		mended = append(mended, line...)
	}
	return mended
}
