//go:build unix

package chaos

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const signingSecret = "whsec_Zm9yLXRoZS1mYXVsdC1zdWl0ZS1vbmx5"

// subscriber takes in deliveries, and counts those that are correctly signed.
type subscriber struct {
	url     string
	failing atomic.Bool

	mu       sync.Mutex
	received map[string]int // by event
	faults   []string
}

func startSubscriber(t *testing.T) *subscriber {
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	if err != nil {
		t.Fatal(err)
	}
	s := &subscriber{received: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || s.failing.Load() {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		switch id := r.Header.Get("webhook-id"); {
		case verifier.Verify(body, r.Header) != nil:
			s.faults = append(s.faults, id+" is wrongly signed")
		case !bytes.Contains(body, []byte(id)):
			s.faults = append(s.faults, id+" has another event's body")
		default:
			s.received[id]++
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}
