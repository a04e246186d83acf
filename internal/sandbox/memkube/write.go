package memkube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/paddock/paddock/internal/fastjson"
)

var metadataPath = field.NewPath("metadata")

func (e *Engine) create(r *request) (reply, error) {
	sent, err := r.decodeBody()
	if err != nil {
		return nil, err
	}
	meta := &sent.meta
	if err := r.place(meta); err != nil {
		return nil, err
	}
	if r.kind.namespaced {
		if _, err := e.namespaces.find(key{name: meta.Namespace}); err != nil {
			return nil, err
		}
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName[:min(len(meta.GenerateName), 58)] + rand.String(5)
	}
	meta.UID, meta.Generation, meta.CreationTimestamp = uuid.NewUUID(), 1, metav1.Now().Rfc3339Copy()
	meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = nil, nil
	if r.kind.hasStatus {
		delete(sent.fields, "status")
	}
	if err := e.validate(r.kind, sent, nil); err != nil {
		return nil, err
	}
	if meta.ResourceVersion != "" {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "resourceVersion should not be set on objects to be created",
		}}
	}
	if r.kind.objects[sent.key()] != nil {
		return nil, apierrors.NewAlreadyExists(r.kind.resource.GroupResource(), meta.Name)
	}
	if !r.dryRun() {
		sent = e.commit(r.kind, nil, sent)
	}
	return jsonReply(http.StatusCreated, r.render(sent)), nil
}

// Load stores a new object as a restore of etcd would: unchecked, and with its status. It skips
// HTTP and JSON, which are most of the cost of seeding a large fleet. The Engine keeps what it is given.
func (e *Engine) Load(resource schema.GroupVersionResource, meta metav1.ObjectMeta, fields map[string]any) (metav1.ObjectMeta, error) {
	meta.UID, meta.Generation, meta.CreationTimestamp = uuid.NewUUID(), 1, metav1.Now().Rfc3339Copy()
	loaded := &object{meta: meta, fields: fields}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch k := e.kinds[resource]; {
	case k == nil:
		return meta, apierrors.NewNotFound(resource.GroupResource(), meta.Name)
	case k.objects[loaded.key()] != nil:
		return meta, apierrors.NewAlreadyExists(resource.GroupResource(), meta.Name)
	default:
		return e.commit(k, nil, loaded).meta, nil
	}
}

// place checks that an object says nothing else about its namespace and name than the URL does.
func (r *request) place(meta *metav1.ObjectMeta) error {
	if meta.Namespace = cmp.Or(meta.Namespace, r.key.namespace); meta.Namespace != r.key.namespace {
		return errors.New("the namespace of the provided object does not match the namespace sent on the request")
	}
	if r.key.name != "" && meta.Name != r.key.name {
		return fmt.Errorf("the name of the object (%s) does not match the name on the URL (%s)", meta.Name, r.key.name)
	}
	return nil
}

// validate takes nil for the stored object of a creation.
func (e *Engine) validate(k *kind, sent, stored *object) error {
	faults := validation.ValidateObjectMeta(&sent.meta, k.namespaced, k.validName, metadataPath)
	if stored != nil && faults == nil {
		faults = validation.ValidateObjectMetaUpdate(&sent.meta, &stored.meta, metadataPath)
	}
	faults = append(faults, k.shape.check(nil, sent.fields)...)
	if k == e.crds {
		if _, err := readCRD(sent); err != nil {
			faults = append(faults, field.Forbidden(field.NewPath("spec"), err.Error()))
		}
	}
	if len(faults) > 0 {
		return apierrors.NewInvalid(schema.GroupKind{Group: k.resource.Group, Kind: k.name}, sent.meta.Name, faults)
	}
	return nil
}

func (e *Engine) replace(r *request) (reply, error) {
	sent, err := r.decodeBody()
	if err != nil {
		return nil, err
	}
	stored, err := r.kind.find(r.key)
	if err != nil {
		return nil, err
	}
	if uid := sent.meta.UID; uid != "" {
		if err := r.require(&metav1.Preconditions{UID: &uid}, stored); err != nil {
			return nil, err
		}
	}
	return e.update(r, sent, stored)
}

func (e *Engine) patch(r *request) (reply, error) {
	if err := r.requireMediaType(mergePatch, jsonPatch); err != nil {
		return nil, err
	}
	stored, err := r.kind.find(r.key)
	if err != nil {
		return nil, err
	}
	current, err := fastjson.Marshal(r.kind.render(stored))
	if err != nil {
		return nil, err
	}
	patched, err := r.applyPatch(current)
	if err != nil {
		return nil, err
	}
	sent, err := r.decode(patched)
	if err != nil {
		// Kubernetes quotes the whole object here, secrets included. Clients must cope with that.
		return nil, apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{
			field.Invalid(field.NewPath("patch"), string(patched), err.Error()),
		})
	}
	return e.update(r, sent, stored)
}

