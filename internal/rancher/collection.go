package rancher

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	pageSize = 500
	// listAttempts bounds how often a list starts over because its pages expired.
	listAttempts = 3
)

// collection is the objects of one kind in one namespace, decoded to T.
type collection[T any] struct {
	client *Client
	about  call
	decode func(call, *unstructured.Unstructured) (T, error)
}

// list gives every item and the version from which to watch, or an error: never a part. It
// asks for no resourceVersion, so Kubernetes answers with its latest state.
func (c collection[T]) list(ctx context.Context) (items []T, version string, err error) {
	for range listAttempts {
		if items, version, err = c.readPages(ctx); !isExpired(err) {
			break
		}
	}
	return items, version, err
}

// readPages decodes page by page, so that only one page is ever held in its bulky raw form.
func (c collection[T]) readPages(ctx context.Context) ([]T, string, error) {
	var items []T
	options := metav1.ListOptions{Limit: pageSize}
	for seen := map[string]bool{}; !seen[options.Continue]; {
		seen[options.Continue] = true
		var page *unstructured.UnstructuredList
		err := c.client.do(ctx, c.about, func(ctx context.Context) (err error) {
			page, err = c.client.route(c.about).List(ctx, options)
			return err
		})
		if err != nil {
			return nil, "", err
		}
		if page.GetKind() != c.about.kind+"List" || page.GetResourceVersion() == "" {
			break
		}
		for i := range page.Items {
			item, err := c.decode(c.about, &page.Items[i])
			if err != nil {
				return nil, "", err
			}
			items = append(items, item)
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return items, page.GetResourceVersion(), nil
		}
	}
	return nil, "", notUnderstood()
}
