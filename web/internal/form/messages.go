package form

import (
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Refuse puts each fault beside the input that it points to. An input that could not be read
// keeps only its own error, since the fault is then about a value that nobody typed.
func (f *Form) Refuse(faults ...wire.Fault) {
	for _, fault := range faults {
		if in := f.PointedAt(fault.Pointer); in == nil {
			f.Errors = appendNew(f.Errors, f.word(fault))
		} else if !in.unread {
			// The help is right below, and need not be said twice.
			fault.Detail = strings.TrimSuffix(fault.Detail, " "+in.Description)
			in.Errors = appendNew(in.Errors, f.word(fault))
		}
	}
}

// Warn puts each warning beside the input that it points to.
func (f *Form) Warn(warnings ...wire.Fault) {
	for _, warning := range warnings {
		if in := f.PointedAt(warning.Pointer); in == nil {
			f.Warnings = appendNew(f.Warnings, f.word(warning))
		} else {
			in.Warnings = appendNew(in.Warnings, f.word(warning))
		}
	}
}

// PointedAt finds the input that a JSON pointer leads into, or gives nil.
func (f *Form) PointedAt(pointer string) *Input {
	for _, in := range f.Inputs {
		if strings.HasPrefix(pointer+"/", core.Pointer(in.Path...)+"/") {
			return in
		}
	}
	return nil
}

func (f *Form) word(fault wire.Fault) string {
	return strings.TrimSpace(f.Labelled(fault.Detail) + " " + fault.Advice)
}

// tokens are quoted texts, which are someone's values, and words with whatever joins them into a path.
var tokens = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\w+(?:[./=-]\w+)*`)

// Labelled calls the inputs in a text by their labels. A name that is also a plain word, such as
// zone, counts only at the start, where a sentence would have a capital.
func (f *Form) Labelled(text string) string {
	var labelled strings.Builder
	done := 0
	for _, at := range tokens.FindAllStringIndex(text, -1) {
		name := text[at[0]:at[1]]
		found := slices.IndexFunc(f.Inputs, func(in *Input) bool { return in.Name == name })
		if found >= 0 && (at[0] == 0 || strings.ToLower(name) != name) {
			labelled.WriteString(text[done:at[0]] + "“" + f.Inputs[found].Label + "”")
			done = at[1]
		}
	}
	return labelled.String() + text[done:]
}

func appendNew(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}
