package credential

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	historyKind = "credential-history"
	keptPrints  = 8
	// A shorter secret would be found within ordinary words, and a longer one is never printed whole.
	shortestPrinted, longestPrinted = 4, 512
)

// History is what Paddock keeps of its writes to one credential. Its JSON form is the storage format.
type History struct {
	// Last is nil if there has been none.
	Last *wire.CredentialChange `json:"last,omitempty"`
	// Prints are those of the last few secrets, newest first.
	Prints []Print `json:"prints,omitempty"`
}

// Print is enough to recognise a secret where a cloud quotes it, and not to recover it.
type Print struct {
	Bytes  int    `json:"bytes"`
	Digest string `json:"digest"`
}

// Digest is a keyed digest, such as core.Store's.
type Digest func([]byte) string

func (digest Digest) of(secret string) string { return digest([]byte(historyKind + "\x00" + secret)) }

// HistoryOf gives the zero History for a credential that Paddock has never written.
func HistoryOf(resources *core.Resources, id string) (history History) {
	if resource, found := resources.Get(historyKind, id); found {
		_ = json.Unmarshal(resource.Body, &history) // record wrote it
	}
	return history
}

func (h History) record(tx *core.Tx, id string) {
	body, _ := json.Marshal(h) // times, strings and numbers always encode
	tx.Put(core.Resource{Kind: historyKind, Name: id, Body: body, CreatedAt: tx.Now, UpdatedAt: tx.Now})
}

func (h *History) remember(secret string, digest Digest) {
	if len(secret) < shortestPrinted || len(secret) > longestPrinted {
		return
	}
	newest := Print{len(secret), digest.of(secret)}
	older := slices.DeleteFunc(h.Prints, func(old Print) bool { return old == newest })
	h.Prints = append([]Print{newest}, older[:min(len(older), keptPrints-1)]...)
}

// Hide puts a mask in place of each secret that a text quotes.
func (h History) Hide(text, mask string, digest Digest) string {
	longestFirst := func(a, b Print) int { return b.Bytes - a.Bytes } // one secret may hold another
	for _, known := range slices.SortedFunc(slices.Values(h.Prints), longestFirst) {
		for at := 0; at+known.Bytes <= len(text); at++ {
			if part := text[at : at+known.Bytes]; digest.of(part) == known.Digest {
				text = strings.ReplaceAll(text, part, mask)
				break
			}
		}
	}
	return text
}
