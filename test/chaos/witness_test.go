//go:build unix

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

// witness stands at Rancher's door, and notes every write that is carried out and every read of the
// clusters. It loses replies itself, since it must see them first.
type witness struct {
	t       *testing.T
	rancher *sandbox.Rancher
	// loseReplies answers 502 to writes that were carried out, and hangUp does not answer them.
	loseReplies, hangUp atomic.Bool

	mu      sync.Mutex
	writes  map[wire.ID][]write
	reads   []read
	freezes []span
}

type span struct{ began, ended time.Time }

// read is a list of a namespace's clusters that was answered.
type read struct {
	span
	replica, namespace string
}

// write is one that Rancher carried out.
type write struct {
	span
	// replica is empty for the outsider.
	replica, method string
	// version and fields are the object's after the write. A deletion has neither.
	version int64
	fields  values
}

func newWitness(t *testing.T, rancher *sandbox.Rancher) *witness {
	w := &witness{t: t, rancher: rancher, writes: map[wire.ID][]write{}}
	rancher.Intercept(w.intercept)
	return w
}

func (w *witness) intercept(out http.ResponseWriter, r *http.Request, next http.Handler) {
	// Each replica has a token of its own, which tells their requests apart.
	replica := r.Header.Get("Authorization")
	r.Header.Set("Authorization", "Bearer "+w.rancher.Token())
	_, rest, _ := strings.Cut(r.URL.Path, "/namespaces/")
	namespace, rest, _ := strings.Cut(rest, "/")
	resource, name, _ := strings.Cut(rest, "/")
	isWrite := r.Method != http.MethodGet && resource == "amazonec2configs"
	if !isWrite && (resource != "clusters" || r.URL.Query().Has("watch")) {
		next.ServeHTTP(out, r)
		return
	}

	began, reply := time.Now(), httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	took, done := span{began, time.Now()}, reply.Code < http.StatusMultipleChoices
	if done && isWrite {
		var object sandbox.Object
		if r.Method != http.MethodDelete {
			if err := json.Unmarshal(reply.Body.Bytes(), &object); err != nil {
				w.t.Errorf("the reply to %s %s: %v", r.Method, r.URL.Path, err)
			}
			name = idOf(object).Name
		}
		w.note(wire.ID{Namespace: namespace, Name: name}, write{span: took, replica: replica, method: r.Method}, object)
	} else if done {
		w.mu.Lock()
		w.reads = append(w.reads, read{took, replica, namespace})
		w.mu.Unlock()
	}

	switch {
	case isWrite && w.hangUp.Load():
		panic(http.ErrAbortHandler)
	case isWrite && w.loseReplies.Load():
		http.Error(out, "Bad Gateway", http.StatusBadGateway)
	default:
		maps.Copy(out.Header(), reply.Header())
		out.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(out)
	}
}

func (w *witness) note(id wire.ID, done write, object sandbox.Object) {
	done.version, _ = strconv.ParseInt((&unstructured.Unstructured{Object: object}).GetResourceVersion(), 10, 64)
	done.fields = fieldsOf(object)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes[id] = append(w.writes[id], done)
}

// freeze notes a span in which a replica may be stuck between a read and the write that rests on it.
func (w *witness) freeze() (thaw func()) {
	began := time.Now()
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.freezes = append(w.freezes, span{began, time.Now()})
	}
}

func idOf(object sandbox.Object) wire.ID {
	metadata := unstructured.Unstructured{Object: object}
	return wire.ID{Namespace: metadata.GetNamespace(), Name: metadata.GetName()}
}

// fieldsOf gives all that machines are made from. What is empty counts as absent.
func fieldsOf(object sandbox.Object) values {
	fields := values{}
	for name, value := range object {
		if text := fmt.Sprint(value); name != "metadata" && value != nil && text != "" && text != "[]" {
			fields[name] = text
		}
	}
	return fields
}
