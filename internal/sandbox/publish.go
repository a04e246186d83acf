package sandbox

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

// stamp is what the engine adds to an object.
type stamp struct {
	Metadata struct {
		UID        types.UID
		Generation int64
	}
}

// published is what was last written of an object.
type published struct {
	stamp
	pool                         string
	content, status              uint64 // hashes
	finalized, deleting, lasting bool
}

var hashSeed = maphash.MakeSeed()

// encode gives each value as JSON, and one hash of them all.
func encode(values ...any) (encoded []json.RawMessage, hash uint64) {
	var h maphash.Hash
	h.SetSeed(hashSeed)
	for _, value := range values {
		data, _ := json.Marshal(value) // plain maps, lists and scalars
		_, _ = h.Write(data)
		encoded = append(encoded, data)
	}
	return encoded, h.Sum64()
}

func setTo(path string, value any) Object { return Object{"op": "add", "path": path, "value": value} }

// publish writes those of a pool's objects that have changed, and removes those that it has lost.
func (c *cluster) publish(ctx context.Context, pool string) error {
	if !c.unpublished[pool] {
		return nil
	}
	wanted := map[provision.Ref]bool{}
	documents := c.pools[pool].Documents(c.version)
	for _, document := range documents {
		wanted[document.Ref] = true
	}
	// Removals come first, so that no watch sees more machines than the surge allows.
	for ref, object := range c.objects {
		if object.pool == pool && !object.lasting && !wanted[ref] {
			if err := c.remove(ctx, ref); err != nil {
				return err
			}
		}
	}
	for _, document := range documents {
		if err := c.write(ctx, pool, document); err != nil {
			if IsNotFound(err) {
				delete(c.objects, document.Ref) // the next try makes it again
			}
			return err
		}
	}
	delete(c.unpublished, pool)
	return nil
}

func (c *cluster) write(ctx context.Context, pool string, d provision.Document) error {
	kind := machineCRD(c.version, d.Kind)
	uri := kind.uri(c.namespace, d.Name)
	var inlineStatus Object
	if !kind.hasStatus {
		inlineStatus = d.Status
	}
	parts, content := encode(d.Labels, d.Annotations, d.Spec, inlineStatus)
	object := c.objects[d.Ref]
	if object == nil {
		object = &published{pool: pool, content: content, finalized: d.Finalizer != "", lasting: d.Lasting}
		body := kind.object(d.Name, Object{"metadata": c.metadata(d, parts[0], parts[1]), "spec": parts[2], "status": parts[3]})
		err := c.engine.callInto(ctx, http.MethodPost, kind.collection(c.namespace), body, &object.stamp)
		if apierrors.IsAlreadyExists(err) {
			object.content = 0
		} else if err != nil {
			return err
		}
		c.objects[d.Ref] = object
	}
	// The deletion shows first: it is why the status changes.
	if d.Deleting && !object.deleting {
		if err := c.engine.callInto(ctx, http.MethodDelete, uri, nil, nil); err != nil {
			return err
		}
		object.deleting = true
	}
	if object.content != content {
		patch := operations{setTo("/metadata/labels", parts[0]), setTo("/metadata/annotations", parts[1]), setTo("/spec", parts[2])}
		if inlineStatus != nil {
			patch = append(patch, setTo("/status", parts[3]))
		}
		if err := c.engine.callInto(ctx, http.MethodPatch, uri, patch, &object.stamp); err != nil {
			return err
		}
		object.content = content
	}
	if kind.hasStatus && d.Status != nil {
		return c.writeStatus(ctx, uri, object, d.Status)
	}
	return nil
}

func (c *cluster) writeStatus(ctx context.Context, uri string, object *published, status Object) error {
	status["observedGeneration"] = object.Metadata.Generation
	parts, hash := encode(status)
	if hash == object.status {
		return nil
	}
	if err := c.engine.callInto(ctx, http.MethodPatch, uri+"/status", operations{setTo("/status", parts[0])}, nil); err != nil {
		return err
	}
	object.status = hash
	return nil
}

func (c *cluster) metadata(d provision.Document, labels, annotations json.RawMessage) Object {
	metadata := Object{"labels": labels, "annotations": annotations}
	if d.Finalizer != "" {
		metadata["finalizers"] = []string{d.Finalizer}
	}
	if owner := c.objects[d.Owner]; owner != nil {
		metadata["ownerReferences"] = []metav1.OwnerReference{{
			APIVersion: machineCRD(c.version, d.Owner.Kind).apiVersion(), Kind: d.Owner.Kind, Name: d.Owner.Name, UID: owner.Metadata.UID,
			Controller: new(true), BlockOwnerDeletion: new(true),
		}}
	}
	return metadata
}

func (c *cluster) remove(ctx context.Context, ref provision.Ref) error {
	object, uri := c.objects[ref], machineCRD(c.version, ref.Kind).uri(c.namespace, ref.Name)
	var err error
	if !object.deleting {
		err = c.engine.callInto(ctx, http.MethodDelete, uri, nil, nil)
	}
	if err == nil && object.finalized {
		err = c.engine.callInto(ctx, http.MethodPatch, uri, Object{"metadata": Object{"finalizers": nil}}, nil)
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	delete(c.objects, ref)
	return nil
}
