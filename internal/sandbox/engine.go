package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/sandbox/memkube"
)

// controlTimeout bounds each step of a control. Only a real engine ever takes long.
const controlTimeout = 2 * time.Minute

// engine reaches the Kubernetes API. Only seeding asks which of the two is there.
type engine struct {
	Kube
	memory *memkube.Engine // nil for a real one
}

func newEngine(kube *Kube) engine {
	if kube == nil {
		memory := memkube.New()
		return engine{Kube{URL: "http://memory", Transport: inProcess{memory}}, memory}
	}
	return engine{Kube: Kube{URL: strings.TrimSuffix(kube.URL, "/"), Transport: kube.Transport}}
}

func (e engine) send(ctx context.Context, method, uri string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.URL+uri, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	return e.Transport.RoundTrip(request)
}

const onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// stamp is what tells one object, and one spec of it, from another.
type stamp struct {
	Metadata struct {
		Namespace  string    `json:"namespace"`
		Name       string    `json:"name"`
		UID        types.UID `json:"uid"`
		Generation int64     `json:"generation"`
	} `json:"metadata"`
}

// operations are the body of a JSON patch.
type operations []Object

func (e engine) call(ctx context.Context, method, uri string, body Object) (reply Object, err error) {
	var sent any
	if body != nil {
		sent = body
	}
	err = e.callInto(ctx, method, uri, sent, &reply)
	return reply, err
}

// callInto sends JSON, or a patch, and sits out the 429s of a server that is filling its cache.
// It asks only for metadata if the reply is a stamp, or is nil.
func (e engine) callInto(ctx context.Context, method, uri string, body, reply any) (err error) {
	header := http.Header{"Content-Type": {"application/json"}}
	if _, ok := reply.(*stamp); ok || reply == nil && method != http.MethodDelete {
		header.Set("Accept", onlyMetadata)
	}
	if _, ok := body.(operations); ok {
		header.Set("Content-Type", "application/json-patch+json")
	} else if method == http.MethodPatch {
		header.Set("Content-Type", "application/merge-patch+json")
	}
	var payload []byte
	if body != nil {
		if payload, err = fastjson.Marshal(body); err != nil {
			return err
		}
	}
	err = await(ctx, func(ctx context.Context) (bool, error) {
		response, err := e.send(ctx, method, uri, header, payload)
		if err != nil {
			return true, err
		}
		defer response.Body.Close()
		err = decodeReply(response, reply)
		return !apierrors.IsTooManyRequests(err), err
	})
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, uri, err)
	}
	return nil
}

func decodeReply(response *http.Response, reply any) error {
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		if reply == nil {
			return nil
		}
		return fastjson.Unmarshal(data, reply)
	}
	status := metav1.Status{Code: int32(response.StatusCode), Message: strings.TrimSpace(string(data))}
	_ = json.Unmarshal(data, &status) // a missing CRD answers in plain text
	return &apierrors.StatusError{ErrStatus: status}
}

// put creates an object in a collection, or replaces the one of that name.
func (e engine) put(ctx context.Context, collection string, object Object) error {
	uri := collection + "/" + text(object, "metadata", "name")
	return await(ctx, func(ctx context.Context) (bool, error) {
		current, err := e.call(ctx, http.MethodGet, uri, nil)
		if apierrors.IsNotFound(err) {
			_, err = e.call(ctx, http.MethodPost, collection, object)
		} else if err == nil {
			object["metadata"] = current["metadata"]
			_, err = e.call(ctx, http.MethodPut, uri, object)
		}
		return !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err), err
	})
}

func (e engine) list(ctx context.Context, collection string) ([]Object, error) {
	list, err := e.call(ctx, http.MethodGet, collection, nil)
	items, _ := list["items"].([]any)
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i], _ = item.(Object)
	}
	return objects, err
}

func (e engine) awaitGone(ctx context.Context, uri string) error {
	return await(ctx, func(ctx context.Context) (bool, error) {
		_, err := e.call(ctx, http.MethodGet, uri, nil)
		return err != nil, ignoreNotFound(err)
	})
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// await repeats a step until it says that it is done, and gives that step's error.
func await(ctx context.Context, step func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	for {
		done, err := step(ctx)
		if done {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for the engine (last error: %v): %w", err, ctx.Err()) //nolint:errorlint // the last error must not read as the outcome
		}
	}
}

// inProcess is a transport that calls a handler, and streams its reply.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	w := &pipedReply{
		PipeWriter: writer,
		response:   &http.Response{Header: http.Header{}, Body: reader},
		started:    make(chan struct{}),
	}
	go func() {
		defer cancel()
		defer writer.Close()
		t.handler.ServeHTTP(w, request.WithContext(ctx))
		w.WriteHeader(http.StatusOK)
	}()
	<-w.started
	return w.response, nil
}

type pipedReply struct {
	*io.PipeWriter
	response *http.Response
	started  chan struct{}
}

func (p *pipedReply) Header() http.Header { return p.response.Header }

func (p *pipedReply) WriteHeader(code int) {
	if p.response.StatusCode == 0 {
		p.response.StatusCode = code
		close(p.started)
	}
}

func (p *pipedReply) Write(data []byte) (int, error) {
	p.WriteHeader(http.StatusOK)
	return p.PipeWriter.Write(data)
}
