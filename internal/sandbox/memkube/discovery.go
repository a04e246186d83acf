package memkube

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// served gives the kinds of named groups, by group and resource.
func (e *Engine) served() []*kind {
	e.mu.Lock()
	defer e.mu.Unlock()
	kinds := slices.DeleteFunc(slices.Collect(maps.Values(e.kinds)), func(k *kind) bool { return k.resource.Group == "" })
	slices.SortFunc(kinds, func(a, b *kind) int {
		return cmp.Or(cmp.Compare(a.resource.Group, b.resource.Group), cmp.Compare(a.resource.Resource, b.resource.Resource))
	})
	return kinds
}

// groups takes it for granted that each group has one version.
func (e *Engine) groups() (groups []metav1.APIGroup) {
	for _, k := range e.served() {
		if len(groups) == 0 || groups[len(groups)-1].Name != k.resource.Group {
			version := metav1.GroupVersionForDiscovery{GroupVersion: k.apiVersion(), Version: k.resource.Version}
			groups = append(groups, metav1.APIGroup{
				Name: k.resource.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version,
			})
		}
	}
	return groups
}

func discoveryType(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func (e *Engine) serveGroups(w http.ResponseWriter, _ *http.Request) {
	jsonReply(http.StatusOK, metav1.APIGroupList{TypeMeta: discoveryType("APIGroupList"), Groups: e.groups()})(w)
}

func (e *Engine) serveGroup(w http.ResponseWriter, r *http.Request) {
	for _, group := range e.groups() {
		if group.Name == r.PathValue("group") {
			group.TypeMeta = discoveryType("APIGroup")
			jsonReply(http.StatusOK, group)(w)
			return
		}
	}
	http.NotFound(w, r)
}

func (e *Engine) serveResources(w http.ResponseWriter, r *http.Request) {
	list := metav1.APIResourceList{TypeMeta: discoveryType("APIResourceList"), GroupVersion: r.PathValue("group") + "/" + r.PathValue("version")}
	for _, k := range e.served() {
		if k.apiVersion() != list.GroupVersion {
			continue
		}
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: k.resource.Resource, SingularName: strings.ToLower(k.name), Kind: k.name, Namespaced: k.namespaced,
			Verbs: []string{"delete", "get", "list", "patch", "create", "update", "watch"},
		})
		if k.hasStatus {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name: k.resource.Resource + "/status", Kind: k.name, Namespaced: k.namespaced, Verbs: []string{"get", "patch", "update"},
			})
		}
	}
	if list.APIResources == nil {
		http.NotFound(w, r)
		return
	}
	jsonReply(http.StatusOK, list)(w)
}
