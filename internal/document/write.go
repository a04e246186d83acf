package document

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes each node as a document that both ReadAll and Kubernetes, which reads
// YAML 1.1, read back to the same values. A Bare yes or no stays bare, and so keeps both of its
// meanings. A number that JSON cannot spell becomes a string. An error of w is returned as it is.
func WriteYAML(w io.Writer, nodes ...*Node) error {
	var out bytes.Buffer
	for i, n := range nodes {
		out.Reset()
		if i > 0 {
			out.WriteString("---\n")
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if encoder.Encode(yamlTree(n)) != nil || encoder.Close() != nil {
			err := notUTF8()
			err.Document = i + 1
			return err
		}
		if _, err := w.Write(out.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

func yamlTree(n *Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case n.IsNull():
		y.Value = "null"
	case n.Kind == List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, yamlTree(item))
		}
	case n.Kind == Map:
		y.Kind = yaml.MappingNode
		for _, member := range n.Members {
			y.Content = append(y.Content, yamlString(member.Key), yamlTree(member.Value))
		}
	case n.Kind == Bool:
		// True is as much a boolean as true, and a string field takes it as written.
		if y.Value = n.Text; !slices.Contains([]string{"True", "TRUE", "False", "FALSE"}, n.Text) {
			y.Value = strings.ToLower(n.Text)
		}
	case n.Kind == Number && isJSONNumber(n.Text), n.Bare && isOldBoolean(n.Text):
		y.Value = n.Text
	default:
		y = yamlString(n.Text)
		if fitsLiteralBlock(n.Text) {
			y.Style = yaml.LiteralStyle
		}
	}
	return y
}

// plainText cannot be a number, a date or syntax, in any version of YAML.
var plainText = regexp.MustCompile(`\A[A-Za-z/]([\w ./,=+@:-]*[\w./=])?\z`)

func yamlString(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	// The encoder itself quotes true, false and null.
	if !plainText.MatchString(text) || strings.Contains(text, ": ") || isOldBoolean(text) {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}

// isOldBoolean reports the words that are booleans in YAML 1.1 alone.
func isOldBoolean(text string) bool {
	return len(text) <= len("yes") && slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(text))
}

// fitsLiteralBlock leaves out what a block would change or blur: other line ends than \n,
// characters that cannot be seen, and blanks at the start, which set a block's indentation.
func fitsLiteralBlock(text string) bool {
	return strings.Contains(text, "\n") && !strings.ContainsAny(text[:1], blanks) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
}
