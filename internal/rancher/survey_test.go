package rancher

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

func collectionOf(next string, items ...tree) http.HandlerFunc {
	return answer(200, tree{"type": "collection", "pagination": tree{"next": next}, "data": items})
}

// managementRoutes is a /v3 whose paging link names another server.
func managementRoutes(t *testing.T) map[string]http.HandlerFunc {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a link to another server was followed") })
	return map[string]http.HandlerFunc{
		"/v3/settings/server-version": answer(200, tree{"value": "v2.15.0", "default": "dev"}),
		"/v3/fleetworkspaces":         collectionOf("", tree{"name": "team"}, tree{"name": "fleet-default"}),
		"/v3/nodedrivers": collectionOf(elsewhere.URL+"/v3/nodedrivers?marker=2",
			tree{"id": "nd-x1", "name": "zeta", "active": true}, tree{"id": "nd-x2", "active": true}),
		"/v3/nodedrivers?marker=2": collectionOf("", tree{"id": "linode", "name": "linode"}, tree{"id": "nd-x3", "name": "zeta"}),
		"/v3/dynamicschemas": collectionOf("", tree{"id": "cluster"}, tree{"id": "zetaconfig", "resourceFields": tree{
			"size":    tree{"type": "string", "description": "How big", "default": tree{"stringValue": "small"}},
			"key":     tree{"type": "password"},
			"disks":   tree{"type": "int", "default": tree{"intValue": 2}},
			"backups": tree{"type": "boolean", "default": tree{"boolValue": true}},
			"tags":    tree{"type": "array[string]", "default": tree{"stringSliceValue": nil}},
			"zones":   tree{"type": "array[string]", "default": tree{"stringSliceValue": []string{"a"}}},
		}}),
	}
}

func survey(t *testing.T, routes map[string]http.HandlerFunc) (Survey, error) {
	return scripted(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Values("Authorization"); len(got) != 1 || got[0] != "Bearer "+testToken {
			t.Errorf("signed in with %q", got)
		}
		routes[r.URL.RequestURI()](w, r)
	}).Survey(t.Context())
}

func TestSurveyIsPagedSortedAndSurvivesStorage(t *testing.T) {
	want := Survey{Version: "v2.15.0", Workspaces: []string{"fleet-default", "team"}, NotBackedUp: []string{"team"}, Drivers: []drivers.Schema{
		{RancherName: "linode"},
		{RancherName: "zeta", Active: true, Fields: map[string]drivers.SchemaField{
			"size":    {Type: drivers.TypeString, Default: drivers.Text("small"), Description: "How big"},
			"key":     {Type: drivers.TypeString, Default: drivers.Text(""), Password: true},
			"disks":   {Type: drivers.TypeString, Default: drivers.Text("2"), Integer: true},
			"backups": {Type: drivers.TypeBoolean, Default: drivers.Flag(true)},
			"tags":    {Type: drivers.TypeList},
			"zones":   {Type: drivers.TypeList, Default: drivers.List("a")},
		}},
	}}
	got, err := survey(t, managementRoutes(t))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
	var reread Survey
	if err := json.Unmarshal(must(json.Marshal(got)), &reread); err != nil || !reflect.DeepEqual(reread, got) {
		t.Errorf("storage changed it to %+v (%v)", reread, err)
	}
}

func TestSurveyIsWholeOrAnError(t *testing.T) {
	for _, test := range []struct {
		route string
		reply http.HandlerFunc
		want  Reason
	}{
		{"/v3/nodedrivers?marker=2", page(502, "text/html", ""), Unreachable},
		{"/v3/nodedrivers?marker=2", collectionOf("/v3/nodedrivers?marker=2", tree{"name": "loop"}), Unreachable},
		{"/v3/nodedrivers", answer(200, tree{}), Unreachable},
		{"/v3/settings/server-version", http.NotFound, Unreachable},
		{"/v3/nodedrivers", collectionOf(""), Forbidden},
		{"/v3/dynamicschemas", collectionOf(""), Forbidden},
		{"/v3/fleetworkspaces", collectionOf(""), Forbidden},
	} {
		routes := managementRoutes(t)
		routes[test.route] = test.reply
		_, err := survey(t, routes)
		if wantReason(t, err, test.want); test.want == Forbidden && !strings.Contains(err.Error(), "list "+strings.TrimPrefix(test.route, "/v3/")) {
			t.Errorf("%q does not name the missing right", err)
		}
	}
}
