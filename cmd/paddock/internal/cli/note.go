package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

const (
	severityError   = "error"
	severityWarning = "warning"
	severitySkipped = "skipped"
)

// note is a fault or a warning, at its place in the user's own input.
type note struct {
	Severity string `json:"severity"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Document is given only where the line does not tell a file's documents apart.
	Document int    `json:"document,omitempty"`
	Pointer  string `json:"pointer,omitempty"`
	// Flag is the flag that made the value at fault.
	Flag   string    `json:"flag,omitempty"`
	Code   wire.Code `json:"code,omitempty"`
	Detail string    `json:"detail"`
}

// String follows compilers, so that editors and CI systems can link to the line.
func (n note) String() string {
	var parts []string
	if n.File != "" {
		parts = append(parts, n.place())
	}
	parts = append(parts, n.Severity)
	if n.Document > 0 {
		parts = append(parts, fmt.Sprintf("document %d", n.Document))
	}
	if n.Pointer != "" {
		parts = append(parts, n.Pointer)
	}
	text := strings.Join(append(parts, n.Detail), ": ")
	if n.Flag != "" {
		text += " (from " + n.Flag + ")"
	}
	return text
}

func (n note) place() string {
	if n.Line == 0 {
		return n.File
	}
	return n.File + ":" + strconv.Itoa(n.Line)
}

func notesOf(severity string, faults []wire.Fault, locate locator) []note {
	notes := make([]note, len(faults))
	for i, fault := range faults {
		notes[i] = locate(fault)
		notes[i].Severity, notes[i].Code = severity, fault.Code
	}
	return notes
}

// fileNotes gives all that kept a file from being read.
func fileNotes(file string, err error) []note {
	if _, ok := errors.AsType[*document.Error](err); !ok {
		return []note{{Severity: severityError, File: file, Detail: err.Error()}}
	}
	return notesOf(severityError, core.AsError(err).Faults, func(fault wire.Fault) note {
		return note{File: file, Line: fault.Line, Pointer: fault.Pointer, Detail: fault.Detail}
	})
}

func unreadable(file string, err error) error {
	return &failure{code: exitInvalid, notes: fileNotes(file, err)}
}

func (s *session) printNotes(notes []note) {
	for _, n := range notes {
		s.log.line("%s", n)
	}
	s.hint(adviceOn(notes)...)
}

// source is one document of the user's, as it is sent.
type source struct {
	document.Document
	file string
	// sharesLine is set where another document starts on the same line, as in compact JSON.
	sharesLine bool
	// madeBy gives the flag behind each value that the file does not hold.
	madeBy map[*document.Node]string
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// locate follows the fault's pointer through the nodes that were read, as far as they go. The
// server's own line number is of no use: it counts the lines of what was sent.
func (d *source) locate(fault wire.Fault) note {
	found := note{File: d.file, Line: d.Node.Line, Pointer: fault.Pointer, Detail: fault.Detail}
	if d.sharesLine {
		found.Document = d.Index
	}
	node := d.Node
	for _, key := range strings.Split(fault.Pointer, "/")[1:] {
		var line int
		if node, line = child(node, pointerUnescaper.Replace(key)); node == nil {
			break
		}
		if line > 0 {
			found.Line = line
		}
		if flag := d.madeBy[node]; flag != "" {
			found.Flag = flag
		}
	}
	return found
}

func child(node *document.Node, key string) (value *document.Node, line int) {
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(node.Items) {
		return node.Items[i], node.Items[i].Line
	}
	for _, member := range node.Members {
		if member.Key == key {
			return member.Value, member.Line
		}
	}
	return nil, 0
}

// about locates faults at a config, for a command that reads no file.
func about(id string) locator {
	return func(fault wire.Fault) note { return note{File: id, Detail: fault.Detail} }
}
