package document

import "fmt"

// Limits on what is read. YAML aliases count at their expanded size.
const (
	MaxConfigBytes = 900 << 10
	MaxApplyBytes  = 32 << 20
	MaxDocuments   = 10000
	MaxDepth       = 32
)

const (
	// maxDocumentBytes leaves room for what surrounds a config, such as a reply's status.
	maxDocumentBytes = MaxConfigBytes + 32<<10
	// maxBodyBytes allows for a config written wholly in six-byte JSON escapes.
	maxBodyBytes = 6 * maxDocumentBytes
	// maxValues bounds memory, where a value takes fifty times the two bytes of "0,".
	maxValues = 200 * MaxDocuments
	// maxTopLevel counts empty documents too, since even they take time.
	maxTopLevel = 10 * MaxDocuments
	maxFaults   = MaxDocuments
)

// size is the bulk of a value with its aliases expanded. Bytes are those of its keys and
// scalars, and one for each value, so that no spelling of a document is larger than another.
type size struct{ bytes, values int }

func expandedBytes(n *Node) int {
	total := 1 + len(n.Text)
	for _, item := range n.Items {
		total += expandedBytes(item)
	}
	for _, member := range n.Members {
		total += len(member.Key) + expandedBytes(member.Value)
	}
	return total
}

func tooLarge(line int, format string, args ...any) *Error {
	return &Error{Line: line, Detail: fmt.Sprintf(format, args...), TooLarge: true}
}

func configTooLarge(line int) *Error {
	return tooLarge(line, "the config is larger than %d KiB, with any YAML aliases expanded: make it smaller, "+
		"for example by having its user data download large files", MaxConfigBytes>>10)
}

func inputTooLarge(line int) *Error {
	return tooLarge(line, "the input holds more than %d MiB or %d values, with any YAML aliases expanded: "+
		"send it in smaller parts", MaxApplyBytes>>20, maxValues)
}

func tooManyDocuments(line int) *Error {
	return tooLarge(line, "the input holds more than %d documents: send it in smaller parts", MaxDocuments)
}

func tooDeep(line int) *Error {
	return &Error{Line: line, Detail: fmt.Sprintf("lists and maps are nested more than %d levels deep: flatten them", MaxDepth)}
}
