//go:build unix

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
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
	edits   []clusterEdit
	reads   []read
	freezes []span
	// restores are moments between the end of the replicas and their start on a restored database.
	restores []time.Time
}

type span struct{ began, ended time.Time }

// read is one of a namespace's clusters that was answered.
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
	isWrite := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && (resource == "amazonec2configs" || resource == "clusters")
	if !isWrite && (resource != "clusters" || r.URL.Query().Has("watch")) {
		next.ServeHTTP(out, r)
		return
	}

	began, reply := time.Now(), httptest.NewRecorder()
	var before sandbox.Object
	if isWrite && resource == "clusters" {
		// Paddock has read the cluster earlier still, and its edit is guarded by that version.
		before, _ = w.rancher.GetCluster(namespace, name) // if it is missing, the edit fails too
	}
	next.ServeHTTP(reply, r)
	switch took := (span{began, time.Now()}); {
	case reply.Code >= http.StatusMultipleChoices:
	case !isWrite:
		w.locked(func() { w.reads = append(w.reads, read{took, replica, namespace}) })
	case r.Method == http.MethodDelete:
		w.note(wire.ID{Namespace: namespace, Name: name}, write{span: took, replica: replica, method: r.Method}, nil)
	case resource == "clusters":
		w.locked(func() { w.edits = append(w.edits, clusterEdit{took, name, before, w.objectIn(reply)}) })
	default:
		object := w.objectIn(reply)
		w.note(idOf(object), write{span: took, replica: replica, method: r.Method}, object)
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

func (w *witness) objectIn(reply *httptest.ResponseRecorder) (object sandbox.Object) {
	if err := json.Unmarshal(reply.Body.Bytes(), &object); err != nil {
		w.t.Errorf("Rancher's reply to a write: %v", err)
	}
	return object
}

func (w *witness) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *witness) note(id wire.ID, done write, object sandbox.Object) {
	done.version, _ = strconv.ParseInt((&unstructured.Unstructured{Object: object}).GetResourceVersion(), 10, 64)
	done.fields = fieldsOf(object)
	w.locked(func() { w.writes[id] = append(w.writes[id], done) })
}

// freeze notes a span in which a replica may be stuck between a read and the write that rests on it.
func (w *witness) freeze() (thaw func()) {
	began := time.Now()
	return func() { w.locked(func() { w.freezes = append(w.freezes, span{began, time.Now()}) }) }
}

func (w *witness) noteRestore() { w.locked(func() { w.restores = append(w.restores, time.Now()) }) }

// era counts the restores before a time.
func (w *witness) era(at time.Time) (restores int) {
	w.locked(func() { restores, _ = slices.BinarySearchFunc(w.restores, at, time.Time.Compare) })
	return restores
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
