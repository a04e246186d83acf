package document

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const helmDetail = "this is an unrendered template ({{ … }}): run helm template and send its output, " +
	"or put the value in quotes if the braces are meant"

var (
	yamlErrorLine = regexp.MustCompile(`\Ayaml: line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// yamlAdvice rewords the library's messages, none of which is passed on, since some quote the input.
var yamlAdvice = []struct {
	phrase, advice string
	// fromZero marks the errors whose lines the library counts from 0.
	fromZero bool
}{
	{"expected key", "a line in the block that starts here is out of place: line up its keys, and look for text after a closing quote", true},
	{"expected '-' indicator", "a line in the list that starts here is out of place: line up its dashes", true},
	{"expected ',' or ']'", "a list in [ ] lacks a comma or its end: add it, or put the value in quotes", true},
	{"expected ',' or '}'", "a map in { } lacks a comma or its end: add it, or put the value in quotes", true},
	{"expected node content", "a value is missing or starts with punctuation: close every bracket, or put the value in quotes", true},
	{"expected <document start>", "there is text after the end of a document: check its indentation, or put --- before it", true},
	{"undefined tag handle", "a value starts with !, so YAML reads it as a tag: put it in quotes", true},
	{"incompatible YAML", "this version of YAML is not supported: remove the %YAML line", true},
	{"found duplicate %", "a directive is repeated: remove one", true},
	{"tab character", "a line is indented with a tab: indent with spaces", false},
	{"cannot start any token", "a line is indented with a tab, or a value starts with @, % or `: indent with spaces, or put the value in quotes", false},
	{"mapping values are not allowed", "a colon is out of place: check the indentation, or put a value that holds a colon in quotes", false},
	{"sequence entries are not allowed", "a dash is out of place: start the list on a new line, or put the value in quotes", false},
	{"expected ':'", "a key has no colon: put a colon and a space after it, or indent the line if it goes on from the one above", false},
	{"unexpected end of stream", "a quote is never closed: close it", false},
	{"unexpected document indicator", "a quote is never closed: close it", false},
	{"URI", "a value starts with !, so YAML reads it as a tag: put it in quotes", false},
	{"Unicode character escape", `a \u escape is not a whole character, and YAML has no surrogate pairs: write the character itself`, false},
	{"escape", `a value in double quotes holds an unknown escape: write a backslash as \\ and a slash as /, or use single quotes`, false},
	{"hexdecimal", `a value in double quotes holds an invalid escape: write a backslash as \\, or use single quotes`, false},
	{"alphabetic or numeric", "a value starts with * or &, so YAML reads it as an alias or an anchor: put it in quotes", false},
}

func describeYAMLError(text []byte, err error) *Error {
	message := err.Error()
	line := 1
	match := yamlErrorLine.FindStringSubmatch(message)
	if match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	advice := "it cannot be read here: check the indentation, and put values that start with punctuation in quotes"
	switch anchor := unknownAnchor.FindStringSubmatch(message); {
	case anchor != nil:
		line = lineAt(text, max(bytes.Index(text, []byte("*"+anchor[1])), 0))
		advice = "a value starts with *, so YAML reads it as an alias, and no anchor above has that name: put it in quotes, or add the anchor"
	case strings.Contains(message, "max depth"):
		return tooDeep(line)
	case strings.Contains(message, "control characters"):
		line = lineAt(text, max(bytes.IndexFunc(text, forbiddenInYAML), 0))
		advice = "the text holds a control character, such as a terminal's colour code: remove it, or write it as an escape in double quotes"
	default:
		for _, known := range yamlAdvice {
			if strings.Contains(message, known.phrase) {
				advice = known.advice
				if known.fromZero && match != nil {
					line++
				}
				break
			}
		}
	}
	return &Error{Line: line, Detail: "invalid YAML: " + advice + likelyCause(text)}
}

func forbiddenInYAML(r rune) bool {
	return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r\u0085", r) || r == 0xFFFE || r == 0xFFFF
}
