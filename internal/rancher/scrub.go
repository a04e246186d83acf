package rancher

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	hidden = "(hidden)"
	// overlap is how many letters and digits in a row make a quotation.
	overlap  = 5
	maxWords = 80
)

var (
	// dump starts a printed object, which may hold secrets that Paddock never saw.
	dump = regexp.MustCompile(`(?s)(?:\{|map\[).*`)
	// plainWord has no room for an escape of any kind, nor for a blob.
	plainWord = regexp.MustCompile(`^["'(\[]*[A-Za-z0-9][A-Za-z0-9._/:=,'-]{0,47}["')\].,:;!?]*$`)
	wordPart  = regexp.MustCompile(`[A-Za-z0-9]+`)
	// volatile matches ids, times and ports, which would change the message at each retry.
	volatile = regexp.MustCompile(`[0-9a-fA-F]{8}|\d:\d|:\d{2}|\d{4}-\d\d`)
)

// scrub makes someone else's text safe to show. It keeps only plain words, and of those only
// the ones that overlap no secret. Case, blanks and punctuation do not count in that comparison,
// so that re-quoting or re-indenting a value cannot disguise it.
func scrub(text string, secrets []string) string {
	words := strings.Fields(dump.ReplaceAllString(text, " "+hidden))
	if len(words) > maxWords {
		words = append(words[:maxWords], hidden)
	}
	hide := make([]bool, len(words))
	bare := make([]string, len(words))
	for i, word := range words {
		hide[i] = word == hidden || !plainWord.MatchString(word) || volatile.MatchString(word)
		if !hide[i] {
			bare[i] = skeleton(word)
		}
	}
	forms := secretForms(secrets)
	hideOverlaps(bare, forms, overlap, hide)
	hideEdges(words, forms, hide)
	return joinHiding(words, hide)
}

func joinHiding(words []string, hide []bool) string {
	for i := range words {
		if hide[i] {
			words[i] = hidden
		}
	}
	return strings.Join(slices.CompactFunc(words, func(a, b string) bool { return a == hidden && b == hidden }), " ")
}

// hideOverlaps marks each word that has a part in a run shared with a secret.
func hideOverlaps(words, secrets []string, overlap int, hide []bool) {
	text := strings.Join(words, "")
	wordAt := make([]int, 0, len(text))
	for i, word := range words {
		wordAt = append(wordAt, slices.Repeat([]int{i}, len(word))...)
	}
	for _, secret := range secrets {
		run := min(overlap, len(secret))
		for at := 0; at+run <= len(text); at++ {
			if strings.Contains(secret, text[at:at+run]) {
				for _, i := range wordAt[at : at+run] {
					hide[i] = true
				}
			}
		}
	}
}

// hideEdges marks the short pieces of a secret that an escape cut off from the rest: a word
// beside a hidden one goes too if the part that faces it occurs in a secret.
func hideEdges(words, secrets []string, hide []bool) {
	inSecret := func(part string) bool {
		return part != "" && slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(secret, skeleton(part)) })
	}
	for i := 1; i < len(words); i++ {
		if hide[i-1] && !hide[i] {
			hide[i] = inSecret(wordPart.FindString(words[i]))
		}
	}
	for i := len(words) - 2; i >= 0; i-- {
		if hide[i+1] && !hide[i] {
			parts := wordPart.FindAllString(words[i], -1)
			hide[i] = len(parts) > 0 && inSecret(parts[len(parts)-1])
		}
	}
}

// secretForms gives each secret's skeleton as it is, and into and out of base64, in which
// some drivers take user data.
func secretForms(secrets []string) []string {
	var forms []string
	for _, secret := range secrets {
		forms = append(forms, skeleton(secret), skeleton(base64.StdEncoding.EncodeToString([]byte(secret))))
		if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil && utf8.Valid(decoded) {
			forms = append(forms, skeleton(string(decoded)))
		}
	}
	return slices.DeleteFunc(forms, func(form string) bool { return form == "" })
}

// skeleton keeps a text's ASCII letters and digits, in lower case.
func skeleton(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
