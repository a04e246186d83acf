package textdiff

import (
	"cmp"
	"slices"
)

// Merge gives base with the edits of both mine and theirs, even to lines that are next to each
// other. An edit that both made is made once. It gives nil and false for a conflict: both changed
// one line in different ways, or added different lines at one place, where no order is sure to be right.
func Merge(base, mine, theirs []string) (merged []string, ok bool) {
	changes := combine(editsBetween(base, mine), editsBetween(base, theirs))
	if overlap(changes) || revives(base, changes) || addAtOnePlace(changes) {
		return nil, false
	}
	for _, group := range neighbours(base, changes) {
		if doubles(base, group) {
			return nil, false
		}
	}
	return apply(base, changes), true
}

// MergeRows is Merge for a list whose rows stand alone, such as security groups or disks.
// Rows that both added at one place are all kept, theirs first.
func MergeRows(base, mine, theirs []string) (merged []string, ok bool) {
	changes := combine(byRow(editsBetween(base, mine)), byRow(editsBetween(base, theirs)))
	if overlap(changes) || revives(base, changes) || doubles(base, changes) {
		return nil, false
	}
	return apply(base, changes), true
}

// byRow splits the edits in which it is plain what became of each row.
func byRow(edits []edit) (rows []edit) {
	for _, e := range edits {
		if len(e.lines) != 0 && len(e.lines) != e.end-e.start {
			rows = append(rows, e)
			continue
		}
		for i := range e.end - e.start {
			row := edit{start: e.start + i, end: e.start + i + 1}
			if len(e.lines) > 0 {
				row.lines = e.lines[i : i+1]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

type side uint8

const (
	byThem side = 1 << iota
	byMe
	byBoth = byThem | byMe
)

type change struct {
	edit
	by side
}

// combine puts both sides' edits in order, and makes one of two that are the same.
func combine(mine, theirs []edit) (changes []change) {
	for len(mine) > 0 && len(theirs) > 0 {
		m, t := mine[0], theirs[0]
		switch order := cmp.Or(m.start-t.start, m.end-t.end); {
		case order == 0 && slices.Equal(m.lines, t.lines):
			changes, mine, theirs = append(changes, change{m, byBoth}), mine[1:], theirs[1:]
		case order < 0:
			changes, mine = append(changes, change{m, byMe}), mine[1:]
		default:
			changes, theirs = append(changes, change{t, byThem}), theirs[1:]
		}
	}
	for _, e := range mine {
		changes = append(changes, change{e, byMe})
	}
	for _, e := range theirs {
		changes = append(changes, change{e, byThem})
	}
	return changes
}

func apply(base []string, changes []change) []string {
	merged, at := make([]string, 0, len(base)), 0
	for _, c := range changes {
		merged = append(append(merged, base[at:c.start]...), c.lines...)
		at = c.end
	}
	return append(merged, base[at:]...)
}

func overlap(changes []change) bool {
	for i := 1; i < len(changes); i++ {
		if changes[i].start < changes[i-1].end {
			return true
		}
	}
	return false
}

// addAtOnePlace finds two changes that touch and both make the text longer.
func addAtOnePlace(changes []change) bool {
	grows := func(c change) bool { return len(c.lines) > c.end-c.start }
	for i := 1; i < len(changes); i++ {
		if a, b := changes[i-1], changes[i]; a.end == b.start && grows(a) && grows(b) {
			return true
		}
	}
	return false
}

// revives finds a line that one side moved and the other removed, which both see as removed from its old place.
func revives(base []string, changes []change) bool {
	gone := map[string]bool{}
	for _, c := range changes {
		if c.by == byBoth {
			for _, line := range base[c.start:c.end] {
				gone[line] = true
			}
		}
	}
	return slices.ContainsFunc(changes, func(c change) bool {
		return c.by != byBoth && slices.ContainsFunc(c.lines, func(line string) bool { return gone[line] })
	})
}

// doubles finds a line that each side added, or each removed, in a change of its own. They may
// have meant the same one, and making both changes would add or remove two.
func doubles(base []string, changes []change) bool {
	added, removed := map[string]side{}, map[string]side{}
	mark := func(seen map[string]side, lines []string, by side) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			seen[line] |= by
			return seen[line] == byBoth
		})
	}
	return slices.ContainsFunc(changes, func(c change) bool {
		return c.by != byBoth && (mark(added, c.lines, c.by) || mark(removed, base[c.start:c.end], c.by))
	})
}

// neighbours groups changes that touch, or have only copies of their own lines between them:
// in a run of equal lines, a diff cannot tell which one was added or removed.
func neighbours(base []string, changes []change) (groups [][]change) {
	first := 0
	for i := 1; i < len(changes); i++ {
		own := map[string]bool{}
		for _, c := range changes[i-1 : i+1] {
			for _, line := range slices.Concat(c.lines, base[c.start:c.end]) {
				own[line] = true
			}
		}
		if slices.ContainsFunc(base[changes[i-1].end:changes[i].start], func(line string) bool { return !own[line] }) {
			groups, first = append(groups, changes[first:i]), i
		}
	}
	return append(groups, changes[first:])
}
