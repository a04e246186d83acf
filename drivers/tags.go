package drivers

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paddock/paddock/client/wire"
)

const pairsForm = "keys and values all separated by commas, as in team,web,env,prod"

// tagRules are a cloud's limits on key1,value1,key2,value2.
type tagRules struct {
	most, longestKey, longestValue int

	odd  func(s subject, code wire.Code, format string, args ...any) // the drivers differ in the harm that an odd count does
	pair func(s subject, key, value string)

	repeatsFail bool // otherwise the last value of a key counts
}

func (r tagRules) check(s subject, text string) {
	items := strings.Split(text, ",")
	switch {
	case len(items)%2 == 1:
		r.odd(s, wire.CodeInvalidValue, "has an odd number of items, so a key lacks its value: write %s", pairsForm)
		items = items[:len(items)-1]
	case strings.Contains(items[0], "="):
		s.warn(wire.CodeDoubtful, "is not read as key=value, so every second pair becomes the value of the one before: write %s", pairsForm)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(items, 2) {
		switch key, value := pair[0], pair[1]; {
		case key == "":
			s.fault(wire.CodeInvalidValue, "has an empty key: write %s", pairsForm)
		case utf8.RuneCountInString(key) > r.longestKey, utf8.RuneCountInString(value) > r.longestValue:
			s.fault(wire.CodeTooLarge, "takes keys of up to %d characters and values of up to %d: shorten %s or its value", r.longestKey, r.longestValue, s.quote(key))
		case seen[key] && r.repeatsFail:
			s.fault(wire.CodeInvalidValue, "has the key %s twice: keep one", s.quote(key))
		case seen[key]:
			s.warn(wire.CodeNoEffect, "has the key %s twice, and only the last counts: keep one", s.quote(key))
		default:
			r.pair(s, key, value)
		}
		if seen[pair[0]] = true; len(seen) > r.most {
			s.fault(wire.CodeTooLarge, "has more than the %d pairs that there is room for: remove some", r.most)
			return
		}
	}
}

// eachCommaItem checks a,b,c item by item.
func eachCommaItem(check fieldCheck) fieldCheck {
	return func(s subject, text string) {
		for item := range strings.SplitSeq(text, ",") {
			check(s, item)
		}
	}
}