const (
	mergePatch = "application/merge-patch+json"
	jsonPatch  = "application/json-patch+json"
)

func (r *request) applyPatch(current []byte) ([]byte, error) {
	if r.mediaType() == mergePatch {
		return jsonpatch.MergePatch(current, r.body)
	}
	operations, err := jsonpatch.DecodePatch(r.body)
	if err != nil {
		return nil, err
	}
	patched, err := operations.Apply(current)
	if err != nil {
		// Kubernetes does not say which operation failed, not even a test.
		return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
	}
	return patched, nil
}

// withStatusOf gives a copy of an object's fields that has the status of another.
func (o *object) withStatusOf(other *object) map[string]any {
	fields := maps.Clone(o.fields)
	delete(fields, "status")
	if status, ok := other.fields["status"]; ok {
		fields["status"] = status
	}
	return fields
}

func (e *Engine) update(r *request, sent, stored *object) (reply, error) {
	meta := &sent.meta
	if err := r.place(meta); err != nil {
		return nil, err
	}
	if meta.ResourceVersion != "" && meta.ResourceVersion != stored.meta.ResourceVersion {
		return nil, r.conflict("the object has been modified; please apply your changes to the latest version and try again")
	}
	meta.UID = cmp.Or(meta.UID, stored.meta.UID)
	meta.CreationTimestamp, meta.Generation = stored.meta.CreationTimestamp, stored.meta.Generation
	if stored.meta.DeletionTimestamp != nil {
		meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = stored.meta.DeletionTimestamp, stored.meta.DeletionGracePeriodSeconds
	}
	if r.subresource != "" {
		sent.meta, sent.fields = stored.meta, stored.withStatusOf(sent)
	} else {
		if r.kind.hasStatus {
			sent.fields = sent.withStatusOf(stored)
		}
		if !reflect.DeepEqual(sent.fields, r.kind.shape.conform(stored.fields)) {
			meta.Generation++
		}
	}
	if err := e.validate(r.kind, sent, stored); err != nil {
		return nil, err
	}
	switch {
	case r.dryRun():
	case meta.DeletionTimestamp != nil && len(meta.Finalizers) == 0:
		e.commit(r.kind, stored, nil)
	case !reflect.DeepEqual(sent.fields, stored.fields) || !equality.Semantic.DeepEqual(sent.meta, stored.meta):
		sent = e.commit(r.kind, stored, sent)
	}
	return jsonReply(http.StatusOK, r.render(sent)), nil
}

func (e *Engine) delete(r *request) (reply, error) {
	var options metav1.DeleteOptions
	if len(r.body) > 0 {
		if err := json.Unmarshal(r.body, &options); err != nil {
			return nil, err
		}
	}
	stored, err := r.kind.find(r.key)
	if err != nil {
		return nil, err
	}
	if err := r.require(options.Preconditions, stored); err != nil {
		return nil, err
	}
	dryRun := r.dryRun() || len(options.DryRun) > 0
	if len(stored.meta.Finalizers) > 0 {
		if stored.meta.DeletionTimestamp == nil && !dryRun {
			marked := *stored
			marked.meta.DeletionTimestamp, marked.meta.DeletionGracePeriodSeconds = new(metav1.Now().Rfc3339Copy()), new(int64)
			marked.meta.Generation++
			stored = e.commit(r.kind, stored, &marked)
		}
		return jsonReply(http.StatusOK, r.kind.render(stored)), nil
	}
	if !dryRun {
		e.commit(r.kind, stored, nil)
	}
	return jsonReply(http.StatusOK, metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{
		Name: r.key.name, Group: r.kind.resource.Group, Kind: r.kind.resource.Resource, UID: stored.meta.UID,
	}}), nil
}

func (r *request) require(want *metav1.Preconditions, stored *object) error {
	switch {
	case want == nil:
	case want.UID != nil && *want.UID != stored.meta.UID:
		return r.conflict(fmt.Sprintf("the UID in the precondition (%s) does not match the UID in record (%s)", *want.UID, stored.meta.UID))
	case want.ResourceVersion != nil && *want.ResourceVersion != stored.meta.ResourceVersion:
		return r.conflict("the ResourceVersion in the precondition does not match the ResourceVersion in record")
	}
	return nil
}

func (r *request) conflict(reason string) error {
	return apierrors.NewConflict(r.kind.resource.GroupResource(), r.key.name, errors.New(reason))
}
