package rancher

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Right is one thing that a role may allow. Without a Namespace it is global, and without a Name it covers every object.
type Right struct {
	Verb      string `json:"verb"`
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Can asks Kubernetes whether the token has a right. Any user may ask that, and it changes nothing.
func (c *Client) Can(ctx context.Context, right Right) (allowed bool, err error) {
	const version, kind, resource = "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews"
	review, _ := json.Marshal(map[string]any{ // strings always encode
		"apiVersion": version, "kind": kind, "spec": map[string]any{"resourceAttributes": right},
	})
	err = c.do(ctx, call{verb: verbGet, resource: schema.GroupVersionResource{Resource: resource}}, func(ctx context.Context) error {
		body, err := c.kube.Post().AbsPath("/apis", version, resource).SetHeader("Content-Type", jsonType).Body(review).DoRaw(ctx)
		if err != nil {
			return err
		}
		var reply struct {
			Kind   string
			Status struct{ Allowed bool }
		}
		if json.Unmarshal(body, &reply) != nil || reply.Kind != kind {
			return notUnderstood()
		}
		allowed = reply.Status.Allowed
		return nil
	})
	return allowed, err
}
