package change

import (
	"cmp"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
)

// faults gathers what is wrong with a body, to report all of it at once.
type faults []wire.Fault

func (f *faults) add(pointer string, code wire.Code, format string, args ...any) {
	*f = append(*f, core.Faultf(pointer, code, format, args...))
}

func (f faults) err() error { return registry.Refusal(f) }

func nameAt(pointer string) string { return path.Base(pointer) }

func (f *faults) duration(pointer, text string, fallback, least time.Duration) time.Duration {
	if text == "" && fallback > 0 {
		return fallback
	}
	length, err := time.ParseDuration(strings.TrimSpace(text))
	if err != nil || length < least || length > longestWait {
		f.add(pointer, wire.CodeInvalidValue, "%s must be a time with its unit, such as 90s, 5m or 4h, from %s to %s.", nameAt(pointer), worded(least), worded(longestWait))
	}
	return length
}

func (f *faults) count(pointer string, n, fallback, most int) int {
	if n < 0 || n > most {
		f.add(pointer, wire.CodeOutOfRange, "%s must be from 1 to %d, or left out.", nameAt(pointer), most)
	}
	return cmp.Or(n, fallback)
}

// asRFC3339 also reads what date(1) and YAML libraries write: a space for the T, and an offset without its colon.
func asRFC3339(text string) string {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	if t, err := time.Parse("2006-01-02T15:04:05Z0700", text); err == nil {
		return t.Format(time.RFC3339Nano)
	}
	return text
}

func (f *faults) instant(pointer, text string) time.Time {
	t, err := time.Parse(time.RFC3339, asRFC3339(text))
	// An offset can take a time out of the years that JSON holds.
	if year := t.UTC().Year(); err != nil || year < 0 || year > 9999 {
		f.add(pointer, wire.CodeInvalidValue, "%s must be a date and time with its offset, such as 2027-01-09T02:00:00Z.", nameAt(pointer))
	}
	return t.UTC()
}

func (f *faults) selector(pointer, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		f.add(pointer, wire.CodeInvalidValue, "clusterSelector must read like env=prod, env!=test, tier in (a,b), key or !key, joined by commas.")
		return labels.Nothing()
	}
	return selector
}

// prose puts someone's words on one line, since they end up in messages and logs.
func (f *faults) prose(pointer, text string, limit int) string {
	if text = strings.Join(strings.Fields(text), " "); !core.Printable(text, limit) {
		f.add(pointer, wire.CodeInvalidValue, "%s must be up to %d bytes of printable text.", nameAt(pointer), limit)
	}
	return text
}
