// Package textdiff compares texts by line, and merges two people's edits to one text or list.
package textdiff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Kind says what became of a line.
type Kind string

// The kinds of Line.
const (
	Kept    Kind = "kept"
	Removed Kind = "removed"
	Added   Kind = "added"
)

// Line is one line of a diff, without its line feed.
type Line struct {
	Kind Kind
	Text string
}

// Lines gives every line of both texts in order, with removed lines before those that replace them.
// A last line feed that only one text has shows as an empty line.
//
// Time is linear in the size of the texts. To keep it so, a stretch in which over a hundred
// lines were moved or repeated may show as replaced whole.
func Lines(before, after string) []Line {
	from, to := split(before), split(after)
	if endsWhole(before) && endsWhole(after) {
		from, to = from[:max(len(from)-1, 0)], to[:max(len(to)-1, 0)]
	}
	lines := make([]Line, 0, max(len(from), len(to)))
	add := func(kind Kind, texts []string) {
		for _, text := range texts {
			lines = append(lines, Line{kind, text})
		}
	}
	at := 0
	for _, e := range editsBetween(from, to) {
		add(Kept, from[at:e.start])
		add(Removed, from[e.start:e.end])
		add(Added, e.lines)
		at = e.end
	}
	add(Kept, from[at:])
	return lines
}

func split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

func endsWhole(text string) bool { return text == "" || strings.HasSuffix(text, "\n") }

// edit puts lines in the place of base[start:end].
type edit struct {
	start, end int
	lines      []string
}

// editsBetween gives edits in order, with a kept line between any two.
func editsBetween(base, changed []string) (edits []edit) {
	// The search gives up after a hundred differences, so it is spared the lines that cannot match.
	a, placesInBase := alsoIn(base, changed)
	b, placesInChanged := alsoIn(changed, base)

	var start, from int
	keep := func(inBase, inChanged int) {
		if start < inBase || from < inChanged {
			edits = append(edits, edit{start, inBase, changed[from:inChanged]})
		}
		start, from = inBase+1, inChanged+1
	}
	var i, j int
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			keep(placesInBase[i], placesInChanged[j])
		}
		i, j = d.End, d.ReplEnd
	}
	keep(len(base), len(changed))
	return edits
}

// alsoIn gives the lines that the other text has too, and their indexes.
func alsoIn(lines, other []string) (shared []string, places []int) {
	has := map[string]bool{}
	for _, line := range other {
		has[line] = true
	}
	for i, line := range lines {
		if has[line] {
			shared, places = append(shared, line), append(places, i)
		}
	}
	return shared, places
}
