package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rancher/norman/clientbase"
	"github.com/rancher/norman/types"
	management "github.com/rancher/rancher/pkg/client/generated/management/v3"
)

const (
	// CredentialNamespace holds the Secret behind each cloud credential, and starts its id.
	CredentialNamespace = "cattle-global-data"

	credentialBlock  = "credentialConfig"
	expiryAnnotation = "rancher.io/expiration-timestamp"
)

var credentialResource = managementCall(management.CloudCredentialType, "").resource

// With RANCHER_CLIENT_DEBUG set, Rancher's client would print each request, secrets and all.
func init() { clientbase.Debug = false }

// Credential is a node driver's cloud credential, of which Rancher never gives the secrets.
type Credential struct {
	ID, Name, Description string
	// Driver is Rancher's name for it.
	Driver               string
	CreatedAt, ExpiresAt time.Time
	// Visible has every field that is not one of the Secrets.
	Visible map[string]string
	Secrets []string
}

// cloudCredential adds the driver's block, which Rancher's own type drops.
type cloudCredential struct {
	management.CloudCredential
	driver string
	block  map[string]any
}

func (c *cloudCredential) UnmarshalJSON(data []byte) error {
	var members map[string]any
	if err := cmp.Or(json.Unmarshal(data, &members), json.Unmarshal(data, &c.CloudCredential)); err != nil {
		return err
	}
	for key, member := range members {
		driver, isBlock := strings.CutSuffix(key, credentialBlock)
		if block, ok := member.(map[string]any); ok && isBlock {
			c.driver, c.block = driver, block
		}
	}
	return nil
}

// under is false where no node driver describes the credential, as with those for snapshots in S3.
func (c *cloudCredential) under(schemas []management.DynamicSchema) (Credential, bool) {
	at := slices.IndexFunc(schemas, func(s management.DynamicSchema) bool { return strings.EqualFold(s.ID, c.driver+credentialBlock) })
	if at < 0 {
		return Credential{}, false
	}
	credential := Credential{
		ID: c.ID, Name: cmp.Or(c.Name, c.ID), Description: c.Description, Driver: c.driver, CreatedAt: timeOf(c.Created), Visible: map[string]string{},
	}
	if millis, err := strconv.ParseInt(c.Annotations[expiryAnnotation], 10, 64); err == nil && millis > 0 && time.UnixMilli(millis).Year() < 9999 {
		credential.ExpiresAt = time.UnixMilli(millis).UTC()
	}
	for name, field := range schemas[at].ResourceFields {
		if field.Type == "password" {
			credential.Secrets = append(credential.Secrets, name)
		} else {
			credential.Visible[name], _ = c.block[name].(string)
		}
	}
	slices.Sort(credential.Secrets)
	return credential, true
}

// Credentials lists the cloud credentials that the token may read, in order of id.
func (c *Client) Credentials(ctx context.Context) ([]Credential, error) {
	type page struct {
		types.Collection
		Data []cloudCredential `json:"data"`
	}
	listed, err := readCollection(ctx, c, management.CloudCredentialType, func(p *page) (types.Collection, []cloudCredential) { return p.Collection, p.Data })
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 { // as it also is for a token without the role
		return nil, c.requireCredentialRight(ctx, verbGet, "")
	}
	schemas, err := c.dynamicSchemas(ctx)
	if err != nil {
		return nil, err
	}
	var credentials []Credential
	for i := range listed {
		if credential, ok := listed[i].under(schemas); ok {
			credentials = append(credentials, credential)
		}
	}
	slices.SortFunc(credentials, func(a, b Credential) int { return cmp.Compare(a.ID, b.ID) })
	return credentials, nil
}

// Credential reads one cloud credential.
func (c *Client) Credential(ctx context.Context, id string) (Credential, error) {
	var read cloudCredential
	if err := c.readManagement(ctx, managementCall(management.CloudCredentialType, id), "", &read); err != nil {
		return Credential{}, err
	}
	schemas, err := c.dynamicSchemas(ctx)
	if err != nil {
		return Credential{}, err
	}
	credential, ok := read.under(schemas)
	if !ok {
		return Credential{}, noCredential(id)
	}
	return credential, nil
}

// MayUpdateCredential gives the error with which UpdateCredential would fail for want of a right.
func (c *Client) MayUpdateCredential(ctx context.Context, id string) error {
	return c.requireCredentialRight(ctx, verbUpdate, strings.TrimPrefix(id, CredentialNamespace+":"))
}

func (c *Client) requireCredentialRight(ctx context.Context, verb, name string) error {
	allowed, err := c.Can(ctx, Right{Verb: verb, Resource: "secrets", Namespace: CredentialNamespace, Name: name})
	if err == nil && !allowed {
		return credentialsForbidden(verb)
	}
	return err
}

// UpdateCredential writes some fields and keeps the others. Rancher drops unknown ones without a
// word. It is sent once: Rancher refuses a repeat for Harvester.
func (c *Client) UpdateCredential(ctx context.Context, credential Credential, fields map[string]string) error {
	about := managementCall(management.CloudCredentialType, credential.ID)
	about.verb, about.secrets = verbUpdate, slices.Collect(maps.Values(fields))
	return c.onManagement(ctx, about, "", func(operations *clientbase.APIOperations, address string) error {
		var written management.CloudCredential
		err := operations.DoModify(http.MethodPut, address, map[string]any{credential.Driver + credentialBlock: fields}, &written)
		if err == nil && written.ID != credential.ID {
			return notUnderstood()
		}
		return err
	})
}

func noCredential(id string) *Error {
	return failure(NotFound, "Rancher has no cloud credential %s.", id)
}

func credentialsForbidden(verb string) *Error {
	return failure(Forbidden, "Rancher does not allow Paddock's token to %s cloud credentials. That takes the rule get and update on secrets in the namespace %s: "+
		"apply deploy/rancher-role-credentials.yaml, and give that role to Paddock's user.", verb, CredentialNamespace)
}

// classifyCredential explains an error of /v3 about credentials. It gives nil for one that any route could have.
func classifyCredential(about call, code int, body []byte) *Error {
	var reply struct{ Type, Message string }
	if json.Unmarshal(body, &reply) != nil || !strings.HasSuffix(reply.Type, "error") {
		return nil
	}
	// Rancher checks a Harvester kubeconfig before it writes, and answers 500 to one that it will not take.
	harvester := code == http.StatusInternalServerError && strings.HasPrefix(reply.Message, "failed to process harvester cloud credential")
	switch {
	case code == http.StatusForbidden && !webhookDenial.MatchString(reply.Message):
		return credentialsForbidden(about.verb)
	case code == http.StatusNotFound && about.name != "":
		return noCredential(about.name)
	case !about.isWrite(), code == http.StatusUnauthorized:
		return nil
	case harvester && strings.Contains(reply.Message, "already in use"):
		return failure(Refused, "A cloud credential already holds the token of this kubeconfig, and Rancher takes each only once. "+
			"If this repeats a change whose outcome was unknown, that one was stored. Otherwise make a new kubeconfig.")
	case harvester:
		return failure(Refused, "Rancher cannot use this kubeconfig: it is not YAML, or its token is unknown or has expired. Make a new kubeconfig.")
	case code == http.StatusConflict:
		return failure(Conflict, "Someone else kept changing the cloud credential in Rancher at the same moment. Try again.")
	case code/100 == 4:
		return failure(Refused, "Rancher refused the change to the cloud credential%s.", detail(scrub(quoted.ReplaceAllString(reply.Message, " "+hidden+" "), about.secrets)))
	default:
		return nil
	}
}
