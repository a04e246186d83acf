package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"hash/maphash"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/sandbox/provision"
)

// published is what was last written of an object.
type published struct {
	stamp
	pool                         string
	content, status              uint64 // hashes
	finalized, deleting, lasting bool
}

var hashSeed = maphash.MakeSeed()

// encode sorts keys, so that the same object has the same hash.
func encode(object Object) json.RawMessage {
	var data bytes.Buffer
	_ = fastjson.Write(&data, object) // plain maps, lists and scalars
	return bytes.Clone(bytes.TrimSpace(data.Bytes()))
}

func hashOf(pairs map[string]string) (hash uint64) {
	for key, value := range pairs {
		hash += maphash.Comparable(hashSeed, [2]string{key, value})
	}
	return hash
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
		var err error
		if object := c.objects[document.Ref]; object == nil {
			err = c.create(ctx, pool, c.draft(document))
		} else if err = c.update(ctx, object, c.draft(document)); IsNotFound(err) {
			delete(c.objects, document.Ref) // the next try makes it again
		}
		if err != nil {
			return err
		}
	}
	delete(c.unpublished, pool)
	return nil
}

// draft is a Document whose spec and status are encoded.
type draft struct {
	provision.Document
	kind                    crd
	spec, status            json.RawMessage
	contentHash, statusHash uint64
}

func (c *cluster) draft(document provision.Document) draft {
	d := draft{Document: document, kind: machineCRD(c.version, document.Kind)}
	d.spec = encode(d.Spec)
	d.contentHash = maphash.Bytes(hashSeed, d.spec) + hashOf(d.Labels) + hashOf(d.Annotations)
	return d
}

// observed encodes the status, as that of a generation.
func (d *draft) observed(generation int64) {
	if d.Status == nil {
		return
	}
	if d.kind.hasStatus {
		d.Status["observedGeneration"] = generation
	}
	d.status = encode(d.Status)
	d.statusHash = maphash.Bytes(hashSeed, d.status)
}

func (c *cluster) create(ctx context.Context, pool string, d draft) error {
	d.observed(1)
	object := &published{pool: pool, content: d.contentHash, status: d.statusHash, finalized: d.Finalizer != "", lasting: d.Lasting}
	meta, fields := c.metadata(d.Document), Object{"spec": d.spec}
	if d.status != nil {
		fields["status"] = d.status
	}
	var err error
	if c.seeding && c.engine.memory != nil {
		meta, err = c.engine.memory.Load(d.kind.resource(), meta, fields)
		object.Metadata.UID, object.Metadata.Generation = meta.UID, meta.Generation
	} else {
		fields["apiVersion"], fields["kind"], fields["metadata"] = d.kind.apiVersion(), d.Kind, meta
		err = c.engine.callInto(ctx, http.MethodPost, d.kind.collection(c.namespace), fields, &object.stamp)
		if d.kind.hasStatus {
			object.status = 0 // a creation drops it
		}
	}
	if apierrors.IsAlreadyExists(err) {
		object.content, object.status = 0, 0
	} else if err != nil {
		return err
	}
	c.objects[d.Ref] = object
	if object.status == d.statusHash && object.content == d.contentHash {
		return nil
	}
	return c.update(ctx, object, d)
}

func (c *cluster) update(ctx context.Context, object *published, d draft) error {
	uri := d.kind.uri(c.namespace, d.Name)
	// The deletion shows first: it is why the status changes.
	if d.Deleting && !object.deleting {
		if err := c.engine.callInto(ctx, http.MethodDelete, uri, nil, nil); err != nil {
			return err
		}
		object.deleting = true
	}
	var patch operations
	if object.content != d.contentHash {
		patch = operations{setTo("/metadata/labels", d.Labels), setTo("/metadata/annotations", d.Annotations), setTo("/spec", d.spec)}
	}
	if d.kind.hasStatus {
		if err := c.patch(ctx, uri, patch, object); err != nil {
			return err
		}
		uri, patch = uri+"/status", nil
	}
	if d.observed(object.Metadata.Generation); d.status != nil && object.status != d.statusHash {
		patch = append(patch, setTo("/status", d.status))
	}
	if err := c.patch(ctx, uri, patch, object); err != nil {
		return err
	}
	object.content, object.status = d.contentHash, d.statusHash
	return nil
}

func (c *cluster) patch(ctx context.Context, uri string, patch operations, object *published) error {
	if patch == nil {
		return nil
	}
	return c.engine.callInto(ctx, http.MethodPatch, uri, patch, &object.stamp)
}

func (c *cluster) metadata(d provision.Document) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: c.namespace, Name: d.Name, Labels: d.Labels, Annotations: d.Annotations}
	if d.Finalizer != "" {
		meta.Finalizers = []string{d.Finalizer}
	}
	if owner := c.objects[d.Owner]; owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: machineCRD(c.version, d.Owner.Kind).apiVersion(), Kind: d.Owner.Kind, Name: d.Owner.Name, UID: owner.Metadata.UID,
			Controller: new(true), BlockOwnerDeletion: new(true),
		}}
	}
	return meta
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
