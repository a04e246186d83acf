package store

import "strings"

// searchTexts finds which of many texts hold a substring, in about a millisecond for 100,000.
type searchTexts struct {
	entries []searchEntry
	at      map[string]int // by id
}

type searchEntry struct {
	trigrams trigramSet
	id, text string
}

// trigramSet has a bit for each run of three bytes in a text. A text that lacks one of a substring's
// bits cannot hold it, which rules out nearly all without reading them.
type trigramSet [8]uint64

func trigramsOf(text string) (set trigramSet) {
	for i := 2; i < len(text); i++ {
		const spread = 2654435761 // Knuth's multiplicative hash, of which the top 9 bits are kept
		bit := (uint32(text[i-2])<<16 | uint32(text[i-1])<<8 | uint32(text[i])) * spread >> 23
		set[bit/64] |= 1 << (bit % 64)
	}
	return set
}

func (s *trigramSet) covers(other *trigramSet) bool {
	for i := range s {
		if other[i]&^s[i] != 0 {
			return false
		}
	}
	return true
}

func (t *searchTexts) put(id, text string) {
	if t.at == nil {
		t.at = map[string]int{}
	}
	t.remove(id)
	t.at[id] = len(t.entries)
	t.entries = append(t.entries, searchEntry{trigramsOf(text), id, text})
}

func (t *searchTexts) remove(id string) {
	i, found := t.at[id]
	if !found {
		return
	}
	last := len(t.entries) - 1
	t.entries[i], t.at[t.entries[last].id] = t.entries[last], i
	t.entries[last] = searchEntry{}
	t.entries = t.entries[:last]
	delete(t.at, id)
}

// find gives, in no order, the ids above after whose texts hold the substring. It stops at limit.
func (t *searchTexts) find(substring, after string, limit int) (ids []string) {
	wanted := trigramsOf(substring)
	for i := 0; i < len(t.entries) && len(ids) < limit; i++ {
		if entry := &t.entries[i]; entry.trigrams.covers(&wanted) && entry.id > after && strings.Contains(entry.text, substring) {
			ids = append(ids, entry.id)
		}
	}
	return ids
}
