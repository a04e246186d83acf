package form

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// jsonParts is a JSON object or array, cut up so that String gives the same bytes back.
type jsonParts struct {
	// gaps hold what comes before each part: the bracket or a comma, and blanks.
	gaps []string
	// keys, and heads such as `"size": `, are nil in an array.
	keys, heads []string
	values      []string
	end         string
}

// splitJSON gives nil unless the text is valid JSON that opens with the bracket.
func splitJSON(text string, bracket json.Delim) *jsonParts {
	decoder := json.NewDecoder(strings.NewReader(text))
	if first, _ := decoder.Token(); first != bracket || !json.Valid([]byte(text)) {
		return nil
	}
	parts, from, opened := &jsonParts{}, 0, int(decoder.InputOffset())
	for decoder.More() {
		var key json.Token
		if bracket == '{' {
			key, _ = decoder.Token() // the text is valid
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil
		}
		to := int(decoder.InputOffset())
		gap := text[from : to-len(value)]
		if name, ok := key.(string); ok {
			at := strings.IndexByte(gap, '"')
			parts.keys, parts.heads, gap = append(parts.keys, name), append(parts.heads, gap[at:]), gap[:at]
		}
		parts.gaps, parts.values, from = append(parts.gaps, gap), append(parts.values, string(value)), to
	}
	if from == 0 {
		parts.gaps, from = []string{text[:opened]}, opened
	}
	parts.end = text[from:]
	return parts
}

func (p *jsonParts) String() string {
	// Further parts are set off as the last one was.
	more := p.gaps[len(p.gaps)-1]
	if len(p.gaps) == 1 {
		more = "," + cmp.Or(more[strings.IndexAny(more, "{[")+1:], " ")
	}
	var text strings.Builder
	text.WriteString(p.gaps[0])
	for i, value := range p.values {
		if i >= len(p.gaps) {
			text.WriteString(more)
		} else if i > 0 {
			text.WriteString(p.gaps[i])
		}
		if p.heads != nil {
			text.WriteString(p.heads[i])
		}
		text.WriteString(value)
	}
	return text.String() + p.end
}

// find reads keys as the driver does: in any case, and the last of several.
func (p *jsonParts) find(key string) int {
	for i, name := range slices.Backward(p.keys) {
		if strings.EqualFold(name, key) {
			return i
		}
	}
	return -1
}

func (p *jsonParts) get(key string) string {
	if at := p.find(key); at >= 0 {
		return p.values[at]
	}
	return ""
}

func (p *jsonParts) set(key, value string) {
	if at := p.find(key); at >= 0 {
		p.values[at] = value
		return
	}
	p.keys, p.heads, p.values = append(p.keys, key), append(p.heads, `"`+key+`": `), append(p.values, value)
}

func (p *jsonParts) remove(key string) {
	for at := p.find(key); at >= 0; at = p.find(key) {
		p.keys, p.heads, p.values = slices.Delete(p.keys, at, at+1), slices.Delete(p.heads, at, at+1), slices.Delete(p.values, at, at+1)
	}
}

// canonicalJSON gives valid JSON without its blanks, and with its keys in order.
func canonicalJSON(text string) string {
	var value any
	_ = json.Unmarshal([]byte(text), &value) // the text is valid
	canonical, _ := json.Marshal(value)
	return string(canonical)
}
