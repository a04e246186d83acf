//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// baseline repeats Paddock's writes with plain HTTP clients, in a namespace that Paddock does not watch.
type baseline struct {
	b                    *testing.B
	name, url, namespace string
	transport            http.RoundTripper
	token                string
	// latest has the metadata of the last reply about each object, by name.
	latest map[string]sandbox.Object
}

// startOnKube gives a server in front of a kube-apiserver of its own, and two baselines. "direct"
// goes straight to the kube-apiserver. "front" goes Paddock's way, through the simulator, which like
// Rancher proxies each request.
func startOnKube(b *testing.B, databaseURL string) (*server, []baseline) {
	kube := testenv.StartKube(b)
	rancher := sandboxtest.On(b, kube)
	return startServer(b, databaseURL, rancher), []baseline{
		{b, "direct", kube.URL, "team-a", kube.Transport, "", map[string]sandbox.Object{}},
		{b, "front", rancher.URL + "/k8s/clusters/local", "team-b", apptest.HTTP.Transport, rancher.Token(), map[string]sandbox.Object{}},
	}
}

// repeat gives the seconds until the last reply. The writes are all creates or all patches.
func (base baseline) repeat(writes []sandbox.Write) float64 {
	requests, replies := base.prepare(writes), make([][]byte, len(writes))
	taken := seconds(func() {
		inParallel(base.b, len(requests), func(i int) (err error) {
			replies[i], err = base.send(requests[i])
			return err
		})
	})
	for i, reply := range replies {
		var object struct{ Metadata sandbox.Object }
		check(base.b, json.Unmarshal(reply, &object))
		delete(object.Metadata, "managedFields")
		base.latest[writes[i].Name] = object.Metadata
	}
	return taken
}

// prepare changes only what must differ: the namespace, and the version that guards a patch.
func (base baseline) prepare(writes []sandbox.Write) []*http.Request {
	requests := make([]*http.Request, len(writes))
	for i, write := range writes {
		body, metadata := maps.Clone(write.Body), maps.Clone(metadataOf(write.Body))
		body["metadata"] = metadata
		url, contentType := base.url+"/apis/rke-machine-config.cattle.io/v1/namespaces/"+base.namespace+"/amazonec2configs", "application/json"
		if write.Method == http.MethodPatch {
			url, contentType = url+"/"+write.Name, "application/merge-patch+json"
			metadata["uid"], metadata["resourceVersion"] = base.latest[write.Name]["uid"], base.latest[write.Name]["resourceVersion"]
		} else {
			metadata["namespace"] = base.namespace
		}
		payload, err := json.Marshal(body)
		check(base.b, err)
		requests[i], err = http.NewRequestWithContext(base.b.Context(), write.Method, url+"?fieldManager=paddock", bytes.NewReader(payload))
		check(base.b, err)
		requests[i].Header = http.Header{"Content-Type": {contentType}, "Authorization": {"Bearer " + base.token}}
	}
	return requests
}

func metadataOf(object sandbox.Object) sandbox.Object { return object["metadata"].(sandbox.Object) }

func (base baseline) send(request *http.Request) ([]byte, error) {
	response, err := base.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("the %s baseline got %s: %.500s", base.name, response.Status, body)
	}
	return body, err
}
