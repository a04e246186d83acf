package document

import (
	"bytes"
	"errors"
	"regexp"
)

// ReadOne reads a request body: exactly one document that is not empty, in JSON or YAML.
func ReadOne(data []byte) (*Node, error) {
	if len(data) > maxBodyBytes {
		return nil, configTooLarge(0)
	}
	return bodyBuilder().readOnly(data)
}

// ReadLarge is ReadOne for a body that may hold as much as a file of configs.
func ReadLarge(data []byte) (*Node, error) {
	if len(data) > MaxApplyBytes {
		return nil, inputTooLarge(0)
	}
	return fileBuilder().readOnly(data)
}

func (b *builder) readOnly(data []byte) (*Node, error) {
	var only *Node
	var faults []error
	err := b.read(data, func(n *Node) *Error {
		faults = append(faults, b.faultsIn(n, 1)...)
		switch {
		case n.IsNull():
		case only != nil:
			return &Error{Document: 2, Line: n.Line, Detail: "the body holds more than one document: send one, or use apply for several"}
		default:
			only = n
		}
		return nil
	})
	if err == nil && only == nil && len(faults) == 0 {
		err = &Error{Detail: "the body is empty: send a JSON or YAML document"}
	}
	if err != nil {
		err.Document = max(err.Document, 1)
		faults = append(faults, err)
	}
	if len(faults) > 0 {
		return nil, join(faults)
	}
	return only, nil
}

// ReadAll reads a file of requests and manifests: YAML documents or a row of JSON values, with
// arrays and lists unwrapped at any depth. An empty file holds no documents and is no error.
// On error it gives no documents, and every fault that it could find.
func ReadAll(data []byte) ([]Document, []Skipped, error) {
	if len(data) > MaxApplyBytes {
		return nil, nil, inputTooLarge(0)
	}
	c := collector{builder: fileBuilder()}
	return c.result(c.read(data, func(n *Node) *Error { return c.collect(n, nil) }))
}

// Collect is ReadAll for documents that came as part of a larger one.
func Collect(n *Node) ([]Document, []Skipped, error) {
	c := collector{builder: fileBuilder()}
	return c.result(c.collect(n, nil))
}

func (c *collector) result(err *Error) ([]Document, []Skipped, error) {
	if err != nil {
		err.Document = c.count + 1
		c.errs = append(c.errs, err)
	}
	if len(c.errs) > 0 {
		return nil, nil, join(c.errs)
	}
	return c.documents, c.skipped, nil
}

// join leaves a single fault unwrapped.
func join(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

var (
	// bracket starts JSON, perhaps below a comment as editors allow.
	bracket = regexp.MustCompile(`\A(\s*/[/*].*)*\s*[\[{]`)
	// flowYAML starts a map in YAML's flow style, or a template.
	flowYAML = regexp.MustCompile(`\A[\[\s]*\{\s*[\pL'{]`)
)

// read yields each top-level value, having told JSON from YAML by the content.
func (b *builder) read(data []byte, yield func(*Node) *Error) *Error {
	text, err := decodeText(data)
	if err != nil {
		return err
	}
	starts, failure := splitJSON(text)
	if failure == nil || failure.certain {
		if err := b.readJSON(text, starts, yield); err != nil || failure == nil {
			return err
		}
	} else if err, syntax := b.readYAML(text, yield); !syntax || !meantAsJSON(text) {
		return err
	}
	failure.err.Detail += likelyCause(text)
	return failure.err
}

// meantAsJSON picks the message for a text that is neither JSON nor YAML.
func meantAsJSON(text []byte) bool {
	text = bytes.TrimLeft(text, blanks)
	return bracket.Match(opening(text)) && !flowYAML.Match(opening(text)) && !bytes.Contains(text, []byte("\n---"))
}
