package sandbox

import (
	"encoding/json"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	reviewVersion = "authorization.k8s.io/v1"
	selfReviews   = "/apis/" + reviewVersion + "/selfsubjectaccessreviews"
)

// allows goes by Forbid, and on a real engine also by the roles of the user that the front acts as.
func (r *Rancher) allows(asked Access, name string) bool {
	if slices.ContainsFunc(locked(r, &r.forbidden), func(denied Access) bool { return denied.covers(asked) }) {
		return false
	}
	user := locked(r, &r.user)
	if user == "" || r.engine.memory != nil {
		return true
	}
	var review struct {
		Status struct {
			Allowed bool `json:"allowed"`
		} `json:"status"`
	}
	err := r.engine.callInto(r.alive, http.MethodPost, "/apis/"+reviewVersion+"/subjectaccessreviews", Object{"spec": Object{
		"user":               user,
		"resourceAttributes": Object{"verb": asked.Verb, "group": asked.Group, "resource": asked.Resource, "namespace": asked.Namespace, "name": name},
	}}, &review)
	return err == nil && review.Status.Allowed
}

// serveReview tells a caller whether it has a right.
func (r *Rancher) serveReview(w http.ResponseWriter, req *http.Request) {
	var review struct {
		Spec struct {
			ResourceAttributes struct {
				Access
				Name string
			}
		}
	}
	if json.NewDecoder(req.Body).Decode(&review) != nil {
		refuse(w, req, http.StatusBadRequest, metav1.StatusReasonBadRequest)
		return
	}
	asked := review.Spec.ResourceAttributes
	writeJSON(w, http.StatusCreated, Object{
		"apiVersion": reviewVersion, "kind": "SelfSubjectAccessReview", "status": Object{"allowed": r.allows(asked.Access, asked.Name)},
	})
}
