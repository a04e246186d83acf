package rancher

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEachReplyHasItsReasonAndIsSentOnce(t *testing.T) {
	named := func(group, kind, name string) tree { return tree{"group": group, "kind": kind, "name": name} }
	cause := func(reason, field string) tree { return tree{"causes": []tree{{"reason": reason, "field": field}}} }
	group := configVersion.Group
	for name, test := range map[string]struct {
		reply http.HandlerFunc
		want  Reason
	}{
		"the object is gone":      {refuse(404, "NotFound", "", named(group, ocean.Resource, "web")), NotFound},
		"another name is gone":    {refuse(404, "NotFound", "", named(group, ocean.Resource, "db")), Unreachable},
		"another kind is gone":    {refuse(404, "NotFound", "", named("management.cattle.io", "clusters", "web")), Unreachable},
		"the namespace is gone":   {refuse(404, "NotFound", "", named("", "namespaces", "team")), NamespaceMissing},
		"namespace terminating":   {refuse(403, "Forbidden", "", cause("NamespaceTerminating", "metadata.namespace")), NamespaceMissing},
		"a Status without a name": {refuse(404, "NotFound", "", nil), KindMissing},
		"a plain 404":             {http.NotFound, KindMissing},
		"CRD terminating":         {refuse(405, "MethodNotAllowed", "create not allowed while custom resource definition is terminating", nil), KindMissing},
		"a proxy's 404":           {page(404, "text/html", "<h1>Not found</h1>"), Unreachable},
		"a proxy's 400":           {page(400, "text/html", "<h1>Plain HTTP sent to an HTTPS port</h1>"), Unreachable},
		"a sign-in page":          {page(200, "text/html", "<h1>Sign in</h1>"), Unreachable},
		"someone else's JSON":     {answer(200, tree{"kind": "Greeting"}), Unreachable},
		"another object":          {answer(200, stored(ocean.Kind, "db", "1")), Unreachable},
		"half a reply":            {page(200, "application/json", `{"kind":"Digi`), Unreachable},
		"a proxy's 503":           {page(503, "text/html", "<h1>Away</h1>"), Unreachable},
		"the webhook is down":     {refuse(500, "InternalError", `failed calling webhook "x": dial tcp 10.0.0.1:443`, nil), Unreachable},
		"Rancher's 401":           {answer(401, tree{"type": "error", "status": "401"}), Unauthorized},
		"an empty 403":            {page(403, "text/plain", ""), Forbidden},
		"a webhook's 403":         {refuse(403, "Forbidden", `admission webhook "gate.example" denied the request: no`, nil), Refused},
		"name taken":              {refuse(409, "AlreadyExists", "", nil), AlreadyExists},
		"stale version":           {refuse(409, "Conflict", "", nil), Conflict},
		"another UID":             {refuse(422, "Invalid", "", cause("FieldValueInvalid", "metadata.uid")), Conflict},
		"invalid":                 {refuse(422, "Invalid", "", cause("FieldValueInvalid", "region")), Refused},
		"bad request":             {refuse(400, "BadRequest", "", nil), Refused},
		"too large":               {page(413, "text/html", "<h1>Too large</h1>"), Refused},
		"over Rancher's limit":    {page(500, "text/plain", "http: request body too large"), Refused},
		"the same, wrapped":       {page(500, "text/plain", "error trying to reach service: readfrom tcp 10.0.0.2:1->10.0.0.1:443: http: request body too large"), Refused},
		"over etcd's limit":       {refuse(500, "", "etcdserver: request is too large", nil), Refused},
		"another plain 500":       {page(500, "text/plain", "error trying to reach service: connection refused"), Unreachable},
		"too many":                {page(429, "text/plain", ""), Throttled},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			client := scripted(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				w.Header().Set("Retry-After", "0") // client-go takes this as leave to send again
				test.reply(w, r)
			})
			_, err := client.Update(t.Context(), ocean, liveConfig(), Patch{})
			wantReason(t, err, test.want)
			if requests.Load() != 1 {
				t.Errorf("sent %d times", requests.Load())
			}
			if message := err.Error(); !strings.HasSuffix(message, ".") || strings.ContainsAny(message, "<%") || strings.Contains(message, ".0.0.") {
				t.Errorf("%q is not a plain, stable sentence", message)
			}
		})
	}
}

func TestADeletionMayBeAnsweredWithNothing(t *testing.T) {
	for _, code := range []int{http.StatusOK, http.StatusNoContent} {
		if err := scripted(t, page(code, jsonType, "")).Delete(t.Context(), ocean, liveConfig()); err != nil {
			t.Errorf("after an empty %d: %v", code, err)
		}
	}
}

func TestAPageIsNotASuccessfulDelete(t *testing.T) {
	client := scripted(t, page(200, "text/html", "<h1>Sign in</h1>"))
	wantReason(t, client.Delete(t.Context(), ocean, liveConfig()), Unreachable)
}

func TestUnguardedOrMisaddressedCallsAreNeverSent(t *testing.T) {
	client := scripted(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s %s", r.Method, r.URL) })
	_, err := client.Objects(t.Context(), ocean, "")
	wantReason(t, err, NamespaceMissing)
	_, err = client.Get(t.Context(), ocean, "team", "a/b")
	wantReason(t, err, Refused)

	nameless, unversioned := liveConfig(), liveConfig()
	nameless.Name, nameless.GenerateName, unversioned.ResourceVersion = "", "nc-web-", ""
	_, err = client.Create(t.Context(), ocean, nameless)
	wantReason(t, err, Refused)
	_, err = client.Update(t.Context(), ocean, unversioned, Patch{})
	wantReason(t, err, Conflict)
}
