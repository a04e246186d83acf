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

	"github.com/paddock/paddock/internal/app/apptest"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/sandbox/sandboxtest"
	"github.com/paddock/paddock/internal/testenv"
)

const ec2Kind = "Amazonec2Config"

// baseline repeats Paddock's writes with plain HTTP clients, in a namespace that Paddock does not watch.
type baseline struct {
	b                    *testing.B
	name, url, namespace string
	transport            http.RoundTripper
	token                string
	rancher              *sandbox.Rancher
}

// startOnKube gives a server in front of a kube-apiserver of its own, and two baselines. "direct"
// goes straight to the kube-apiserver. "front" goes Paddock's way, through the simulator, which like
// Rancher proxies each request and follows each create with a write of its own.
func startOnKube(b *testing.B, databaseURL string) (*server, []baseline) {
	kube := testenv.StartKube(b)
	rancher := sandboxtest.On(b, kube)
	return startServer(b, databaseURL, rancher), []baseline{
		{b, "direct", kube.URL, "team-a", kube.Transport, "", rancher},
		{b, "front", rancher.URL + "/k8s/clusters/local", "team-b", apptest.HTTP.Transport, rancher.Token(), rancher},
	}
}

// repeat gives the seconds until the last reply. The writes are all creates or all patches.
func (base baseline) repeat(writes []sandbox.Write) float64 {
	requests := base.prepare(writes)
	defer base.rancher.Settle()
	return seconds(func() { inParallel(base.b, len(requests), func(i int) error { return base.send(requests[i]) }) })
}

// prepare changes only what must differ: the namespace, and the version that guards a patch.
func (base baseline) prepare(writes []sandbox.Write) []*http.Request {
	current := map[any]sandbox.Object{}
	if writes[0].Method == http.MethodPatch {
		objects, err := base.rancher.List(ec2Kind, base.namespace)
		check(base.b, err)
		for _, object := range objects {
			current[metadataOf(object)["name"]] = metadataOf(object)
		}
	}
	requests := make([]*http.Request, len(writes))
	for i, write := range writes {
		body, metadata := maps.Clone(write.Body), maps.Clone(metadataOf(write.Body))
		body["metadata"] = metadata
		url, contentType := base.url+"/apis/rke-machine-config.cattle.io/v1/namespaces/"+base.namespace+"/amazonec2configs", "application/json"
		if write.Method == http.MethodPatch {
			url, contentType = url+"/"+write.Name, "application/merge-patch+json"
			metadata["uid"], metadata["resourceVersion"] = current[write.Name]["uid"], current[write.Name]["resourceVersion"]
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

func (base baseline) send(request *http.Request) error {
	response, err := base.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the %s baseline got %s: %.500s", base.name, response.Status, body)
	}
	return err
}
