package rancher

import (
	"cmp"
	"context"
	"strconv"

	"k8s.io/client-go/rest"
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
	decode func(call, *item) (T, error)
	// versions, unless empty, are those of its API that Rancher may serve, the best first.
	versions []string
	// patient is for a kind that an installation may go without for good. Its watch then seldom asks again.
	patient bool
	// only, unless empty, names the one object to list. Unlike a get, that takes no further right.
	only string
}

// discover is list under the first version that Rancher serves, which it also gives.
func (c collection[T]) discover(ctx context.Context) (served collection[T], items []T, version string, err error) {
	if len(c.versions) == 0 {
		c.versions = []string{c.about.resource.Version}
	}
	for _, c.about.resource.Version = range c.versions {
		if items, version, err = c.list(ctx); ReasonOf(err) != KindMissing {
			break
		}
	}
	return c, items, version, err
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

type listPage struct {
	Kind     string `json:"kind"`
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
		Continue        string `json:"continue"`
	} `json:"metadata"`
	Items []item `json:"items"`
}

// readPages decodes page by page, so that only one page is ever held in its bulky raw form.
func (c collection[T]) readPages(ctx context.Context) ([]T, string, error) {
	var items []T
	for next, seen := "", map[string]bool{}; !seen[next]; {
		seen[next] = true
		page, err := fetch[listPage](ctx, c.client, c.about, func(request *rest.Request) {
			if request.Param("limit", strconv.Itoa(pageSize)); next != "" {
				request.Param("continue", next)
			}
			if c.only != "" {
				request.Param("fieldSelector", "metadata.name="+c.only)
			}
		})
		if err != nil {
			return nil, "", err
		}
		if page.Kind != c.about.kind+"List" || page.Metadata.ResourceVersion == "" {
			break
		}
		for _, raw := range page.Items {
			raw.Kind = cmp.Or(raw.Kind, c.about.kind) // a list need not repeat it
			decoded, err := c.decode(c.about, &raw)
			if err != nil {
				return nil, "", err
			}
			items = append(items, decoded)
		}
		if next = page.Metadata.Continue; next == "" {
			return items, page.Metadata.ResourceVersion, nil
		}
	}
	return nil, "", notUnderstood()
}
