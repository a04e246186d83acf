package textdiff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/textdiff"
)

type merger func(base, mine, theirs []string) ([]string, bool)

var mergers = []merger{textdiff.Merge, textdiff.MergeRows}

func TestMergeKeepsBothOrConflicts(t *testing.T) {
	const conflict = "conflict"
	for _, c := range []struct{ name, base, mine, theirs, lines, rows string }{
		{"far apart", "a b c", "A b c", "a b C", "A b C", "A b C"},
		{"side by side", "a b", "A b", "a B", "A B", "A B"},
		{"a change and a removal", "a b c", "a c", "a b C", "a C", "a C"},
		{"a change and an addition", "a b", "a B", "a b c", "a B c", "a B c"},
		{"the same edit, and another", "a b c", "A b C", "A b c", "A b C", "A b C"},
		{"everything removed", "a b", "a", "b", "", ""},
		{"one line, two ways", "a b", "a x", "a y", conflict, conflict},
		{"changed and removed", "a b", "a B", "a", conflict, conflict},
		{"moved and removed", "a b c d", "b c d a", "b c d", conflict, conflict},
		{"moved and changed", "a b c d", "b c d a", "A b c d", conflict, conflict},
		{"added at one place", "a", "a x", "a y", conflict, "a y x"},
		{"added to nothing", "", "x", "y", conflict, "y x"},
		{"added inside a removal", "a b c d", "a d", "a b x c d", conflict, "a x d"},
		{"removals that overlap", "a b c d", "c d", "a d", conflict, "d"},
		{"the same addition beside a change", "a b", "a B x", "a b x", conflict, conflict},
		{"the same line added at two places", "a b", "x a b", "a b x", "x a b x", conflict},
		{"either of two equal lines", "b a a a c", "B a a c", "b a a c", conflict, conflict},
	} {
		t.Run(c.name, func(t *testing.T) {
			for i, want := range []string{c.lines, c.rows} {
				merged, ok := mergers[i](strings.Fields(c.base), strings.Fields(c.mine), strings.Fields(c.theirs))
				got := strings.Join(merged, " ")
				if !ok {
					got = conflict
				}
				if got != want {
					t.Errorf("merger %d: got %q, want %q", i, got, want)
				}
			}
		})
	}
}

func TestAnEditMadeByOneOrByBothIsTheResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, edited := drawLines(t, 0, 200), drawLines(t, 0, 200)
		for _, merge := range mergers {
			for _, sides := range [][2][]string{{edited, base}, {base, edited}, {edited, edited}} {
				if got, ok := merge(base, sides[0], sides[1]); !ok || !slices.Equal(got, edited) {
					t.Fatalf("got %q and %v", got, ok)
				}
			}
		}
	})
}

func TestEditsToDifferentLinesAreAllKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var base, want []string
		var sides [2][]string
		for i := range rapid.IntRange(0, 300).Draw(t, "lines") {
			line := fmt.Sprint(i)
			edited := rapid.SampledFrom([][]string{{line}, {line + " changed"}, nil}).Draw(t, "edit")
			who := rapid.IntRange(0, 1).Draw(t, "who")
			base, want = append(base, line), append(want, edited...)
			sides[who], sides[1-who] = append(sides[who], edited...), append(sides[1-who], line)
		}
		for _, merge := range mergers {
			if got, ok := merge(base, sides[0], sides[1]); !ok || !slices.Equal(got, want) {
				t.Fatalf("got %q and %v, want %q", got, ok, want)
			}
		}
	})
}

func drawEdited(t *rapid.T, base []string) []string {
	start := rapid.IntRange(0, len(base)).Draw(t, "start")
	end := rapid.IntRange(start, min(start+2, len(base))).Draw(t, "end")
	return slices.Concat(base[:start], drawLines(t, 0, 2), base[end:])
}

func TestAMergeLosesNoNewLineAndRevivesNoOldOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := drawLines(t, 0, 8)
		mine, theirs := drawEdited(t, drawEdited(t, base)), drawEdited(t, base)
		for _, merge := range mergers {
			merged, ok := merge(base, mine, theirs)
			if _, swapped := merge(base, theirs, mine); swapped != ok {
				t.Fatal("the conflict depends on who saved first")
			}
			if !ok {
				continue
			}
			for _, line := range slices.Concat(base, mine, theirs) {
				old, kept := slices.Contains(base, line), slices.Contains(merged, line)
				if !old && !kept {
					t.Fatalf("%q lacks the new line %q", merged, line)
				}
				count := func(lines []string) int {
					return len(slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return l != line }))
				}
				if count(base) == 1 && count(mine)+count(theirs) <= 1 && kept {
					t.Fatalf("%q has the removed line %q", merged, line)
				}
			}
		}
	})
}
