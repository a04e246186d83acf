package client_test

import (
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

func tourCredentials(t *testing.T, w *world) {
	ctx, id := t.Context(), w.rancher.AddCredential("cc-shop", sandbox.Credential{Name: "shop", Driver: "digitalocean"})
	equal(t, "the listed name", must(w.Credentials(ctx))(t).Items[0].Name, "shop")
	equal(t, "the secret fields", must(w.Credential(ctx, id))(t).SecretFields, []string{"accessToken"})

	patch := wire.CredentialPatch{Fields: map[string]string{"accessToken": "rotated"}}
	equal(t, "what a dry run changes", must(w.PatchCredential(ctx, id, patch, client.AdminOptions{DryRun: true}))(t).Changed, []string{"accessToken"})

	w.rancher.SetFault(sandbox.LoseReplies)
	defer w.rancher.SetFault(sandbox.Healthy)
	before := len(w.requests())
	_, err := w.PatchCredential(ctx, id, patch, client.AdminOptions{})
	_ = failsWith[*client.UnknownOutcomeError](t, err)
	equal(t, "the tries", len(w.requests())-before, 1)
	equal(t, "what Rancher holds", w.rancher.CredentialFields(id), patch.Fields)
}
