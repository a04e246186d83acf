package sandbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

const (
	// CredentialNamespace starts the id of every cloud credential.
	CredentialNamespace = "cattle-global-data"
	credentialsRoute    = "/v3/cloudcredentials"
	credentialBlock     = "credentialConfig"
)

// CredentialAccess is what a role lacks that knows nothing of cloud credentials.
var CredentialAccess = Access{Resource: "secrets"}

// credentialFields lists each driver's. The last is the secret.
var credentialFields = map[string][]string{
	"amazonec2":     {"accessKey", "defaultRegion", "secretKey"},
	"azure":         {"clientId", "environment", "subscriptionId", "tenantId", "clientSecret"},
	"digitalocean":  {"accessToken"},
	"examplecloud":  {"apiToken"},
	"google":        {"authEncodedJson"},
	"harvester":     {"clusterId", "clusterType", "kubeconfigContent"},
	"linode":        {"token"},
	"nutanix":       {"endpoint", "port", "username", "password"},
	"openstack":     {"password"},
	"vmwarevsphere": {"username", "vcenter", "vcenterPort", "password"},
}

// Credential is a cloud credential. The front keeps them, on either engine: they are no Secrets here.
type Credential struct {
	Name string
	// Driver is Rancher's name for it, or s3.
	Driver      string
	Fields      map[string]string
	Annotations map[string]string
}

// AddCredential stores a cloud credential under a name such as cc-abcde, and gives its id.
func (r *Rancher) AddCredential(name string, credential Credential) (id string) {
	id = CredentialNamespace + ":" + name
	r.changeCredentials(func(all map[string]Credential) { all[id] = credential })
	return id
}

// CredentialFields gives all that a credential holds, its secret too.
func (r *Rancher) CredentialFields(id string) map[string]string {
	return maps.Clone(locked(r, &r.credentials)[id].Fields)
}

// changeCredentials replaces the whole map, so that copies can be read without a lock.
func (r *Rancher) changeCredentials(change func(map[string]Credential)) {
	r.reshaping.Lock()
	defer r.reshaping.Unlock()
	all := map[string]Credential{}
	maps.Copy(all, locked(r, &r.credentials))
	change(all)
	store(r, &r.credentials, all)
	if r.machines != nil {
		values := map[string]map[string]string{}
		for id, credential := range all {
			values[id] = credential.Fields
		}
		r.machines.changeWorld(func(w *provision.World) { w.Credentials = values })
	}
}

func credentialSchema(driver string) Object {
	names, fields := credentialFields[driver], map[string]Field{}
	for i, name := range names {
		fields[name] = Field{Name: name, Password: i == len(names)-1}
	}
	id := strings.ToLower(driver + credentialBlock)
	return Object{"id": id, "name": id, "resourceFields": resourceFields(fields, Field.boxedDefault)}
}

// shown leaves out the secret.
func (c Credential) shown(id string) Object {
	block := Object{}
	for i, name := range credentialFields[c.Driver] {
		if i < len(credentialFields[c.Driver])-1 {
			block[name] = c.Fields[name]
		}
	}
	return Object{"id": id, "type": "cloudCredential", "name": c.Name, "annotations": c.Annotations, c.Driver + credentialBlock: block}
}

func (r *Rancher) mayOnCredential(verb, id string) bool {
	namespace, name, _ := strings.Cut(id, ":")
	return r.allows(Access{Verb: verb, Resource: CredentialAccess.Resource, Namespace: namespace}, name)
}

// cloudCredentials leaves out those that the caller may not read, and says nothing of it.
func (r *Rancher) cloudCredentials() []Object {
	items, all := []Object{}, locked(r, &r.credentials)
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if r.mayOnCredential("get", id) {
			items = append(items, all[id].shown(id))
		}
	}
	return items
}

func isCredentialWrite(req *http.Request) bool {
	return req.Method == http.MethodPut && strings.HasPrefix(req.URL.Path, credentialsRoute+"/")
}

func (r *Rancher) serveCredential(w http.ResponseWriter, req *http.Request) {
	id := req.PathValue("id")
	switch credential, found := locked(r, &r.credentials)[id]; {
	case !r.mayOnCredential("get", id), isCredentialWrite(req) && !r.mayOnCredential("update", id):
		refuse(w, req, http.StatusForbidden, metav1.StatusReasonForbidden)
	case !found:
		refuse(w, req, http.StatusNotFound, metav1.StatusReasonNotFound)
	case isCredentialWrite(req):
		var body Object
		_ = json.NewDecoder(req.Body).Decode(&body) // what is no object has no block
		var reply answer
		r.changeCredentials(func(all map[string]Credential) { reply = updateCredential(all, id, body) })
		reply.writeTo(w)
	default:
		writeJSON(w, http.StatusOK, credential.shown(id))
	}
}

// harvesterToken finds the name of a Rancher token in a kubeconfig.
var harvesterToken = regexp.MustCompile(`kubeconfig-u(?:ser)?-[a-z0-9-]+:`)

// updateCredential keeps the fields that are left out, blanks those that are "", trims the others,
// and drops unknown ones. It tests no value against the cloud.
func updateCredential(all map[string]Credential, id string, body Object) answer {
	refusal := func(status int, code, message string) answer {
		return jsonAnswer(status, Object{"type": "error", "status": status, "code": code, "message": message})
	}
	credential := all[id]
	block, _ := body[credential.Driver+credentialBlock].(Object)
	if block == nil {
		return refusal(http.StatusUnprocessableEntity, "MissingRequired", "a Config field must be set")
	}
	if token := harvesterToken.FindString(text(block, "kubeconfigContent")); token != "" {
		for _, other := range all {
			if strings.Contains(other.Fields["kubeconfigContent"], token) {
				return refusal(http.StatusInternalServerError, "ServerError",
					"failed to process harvester cloud credential: token "+strings.TrimSuffix(token, ":")+" is already in use by secret")
			}
		}
	}
	fields := map[string]string{}
	maps.Copy(fields, credential.Fields)
	for _, name := range credentialFields[credential.Driver] {
		if value := block[name]; value != nil {
			fields[name] = strings.TrimSpace(fmt.Sprint(value))
		}
	}
	credential.Fields = fields
	all[id] = credential
	return jsonAnswer(http.StatusOK, credential.shown(id))
}
