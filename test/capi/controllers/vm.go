package main

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// vm is one of Rancher's driver machines.
type vm struct{ *unstructured.Unstructured }

func newVM() vm {
	return vm{&unstructured.Unstructured{Object: map[string]any{"apiVersion": "rke-machine.cattle.io/v1", "kind": vmKind}}}
}

func (v vm) text(path ...string) string {
	text, _, _ := unstructured.NestedString(v.Object, path...)
	return text
}

func (v vm) set(value any, path ...string) {
	_ = unstructured.SetNestedField(v.Object, value, path...) // every path leads through objects
}

// findCondition gives all conditions, and the place of one among them or -1.
func (v vm) findCondition(kind string) ([]any, int) {
	all, _, _ := unstructured.NestedSlice(v.Object, "status", "conditions")
	return all, slices.IndexFunc(all, func(c any) bool { return c.(map[string]any)["type"] == kind })
}

// condition gives a condition's status, which is empty if there is none.
func (v vm) condition(kind string) string {
	if all, at := v.findCondition(kind); at >= 0 {
		return all[at].(map[string]any)["status"].(string)
	}
	return ""
}

// setCondition writes it in Rancher's form, which is not Cluster API's.
func (v vm) setCondition(kind, status, reason, message string) {
	condition := map[string]any{"type": kind, "status": status, "lastUpdateTime": time.Now().UTC().Format(time.RFC3339)}
	if reason != "" {
		condition["reason"] = reason
	}
	if message != "" {
		condition["message"] = message
	}
	all, at := v.findCondition(kind)
	if at >= 0 {
		all = slices.Delete(all, at, at+1)
	}
	v.set(append(all, condition), "status", "conditions")
}
