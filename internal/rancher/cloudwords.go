package rancher

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/drivers"
)

const (
	// scriptOverlap is overlap for user data, which shares many shorter runs with any English text.
	scriptOverlap = 12
	// A driver's output ends with its error, so it is the end that is kept.
	maxCloudWords = 60
	maxCloudBytes = 16 << 10
)

var (
	// cloudWord has no room for an escape of any kind, nor for a blob.
	cloudWord = regexp.MustCompile(`^[\x21\x22\x24\x27-\x2a\x2c-\x3f\x41-\x5b\x5d\x5f-\x7e]{1,100}$`)
	// announcing is a word that says that a secret follows it, and announced one that holds both.
	announcing = regexp.MustCompile(`(?i)(?:(?:` + secretNames + `)["']?[:=]|^--\S*(?:` + secretNames + `)|^bearer|^basic)$`)
	announced  = regexp.MustCompile(`(?i)(?:` + secretNames + `)["']?[:=].`)
	// keyLike is a run that is too long for a word or a cloud's id.
	keyLike = regexp.MustCompile(`[A-Za-z0-9]{20,}|[A-Za-z0-9/]{32,}`)
)

const secretNames = `password|passwd|secret|token|key|signature|authorization|credentials?`

// Scrubber makes a cloud's words safe to show. Unlike scrub it keeps ids, such as that of a missing image.
type Scrubber struct {
	secrets, scripts []string
	// parts are the words within them.
	parts map[string]bool
	// public are values that any viewer of the config may read.
	public []string
	// Masks each put a mask in place of secrets that they can only recognise.
	Masks []func(text, mask string) string
}

// Add takes note of values that a message might quote.
func (s *Scrubber) Add(driver *drivers.Driver, values drivers.Values) {
	for name, value := range values {
		texts := value.Items()
		if value.Type() == drivers.TypeString {
			texts = []string{value.String()}
		}
		for _, text := range texts {
			switch field := driver.Field(name); {
			case text == "":
			case field != nil && !field.Sensitive():
				s.public = appendNew(s.public, text)
			case field != nil && !field.Secret && len(text) > 64:
				s.scripts = s.note(s.scripts, text)
			default:
				s.secrets = s.note(s.secrets, text)
			}
		}
	}
}

func (s *Scrubber) note(forms []string, text string) []string {
	if s.parts == nil {
		s.parts = map[string]bool{}
	}
	plain := text
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(decoded) {
		plain += " " + string(decoded)
	}
	for _, part := range wordPart.FindAllString(plain, -1) {
		if len(part) > 3 {
			s.parts[strings.ToLower(part)] = true
		}
	}
	return appendNew(forms, secretForms([]string{text})...)
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Scrub hides each word that overlaps a secret or user data, and each that looks like a key which
// Paddock has never seen, as a cloud credential's is.
func (s *Scrubber) Scrub(text string) string {
	text = text[max(0, len(text)-maxCloudBytes):]
	for _, mask := range s.Masks {
		text = mask(text, hidden)
	}
	words := strings.Fields(text)
	cut := len(words) > maxCloudWords
	words = words[max(0, len(words)-2*maxCloudWords):] // a secret may straddle the cut
	hide, bare := make([]bool, len(words)), make([]string, len(words))
	for i, word := range words {
		bare[i] = skeleton(word)
		hide[i] = !cloudWord.MatchString(word) || announced.MatchString(word) || i > 0 && announcing.MatchString(words[i-1]) ||
			slices.ContainsFunc(keyLike.FindAllString(word, -1), s.isKey) ||
			slices.ContainsFunc(wordPart.FindAllString(word, -1), func(part string) bool { return s.parts[strings.ToLower(part)] })
	}
	hideOverlaps(bare, s.secrets, overlap+1, hide)
	hideOverlaps(bare, s.scripts, scriptOverlap, hide)
	hideEdges(words, s.secrets, hide)
	for i := 1; i < len(words)-1; i++ {
		hide[i] = hide[i] || bare[i] == "" && hide[i-1] && hide[i+1] // punctuation within what is hidden
	}
	if cut {
		words, hide = words[len(words)-maxCloudWords:], hide[len(hide)-maxCloudWords:]
		return "… " + joinHiding(words, hide)
	}
	return joinHiding(words, hide)
}

// isKey lets through names in camel case, such as an error's code, which have no digits among their letters.
func (s *Scrubber) isKey(run string) bool {
	var digits, capitals int
	for _, r := range run {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsUpper(r) {
			capitals++
		}
	}
	return (digits > 1 || capitals > len(run)/3) && !slices.ContainsFunc(s.public, func(value string) bool { return strings.Contains(value, run) })
}
