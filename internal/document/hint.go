package document

import (
	"fmt"
	"regexp"
)

// pasted lists what comes along when text is copied from a chart, a chat or a web page.
var pasted = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`\{\{-? *([.$(]|/\*|(if|range|with|end|define|include|template|toYaml|tpl|default|required|printf)\b)`),
		"a {{ … }} template: if this is a Helm chart, run helm template and send its output"},
	{regexp.MustCompile("```"), "a Markdown code fence: remove it"},
	{regexp.MustCompile("\u00A0"), "a no-break space: replace it with a plain one"},
}

// likelyCause adds to a syntax error. It is only a hint, because user data may hold any of these.
func likelyCause(text []byte) string {
	for _, p := range pasted {
		if at := p.sign.FindIndex(text); at != nil {
			return fmt.Sprintf(". Line %d holds %s", lineAt(text, at[0]), p.advice)
		}
	}
	return ""
}
