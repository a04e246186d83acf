package drivers

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// longestTypo is the length past which a word is no misspelling of any name.
const longestTypo = 128

// Suggest gives the name of the field that a misspelling most likely means, or "".
func (d *Driver) Suggest(spelling string) string {
	if len(spelling) > longestTypo {
		return ""
	}
	if f := d.Lookup(Nearest(spelling, slices.Sorted(maps.Keys(d.bySpelling)))); f != nil {
		return f.Name
	}
	return ""
}

// Nearest gives the candidate that word most likely means, or "" if none is near. Case and
// separators do not count, and the first of equally near candidates wins.
func Nearest(word string, candidates []string) string {
	if len(word) > longestTypo {
		return ""
	}
	word = fold(word)
	nearest, limit := "", min(3, (len(word)+2)/3)+1
	for _, candidate := range candidates {
		folded := fold(candidate)
		if max(len(folded)-len(word), len(word)-len(folded)) >= limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, folded); distance < limit {
			nearest, limit = candidate, distance
		}
	}
	if nearest != "" {
		return nearest
	}
	return nearestByAffix(word, candidates)
}

// nearestByAffix catches a word left off or added at either end: "subnet" for "subnetId".
func nearestByAffix(word string, candidates []string) string {
	const shortestStem = 3
	nearest, limit := "", longestTypo
	for _, candidate := range candidates {
		short, long := word, fold(candidate)
		if len(short) > len(long) {
			short, long = long, short
		}
		extra := len(long) - len(short)
		if len(short) >= shortestStem && extra <= 2*len(short) && extra < limit &&
			(strings.HasPrefix(long, short) || strings.HasSuffix(long, short)) {
			nearest, limit = candidate, extra
		}
	}
	return nearest
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Argument gives the field's name in Paddock's Terraform provider: the rancher2 provider's, if that has the field.
func (f *Field) Argument() string {
	if f.Terraform != "" {
		return f.Terraform
	}
	return snakeCase(f.Name)
}

// snakeCase turns "useInternalIp" and "useInternalIP" into "use_internal_ip".
func snakeCase(name string) string {
	var snake strings.Builder
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return snake.String()
}

func capitalize(word string) string {
	if word == "" {
		return ""
	}
	runes := []rune(word)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}
