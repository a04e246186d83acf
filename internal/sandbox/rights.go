package sandbox

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

// Access is a kind of request to the Kubernetes API. A field that is left out matches any.
type Access struct{ Verb, Group, Resource, Namespace string }

// MachineAccess is what a role lacks that knows only of configs and clusters.
var MachineAccess = []Access{{Group: provision.ClusterAPIGroup}, {Group: provision.DriverGroup}}

// Forbid answers such requests as Kubernetes does when a role lacks the rule, on either engine,
// and allows all others. As there, discovery stays open and so do open watches: see CutWatches.
func (r *Rancher) Forbid(denied ...Access) { store(r, &r.forbidden, slices.Clone(denied)) }

func (a Access) covers(asked Access) bool {
	matches := func(pattern, value string) bool { return pattern == "" || pattern == value }
	return matches(a.Verb, asked.Verb) && matches(a.Group, asked.Group) && matches(a.Resource, asked.Resource) && matches(a.Namespace, asked.Namespace)
}

func isWatch(req *http.Request) bool {
	watch := req.URL.Query().Get("watch")
	return req.Method == http.MethodGet && (watch == "true" || watch == "1")
}

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// accessOf is false for discovery, and for the core group.
func accessOf(req *http.Request) (Access, bool) {
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	if len(parts) < 4 || parts[0] != "apis" {
		return Access{}, false
	}
	asked, rest := Access{Verb: verbs[req.Method], Group: parts[1]}, parts[3:]
	if len(rest) > 2 && rest[0] == "namespaces" {
		asked.Namespace, rest = rest[1], rest[2:]
	}
	if asked.Resource = rest[0]; isWatch(req) {
		asked.Verb = "watch"
	} else if req.Method == http.MethodGet && len(rest) == 1 {
		asked.Verb = "list"
	}
	return asked, true
}

func (r *Rancher) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		asked, ok := accessOf(req)
		if !ok || !slices.ContainsFunc(locked(r, &r.forbidden), func(denied Access) bool { return denied.covers(asked) }) {
			next.ServeHTTP(w, req)
			return
		}
		scope := "at the cluster scope"
		if asked.Namespace != "" {
			scope = fmt.Sprintf("in the namespace %q", asked.Namespace)
		}
		status := failure(http.StatusForbidden, metav1.StatusReasonForbidden, fmt.Sprintf(
			"%s.%s is forbidden: User %q cannot %s resource %[1]q in API group %[2]q %[5]s", asked.Resource, asked.Group, userID, asked.Verb, scope))
		status.Details = &metav1.StatusDetails{Group: asked.Group, Kind: asked.Resource}
		writeJSON(w, http.StatusForbidden, status)
	})
}
