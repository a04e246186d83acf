package sandbox

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const defaultPageSize = 1000

// SetPageSize caps the pages of /v3 lists, so that a client has to follow their links.
func (r *Rancher) SetPageSize(items int) { store(r, &r.pageSize, max(items, 1)) }

// managementTypes are the /v3 types that can be read, besides the schemas that describe them.
var managementTypes = map[string]func(*Rancher) []Object{
	"nodeDriver":      (*Rancher).nodeDrivers,
	"dynamicSchema":   (*Rancher).dynamicSchemas,
	"fleetWorkspace":  (*Rancher).fleetWorkspaces,
	"cloudCredential": (*Rancher).cloudCredentials,
	"setting":         (*Rancher).settings,
	"token":           (*Rancher).tokens,
}

func collectionName(typeName string) string { return strings.ToLower(typeName) + "s" }

func (r *Rancher) serveManagement(w http.ResponseWriter, req *http.Request) {
	base := "http://" + req.Host + "/v3"
	if req.TLS != nil {
		base = "https://" + req.Host + "/v3"
	}
	w.Header().Set("X-Api-Schemas", base+"/schemas")
	collection, id := strings.ToLower(req.PathValue("collection")), req.PathValue("id")
	if collection == "" {
		writeJSON(w, http.StatusOK, Object{
			"type": "apiRoot", "links": Object{"self": base},
			"apiVersion": Object{"group": "management.cattle.io", "version": "v3", "path": "/v3"},
		})
		return
	}
	self := base + "/" + collection
	typeName, items := r.managementItems(collection, base)
	for _, item := range items {
		links := Object{"self": self + "/" + text(item, "id")}
		if more, ok := item["links"].(Object); ok {
			maps.Copy(links, more)
		}
		item["type"], item["baseType"], item["links"] = typeName, typeName, links
	}
	switch found := indexOfID(items, id); {
	case found >= 0:
		writeJSON(w, http.StatusOK, items[found])
	case typeName == "" || id != "":
		refuse(w, req, http.StatusNotFound, metav1.StatusReasonNotFound)
	default:
		list := Object{"type": "collection", "resourceType": typeName, "links": Object{"self": self}, "data": items}
		// Clients take all schemas from one reply.
		if typeName != "schema" {
			list["data"], list["pagination"] = r.page(items, self, req)
		}
		writeJSON(w, http.StatusOK, list)
	}
}

func (r *Rancher) managementItems(collection, base string) (typeName string, items []Object) {
	if collection == "schemas" {
		return "schema", r.schemas(base)
	}
	for typeName, list := range managementTypes {
		if collectionName(typeName) != collection {
			continue
		}
		if locked(r, &r.fault) == EmptyLists && typeName != "setting" {
			return typeName, []Object{}
		}
		return typeName, list(r)
	}
	return "", nil
}

func indexOfID(items []Object, id string) int {
	return slices.IndexFunc(items, func(item Object) bool { return item["id"] == id })
}

func (r *Rancher) page(items []Object, self string, req *http.Request) (data []Object, pagination Object) {
	query := req.URL.Query()
	limit := locked(r, &r.pageSize)
	if asked, _ := strconv.Atoi(query.Get("limit")); asked > 0 {
		limit = min(limit, asked)
	}
	pagination = Object{"limit": limit, "total": len(items)}
	data = items[max(indexOfID(items, query.Get("marker")), 0):]
	if len(data) > limit {
		query.Set("marker", text(data[limit], "id"))
		pagination["partial"], pagination["next"] = true, self+"?"+query.Encode()
		data = data[:limit]
	}
	return data, pagination
}

func (r *Rancher) schemas(base string) (items []Object) {
	for _, typeName := range slices.Sorted(maps.Keys(managementTypes)) {
		items = append(items, Object{
			"id": typeName, "pluralName": typeName + "s",
			"collectionMethods": []string{http.MethodGet}, "resourceMethods": []string{http.MethodGet},
			"links": Object{"collection": base + "/" + collectionName(typeName)},
		})
	}
	for _, d := range locked(r, &r.drivers) {
		items = append(items, Object{"id": d.name + "config", "resourceFields": resourceFields(d.fields, Field.plainDefault)})
	}
	return items
}

// dynamicSchemas keeps those of inactive drivers: deactivation takes away only the CRD.
func (r *Rancher) dynamicSchemas() (items []Object) {
	for _, d := range locked(r, &r.drivers) {
		id := d.name + "config"
		items = append(items, Object{"id": id, "name": id, "resourceFields": resourceFields(d.fields, Field.boxedDefault)}, credentialSchema(d.name))
	}
	return items
}

func (r *Rancher) nodeDrivers() (items []Object) {
	for _, d := range locked(r, &r.drivers) {
		state := "active"
		if !d.active {
			state = "inactive"
		}
		items = append(items, Object{"id": d.id, "name": d.name, "active": d.active, "state": state})
	}
	return items
}

func (r *Rancher) fleetWorkspaces() []Object {
	items := []Object{}
	for _, name := range locked(r, &r.workspaces) {
		items = append(items, Object{"id": name, "name": name})
	}
	return items
}

func (r *Rancher) settings() []Object {
	return []Object{
		{"id": "cacerts", "name": "cacerts", "value": string(r.CA)},
		{"id": "k8s-version", "name": "k8s-version", "value": ""},
		{"id": "server-version", "name": "server-version", "value": locked(r, &r.release).Version},
	}
}

func (r *Rancher) tokens() []Object {
	name, _, _ := strings.Cut(r.Token(), ":")
	token := Object{"id": name, "name": name, "expiresAt": "", "ttl": 0}
	if expiry := locked(r, &r.tokenExpiry); !expiry.IsZero() {
		token["expiresAt"], token["ttl"] = expiry.UTC().Format(time.RFC3339), time.Until(expiry).Milliseconds()
	}
	return []Object{token}
}
