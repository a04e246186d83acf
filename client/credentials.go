package client

import (
	"context"
	"net/http"

	"github.com/paddock/paddock/client/wire"
)

// Credentials lists Rancher's cloud credentials without their secrets. It takes an operator.
func (c *Client) Credentials(ctx context.Context) (wire.CredentialList, error) {
	return fetch[wire.CredentialList](ctx, c, get("credentials"))
}

// Credential reads one cloud credential.
func (c *Client) Credential(ctx context.Context, id string) (*wire.Credential, error) {
	return fetch[*wire.Credential](ctx, c, get("credentials", id))
}

// PatchCredential changes some fields of a cloud credential, which replaces no machine. It takes an
// admin. Rancher may refuse a repeat, so after a lost reply it gives an [UnknownOutcomeError].
func (c *Client) PatchCredential(ctx context.Context, id string, patch wire.CredentialPatch, options AdminOptions) (*wire.Credential, error) {
	return fetch[*wire.Credential](ctx, c, newRequest(http.MethodPatch, once, "credentials", id).withJSON(patch).withDryRun(options.DryRun))
}
