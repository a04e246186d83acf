package document_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/document"
)

func TestFilesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	const want = `{"name":"é😀","script":"#!/bin/sh\n\techo hi\n","folded":"a b\n"}`
	sources := map[string]string{
		"YAML": "# pool\nname: é😀\nscript: |\n  #!/bin/sh\n  \techo hi\nfolded: >\n  a\n  b\n",
		"JSON": "{\n\t\"name\": \"é\\ud83d\\ude00\",\n\t\"script\": \"#!\\/bin\\/sh\\n\\techo hi\\n\",\n\t\"folded\": \"a b\\n\"\n}\n",
	}
	for format, clean := range sources {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for saved, text := range map[string]string{
			"clean":    clean,
			"BOM":      "\uFEFF" + clean,
			"CRLF":     crlf,
			"UTF-16LE": asUTF16("\uFEFF"+crlf, binary.LittleEndian),
			"UTF-16BE": asUTF16("\uFEFF"+clean, binary.BigEndian),
			"blanks":   "\n  \n" + clean + "\n\n",
			"markers":  "---\n---\n" + clean + "---\n",
			"joined":   "---\n\uFEFF" + clean,
		} {
			t.Run(format+"/"+saved, func(t *testing.T) {
				if got := asJSON(t, mustRead(t, text)); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			})
		}
	}
}

func TestScalarsKeepTheirText(t *testing.T) {
	for kind, texts := range map[document.Kind][]string{
		document.Number: {"0755", "1e3", "0.50", "1_000", "0x1F", "-0", "+1", "1e999", "123456789012345678901234567890"},
		document.Bool:   {"true", "True", "FALSE"},
		document.String: {"no", "Yes", "on", "off", "tRuE", "2024-01-02", "2024-01-02T03:04:05Z", "1:30", "1.2.3", "=", "<<"},
	} {
		for _, text := range texts {
			got := mustRead(t, "a: "+text).Get("a")
			if got.Kind != kind || got.Text != text || !got.Bare {
				t.Errorf("%s: got %+v, want kind %d, bare", text, got, kind)
			}
			if got := mustRead(t, "a: '"+text+"'").Get("a"); got.Kind != document.String || got.Text != text || got.Bare {
				t.Errorf("%s in quotes: got %+v", text, got)
			}
		}
	}
}

func TestSyntaxThatPeopleUseIsRead(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"nulls", "a:\nb: ~\nc: NULL\nd: 'null'", `{"a":null,"b":null,"c":null,"d":"null"}`},
		{"keys are their text", "010: a\n1.0: b\nTrue: c\nno: d", `{"010":"a","1.0":"b","True":"c","no":"d"}`},
		{"JSON numbers", `{"a": 0.50, "b": 1E+3, "c": [-1,true,null]}`, `{"a":0.50,"b":1E+3,"c":[-1,true,null]}`},
		{"numbers that JSON lacks", "a: [0755, 1_000, .5, .inf]", `{"a":["0755","1_000",".5",".inf"]}`},
		{"anchors", "a: &x [1]\nb: *x", `{"a":[1],"b":[1]}`},
		{"own keys beat merged ones", "a: &x {p: 1, q: 1}\nb: {<<: *x, p: 2}", `{"a":{"p":1,"q":1},"b":{"p":2,"q":1}}`},
		{"the first merge wins", "<<: [{p: 1}, {p: 2, q: 2}]", `{"p":1,"q":2}`},
		{"a quoted << is a key", `"<<": {p: 1}`, `{"<<":{"p":1}}`},
		{"known tags", "a: !!str 1\nb: !!int '2'\nc: !!map {}", `{"a":"1","b":2,"c":{}}`},
		{"YAML 1.1", "%YAML 1.1\n---\na: 1\n...\n", `{"a":1}`},
		{"YAML 1.2", "# top\n%YAML 1.2\n\n---\na: |\n  %YAML 1.2\n  ---\n", `{"a":"%YAML 1.2\n---\n"}`},
		{"flow style", "{a: b, c: [1, 2],}", `{"a":"b","c":[1,2]}`},
		{"JSON with YAML comments", "{\"a\": 1, # why\n \"b\": 2}\n# end", `{"a":1,"b":2}`},
		{"JSON below a YAML comment", "# Source: a\n{\n\t\"a\": \"b\\/c\"\n}", `{"a":"b/c"}`},
		{"templates in user data", "a: |\n  {{ .Values.x }}\nb: '{{ x }}'", `{"a":"{{ .Values.x }}\n","b":"{{ x }}"}`},
		{"a replacement character that is meant", "{\"a\": \"\uFFFD\\ufffd\\\\ud800\"}", "{\"a\":\"\uFFFD\uFFFD\\\\ud800\"}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := asJSON(t, mustRead(t, c.text)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestNodesKnowTheirLines(t *testing.T) {
	for _, text := range []string{"\n\na:\n  - x\n  - y\nb: 1", "\n{\r\n\"a\": [\n\"x\",\n\"y\"],\n\"b\": 1}"} {
		n := mustRead(t, text)
		got := fmt.Sprint(n.Members[0].Line, n.Get("a").Items[1].Line, n.Members[1].Line, n.Get("b").Line)
		if got != "3 5 6 6" {
			t.Errorf("%q: got lines %s", text, got)
		}
	}
}

