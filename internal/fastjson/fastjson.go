// Package fastjson encodes and decodes where that is most of the work: stored records, replies, and
// Rancher's objects. It uses encoding/json/v2, which Go 1.26 has only as a module, and which takes
// half the time. It is not for what users send.
package fastjson

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	// Like encoding/json, these replace bad UTF-8 and do not look for duplicate names.
	reading = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsonv1.FormatDurationAsNano(true))
	sorted  = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	// unsorted is for what only a program reads.
	unsorted = json.JoinOptions(sorted, json.Deterministic(false))
)

// Marshal gives what encoding/json would, but with the keys of maps in any order.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, unsorted) }

// Write writes what an encoding/json Encoder would that leaves HTML unescaped.
func Write(w io.Writer, value any) error {
	if err := json.MarshalWrite(w, value, sorted); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// Unmarshal takes only names whose case matches. Its errors may quote the input.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, reading) }

// Stream gives a function that decodes the next of a row of values, and gives io.EOF after the last.
func Stream(r io.Reader) (next func(into any) error) {
	decoder := jsontext.NewDecoder(r, reading)
	return func(into any) error { return json.UnmarshalDecode(decoder, into) }
}

// IsMalformed tells JSON that is wrong from a stream that ended or broke, even within a value.
func IsMalformed(err error) bool {
	_, syntax := errors.AsType[*jsontext.SyntacticError](err)
	_, meaning := errors.AsType[*json.SemanticError](err)
	return (syntax || meaning) && !errors.Is(err, io.ErrUnexpectedEOF)
}
