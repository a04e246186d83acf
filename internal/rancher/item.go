package rancher

import (
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/internal/fastjson"
)

// item is a Kubernetes object of any kind, with only the metadata that Paddock reads.
type item struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name              string                  `json:"name"`
		GenerateName      string                  `json:"generateName"`
		UID               string                  `json:"uid"`
		ResourceVersion   string                  `json:"resourceVersion"`
		Generation        int64                   `json:"generation"`
		CreationTimestamp string                  `json:"creationTimestamp"`
		DeletionTimestamp *string                 `json:"deletionTimestamp"`
		Labels            map[string]string       `json:"labels"`
		Annotations       map[string]string       `json:"annotations"`
		Owners            []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Rest map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // an option of encoding/json/v2
}

// check makes sure that a reply is a stored object of the kind that was asked for.
func (i *item) check(about call) error {
	meta := &i.Metadata
	if i.Kind != about.kind || meta.Name == "" || meta.UID == "" || meta.ResourceVersion == "" || about.name != "" && meta.Name != about.name {
		return notUnderstood()
	}
	return nil
}

// status reads an item of the kind Status, as far as it is well formed.
func (i *item) status() (status metav1.Status) {
	if encoded, err := fastjson.Marshal(i.Rest); err == nil {
		_ = fastjson.Unmarshal(encoded, &status)
	}
	return status
}