func TestFaultsNameTheCauseAndNeverTheValue(t *testing.T) {
	var wide strings.Builder
	for i := range 100 {
		fmt.Fprintf(&wide, "k%d: 1\n", i)
	}
	for _, c := range []struct {
		name, text string
		line       int
		pointer    string
		says       string
	}{
		{"empty", "# nothing\n---\n", 0, "", "empty"},
		{"two documents", "a: 1\n---\nb: hunter2", 3, "", "more than one document"},
		{"two JSON values", "{}\n{}", 2, "", "more than one document"},
		{"Windows-1252", "a: 1\nb: hunter2\xe9\n", 2, "", "save the file as UTF-8"},
		{"Windows-1252 after a BOM", "\uFEFF{\"a\":\n\"hunter2\xe9\"}", 2, "", "not valid UTF-8"},
		{"UTF-16 without a BOM", asUTF16("a: hunter2", binary.LittleEndian), 1, "", "UTF-16 without a byte order mark"},
		{"broken UTF-16", asUTF16("\uFEFFa: hunter2", binary.LittleEndian) + "\x00\xd8x\x00", 1, "", "not valid"},
		{"UTF-16 cut short", asUTF16("\uFEFFa: hunter2", binary.LittleEndian) + "x", 1, "", "not valid"},
		{"high surrogate", `{"a": ["hunter2\ud83d"]}`, 1, "/a/0", "surrogate"},
		{"low surrogate", `{"a": "\ude00\ud83dhunter2"}`, 1, "/a", "surrogate"},
		{"surrogate in YAML", `a: "hunter2\ud83d"`, 1, "", "surrogate"},
		{"NUL in JSON", `{"a/b": {"c": "hunter2\u0000"}}`, 1, "/a~1b/c", "NUL"},
		{"NUL in YAML", "a:\n  b: \"hunter2\\0\"", 2, "/a/b", "NUL"},
		{"NUL in a key", `{"a": {"\u0000": 1}}`, 1, "/a", "NUL"},
		{"control character", "a: 1\nb: \x1b[0mhunter2", 2, "", "control character"},
		{"duplicate in YAML", "a:\n  b: hunter2\n  c: 1\n  'b': hunter2", 4, "/a/b", "line 2 and line 4"},
		{"duplicate in JSON", "{\"a\": 1,\n\"\\u0061\": 2}", 2, "/a", "line 1 and line 2"},
		{"duplicate in a wide map", wide.String() + "k70: 2", 101, "/k70", "line 71 and line 101"},
		{"duplicate in a merge", "a:\n  <<: {b: 1, b: 2}", 2, "/a/b", "duplicate"},
		{"password with *", "a: 1\npassword: *hunter2", 2, "", "starts with *"},
		{"password with * and more", "a: 1\npassword: *hunter2$", 2, "", "starts with *"},
		{"password with !", "password: !hunter2", 1, "/password", "starts with !"},
		{"password with two !", "a: 1\npassword: !hunter2!x", 2, "", "starts with !"},
		{"password with &", "password: &hunter2", 1, "/password", "starts with &"},
		{"password with @", "a: 1\npassword: @hunter2", 2, "", "in quotes"},
		{"password with a colon", "a: 1\npassword: hunter2: x", 2, "", "colon"},
		{"binary", "a: !!binary hunter2", 1, "/a", "!!binary"},
		{"tag on a map", "a: !hunter2 {b: 1}", 1, "/a", "tag"},
		{"wrong tag", "a: !!null hunter2", 1, "/a", "does not fit"},
		{"tag directive", "# x\n%TAG ! hunter2\n---\na: 1", 2, "", "%TAG"},
		{"merge of text", "<<: hunter2", 1, "", "maps only"},
		{"endless alias", "a: &x\n  - *x", 2, "", "own anchor"},
		{"list as key", "? [hunter2]\n: 1", 1, "", "a key is a list"},
		{"tab", "a:\n\tb: hunter2", 2, "", "tab"},
		{"open quote", "a: 1\nb: \"hunter2\n", 2, "", "never closed"},
		{"bad indentation", "a:\n  b:\n      c: 1\n    d: hunter2", 2, "", "line up"},
		{"code fence", "```yaml\na: hunter2\n```", 1, "", "Markdown code fence"},
		{"no-break space after a key", "a:\u00A0hunter2\nb: 1", 2, "", "Line 1 holds a no-break space"},
		{"no-break spaces as indentation", "a:\n\u00A0\u00A0b: hunter2", 2, "", "no-break space"},
		{"JSON below a comment", "// hunter2\n{\n\"a\": 1}", 1, "", "invalid JSON: there is a comment"},
		{"Helm value", "a:\n  b: {{ .Values.hunter2 }}", 2, "/a/b", "helm template"},
		{"Helm in text", "a: pool-{{ .Values.hunter2 }}", 1, "/a", "helm template"},
		{"Helm action", "{{- range .Values.hunter2 }}\na: 1\n{{- end }}", 1, "", "helm template"},
		{"Helm pipeline", "a: 1\nb: {{ $pool.hunter2 }}-x", 2, "", "helm template"},
		{"JSON without a comma", "{\n\"a\": \"hunter2\"\n\"b\": 1}", 3, "", "invalid JSON: a comma"},
		{"JSON with a last comma", "{\"a\": 1,\n}", 2, "", "invalid JSON: a key"},
		{"JSON with a line break", "{\"a\": \"hunter2\nx\"}", 1, "", "invalid JSON: a string"},
		{"JSON with a bare word", "{\"a\":\n$hunter2}", 2, "", "invalid JSON: a value"},
		{"JSON with a comment", "{\n// hunter2\n\"a\": 1}", 2, "", "invalid JSON"},
		{"JSON with a Windows path", `{"a": "C:\hunter2"}`, 1, "", "backslash"},
		{"JSON cut short", "{\"a\": [\n\"hunter2\"\n", 2, "", "ends too soon"},
		{"JSON without a colon", "{\"a\"\n\"hunter2\"}", 2, "", "a colon must follow"},
		{"JSON without a comma in a list", `{"a": ["hunter2" 1]}`, 1, "", "a comma or ]"},
		{"JSON with a key that reads like a message", `{"max depth in string": hunter2}`, 1, "", "a value must come here"},
		{"JSON with a bracket too many", "{\"a\": 1}\n}", 2, "", "invalid JSON"},
		{"flow style cut short", "{a: hunter2", 2, "", "invalid YAML"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := document.ReadOne([]byte(c.text))
			faults := faultsOf(t, err)
			got := faults[len(faults)-1]
			if got.Line != c.line || got.Pointer != c.pointer || !strings.Contains(got.Detail, c.says) || got.TooLarge {
				t.Errorf("got %v; want line %d, pointer %q and %q", err, c.line, c.pointer, c.says)
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes the value: %v", err)
			}
		})
	}
}

func TestLongKeysAreCutInErrors(t *testing.T) {
	key := strings.Repeat("é", 5000)
	_, err := document.ReadOne(fmt.Appendf(nil, `{"%s": 1, "%s": 2}`, key, key))
	if message := faultsOf(t, err)[0].Error(); len(message) > 400 {
		t.Errorf("the error takes %d bytes", len(message))
	}
}
