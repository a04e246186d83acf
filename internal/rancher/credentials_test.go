package rancher

import (
	"encoding/base64"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestShippedCredentialsRoleRotatesAndAlsoRevealsSecrets(t *testing.T) {
	var role struct {
		NamespacedRules map[string][]tree `yaml:"namespacedRules"`
	}
	check(t, yaml.Unmarshal(must(os.ReadFile("../../deploy/rancher-role-credentials.yaml")), &role))

	rancher := sandboxtest.On(t, testenv.StartKube(t))
	const secrets, rbac = "/api/v1/namespaces/" + CredentialNamespace + "/secrets", "rbac.authorization.k8s.io"
	must(rancher.Call(http.MethodPost, "/api/v1/namespaces", tree{"metadata": tree{"name": CredentialNamespace}}))
	must(rancher.Call(http.MethodPost, secrets, tree{"metadata": tree{"name": "sign-in"}, "stringData": tree{"password": "planted"}}))
	id := rancher.AddCredential("cc-shop", sandbox.Credential{Driver: "linode"})
	other := rancher.AddCredential("cc-other", sandbox.Credential{Driver: "linode"})
	rancher.Impersonate("paddock")
	ctx, client := t.Context(), connect(t, Config{URL: rancher.URL, Token: rancher.Token()})

	_, err := client.Credentials(ctx)
	if wantReason(t, err, Forbidden); !strings.Contains(err.Error(), "get and update on secrets in the namespace cattle-global-data") {
		t.Errorf("without the role, the error does not name its rule: %v", err)
	}

	const in = "/apis/" + rbac + "/v1/namespaces/" + CredentialNamespace
	rules := role.NamespacedRules[CredentialNamespace]
	must(rancher.Call(http.MethodPost, in+"/roles", tree{"metadata": tree{"name": "paddock"}, "rules": rules}))
	must(rancher.Call(http.MethodPost, in+"/rolebindings", tree{
		"metadata": tree{"name": "paddock"}, "roleRef": tree{"apiGroup": rbac, "kind": "Role", "name": "paddock"},
		"subjects": []tree{{"apiGroup": rbac, "kind": "User", "name": "paddock"}},
	}))
	awaitListed := func(want int) {
		testenv.Eventually(t, "the role to take effect", func() bool {
			listed, _ := client.Credentials(ctx)
			return len(listed) == want
		})
	}
	awaitListed(2)
	check(t, client.MayUpdateCredential(ctx, id))
	check(t, client.UpdateCredential(ctx, must(client.Credential(ctx, id)), map[string]string{"token": "rotated"}))
	if got := rancher.CredentialFields(id)["token"]; got != "rotated" {
		t.Errorf("Rancher holds %q", got)
	}

	// The role's file warns of this.
	readSignIn := func() ([]byte, error) {
		secret, err := client.kube.Get().AbsPath(secrets, "sign-in").DoRaw(ctx)
		if err != nil {
			return nil, asError(ctx, err)
		}
		return secret, nil
	}
	if secret := must(readSignIn()); !strings.Contains(string(secret), base64.StdEncoding.EncodeToString([]byte("planted"))) {
		t.Errorf("the role does not reveal another Secret, so its warning is out of date: %s", secret)
	}
	refused := []Right{{Verb: verbGet, Resource: "secrets", Namespace: workspace}, {Verb: verbGet, Resource: "configmaps", Namespace: CredentialNamespace}}
	for _, verb := range []string{verbList, verbWatch, verbCreate, verbPatch, verbDelete} {
		refused = append(refused, Right{Verb: verb, Resource: "secrets", Namespace: CredentialNamespace})
	}
	for _, right := range refused {
		if must(client.Can(ctx, right)) {
			t.Errorf("the role allows %+v", right)
		}
	}

	rules[0]["resourceNames"] = []string{"cc-shop"}
	must(rancher.Call(http.MethodPatch, in+"/roles/paddock", tree{"rules": rules}))
	awaitListed(1)
	check(t, client.MayUpdateCredential(ctx, id))
	wantReason(t, client.MayUpdateCredential(ctx, other), Forbidden)
	wantReason(t, client.UpdateCredential(ctx, Credential{ID: other, Driver: "linode"}, map[string]string{"token": "rotated"}), Forbidden)
	_, err = readSignIn()
	wantReason(t, err, Forbidden)
}

func TestARefusalOfACredentialQuotesNoSecret(t *testing.T) {
	const secret = "correct horse battery"
	about := call{verb: verbUpdate, resource: credentialResource, name: "cc", secrets: []string{secret}}
	for _, c := range []struct {
		code    int
		message string
		want    Reason
	}{
		{422, "password: " + secret + " is not allowed", Refused},
		{403, `admission webhook \"vault.example\" denied the request: ` + secret, Refused},
		{500, "failed to process harvester cloud credential: yaml: cannot unmarshal " + secret, Refused},
		{500, "etcd timed out writing " + secret, Unreachable},
		{409, secret, Conflict},
	} {
		err := classifyReply(about, &http.Response{StatusCode: c.code}, []byte(`{"type": "error", "message": "`+c.message+`"}`))
		if err.Reason != c.want || strings.Contains(err.Message, "horse") {
			t.Errorf("%d %s gives %s: %s", c.code, c.message, err.Reason, err.Message)
		}
	}
}
