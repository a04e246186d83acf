package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/credential"
)

// CredentialPath names a cloud credential.
type CredentialPath struct {
	ID string `path:"id" doc:"cattle-global-data:cc-abcde, or just cc-abcde."`
}

// CredentialRoutes gives the routes of Rancher's cloud credentials.
func CredentialRoutes(credentials *credential.Service) Routes {
	op := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{Method: method, Path: "/credentials" + path, OperationID: id, Summary: summary, Tags: []string{"Cloud credentials"}}
	}
	return func(s *server) {
		list := op(http.MethodGet, "", "listCredentials", "List cloud credentials, with the pools that use each")
		route(s, list, func(ctx context.Context, x *exchange, _ *struct{}) (*reply[*wire.CredentialList], error) {
			return replyWith(credentials.List(ctx, x.caller))
		})

		get := op(http.MethodGet, "/{id}", "getCredential", "Read a cloud credential, without its secrets")
		route(s, get, func(ctx context.Context, x *exchange, in *CredentialPath) (*reply[*wire.Credential], error) {
			return replyWith(credentials.Get(ctx, x.caller, in.ID))
		})

		patch := op(http.MethodPatch, "/{id}", "patchCredential", "Change fields of a cloud credential, which replaces no machine")
		patch.RequestBody = bodyFor[wire.CredentialPatch](s)
		route(s, patch, func(ctx context.Context, x *exchange, in *struct {
			CredentialPath
			DryRunParam
		}) (*reply[*wire.Credential], error) {
			if err := credential.MayPatch(x.caller); err != nil {
				return nil, err
			}
			body, err := x.document()
			if err != nil {
				return nil, err
			}
			patch, err := credential.ReadPatch(body)
			if err != nil {
				return nil, err
			}
			return replyWith(credentials.Patch(ctx, x.caller, in.ID, patch, in.DryRun))
		})
	}
}
