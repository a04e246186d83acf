package memkube

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

type request struct {
	*http.Request
	kind        *kind
	key         key
	subresource string
	query       url.Values
	body        []byte
	replyHeader http.Header
}

func readRequest(w http.ResponseWriter, r *http.Request) (*request, error) {
	body, err := io.ReadAll(r.Body)
	return &request{
		Request:     r,
		key:         key{r.PathValue("namespace"), r.PathValue("name")},
		subresource: r.PathValue("subresource"),
		query:       r.URL.Query(),
		body:        body,
		replyHeader: w.Header(),
	}, err
}

func (r *request) dryRun() bool { return r.query.Has("dryRun") }

func (r *request) flag(name string) bool {
	return r.query.Get(name) == "true" || r.query.Get(name) == "1"
}

// render gives only an object's metadata to a client that asks for no more.
func (r *request) render(o *object) map[string]any {
	if strings.Contains(r.Header.Get("Accept"), ";as=PartialObjectMetadata;") {
		return map[string]any{"apiVersion": metav1.SchemeGroupVersion.String(), "kind": "PartialObjectMetadata", "metadata": &o.meta}
	}
	return r.kind.render(o)
}

func (r *request) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType
}

func (r *request) requireMediaType(want ...string) error {
	if got := r.mediaType(); slices.Contains(want, got) || got == "" && r.Method != http.MethodPatch {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusUnsupportedMediaType, Reason: metav1.StatusReasonUnsupportedMediaType,
		Message: "the simulator takes only " + strings.Join(want, " or ") + " here",
	}}
}

// decode reads an object as it would be stored, and treats unknown fields as fieldValidation says.
func (r *request) decode(data []byte) (*object, error) {
	sent, err := r.kind.decode(data)
	if err != nil {
		return nil, err
	}
	var complaints []string
	for _, name := range r.kind.shape.unknown(sent.fields) {
		complaints = append(complaints, fmt.Sprintf("unknown field %q", name))
	}
	switch mode := r.query.Get("fieldValidation"); {
	case mode == metav1.FieldValidationStrict && complaints != nil:
		return nil, fmt.Errorf("strict decoding error: %s", strings.Join(complaints, ", "))
	case mode != metav1.FieldValidationIgnore:
		for _, complaint := range complaints {
			if warning, err := utilnet.NewWarningHeader(299, "-", complaint); err == nil {
				r.replyHeader.Add("Warning", warning)
			}
		}
	}
	sent.fields = r.kind.shape.conform(sent.fields)
	return sent, nil
}

// decodeBody is decode for a POST or a PUT.
func (r *request) decodeBody() (*object, error) {
	if err := r.requireMediaType("application/json"); err != nil {
		return nil, err
	}
	sent, err := r.decode(r.body)
	if err != nil {
		return nil, fmt.Errorf("%s in version %q cannot be handled as a %[1]s: %[3]w", r.kind.name, r.kind.resource.Version, err)
	}
	return sent, nil
}

// selector is false for nil, so that it can be asked about either side of a change.
type selector func(*object) bool

func (r *request) selector() (selector, error) {
	byLabel, err := labels.Parse(r.query.Get("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(r.query.Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	return func(o *object) bool {
		return o != nil && (r.key.namespace == "" || r.key.namespace == o.meta.Namespace) &&
			byLabel.Matches(labels.Set(o.meta.Labels)) &&
			(byField.Empty() || byField.Matches(fields.Set{"metadata.name": o.meta.Name, "metadata.namespace": o.meta.Namespace}))
	}, nil
}
