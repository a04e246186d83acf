package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
)

const accessTag = "Access"

type tokenList struct {
	Items []wire.Token `json:"items"`
}

type tokenReply struct {
	Status   int
	Location string `header:"Location"`
	Body     wire.Token
}

// TokenPath names a token.
type TokenPath struct {
	ID string `path:"id"`
}

// AccessRoutes are those of tokens and binding rules.
func AccessRoutes(service *access.Service) Routes {
	return func(s *server) {
		route(s, accessOperation(http.MethodGet, "/whoami", "whoami", "Read your own name and grants"),
			func(_ context.Context, x *exchange, _ *struct{}) (*reply[wire.Whoami], error) {
				return replyWith(wire.Whoami{Name: x.caller.Name, ID: x.caller.ID, Grants: x.caller.Grants}, nil)
			})
		s.tokenRoutes(service.Tokens)
		collectionRoutes(s, "/binding-rules", "BindingRule", accessTag, service.Rules)
	}
}

func accessOperation(method, path, id, summary string) huma.Operation {
	return collectionOperation(method, path, id, summary, accessTag, "")
}

func (s *server) tokenRoutes(tokens *access.Tokens) {
	create := accessOperation(http.MethodPost, "/tokens", "createToken", "Make a token, and show its secret this once")
	create.DefaultStatus, create.RequestBody = http.StatusCreated, bodyFor[wire.TokenRequest](s)
	create.Responses = map[string]*huma.Response{"200": {
		Description: "A dry run, which gives no id or secret", Content: map[string]*huma.MediaType{"application/json": {Schema: schemaRef("Token")}},
	}}
	route(s, create, func(ctx context.Context, x *exchange, in *DryRunParam) (*tokenReply, error) {
		if err := tokens.MayManage(x.caller); err != nil {
			return nil, err
		}
		request, err := bodyAs[wire.TokenRequest](x)
		if err != nil {
			return nil, err
		}
		token, err := tokens.Create(ctx, x.caller, request, in.DryRun)
		if in.DryRun {
			return &tokenReply{Status: http.StatusOK, Body: token}, err
		}
		return &tokenReply{http.StatusCreated, prefix + "/tokens/" + token.ID, token}, err
	})
	route(s, accessOperation(http.MethodGet, "/tokens", "listTokens", "List the tokens"),
		func(ctx context.Context, x *exchange, _ *struct{}) (*reply[tokenList], error) {
			items, err := tokens.List(ctx, x.caller)
			return replyWith(tokenList{items}, err)
		})
	route(s, accessOperation(http.MethodGet, "/tokens/{id}", "getToken", "Read a token"),
		func(ctx context.Context, x *exchange, in *TokenPath) (*reply[wire.Token], error) {
			return replyWith(tokens.Get(ctx, x.caller, in.ID))
		})
	route(s, accessOperation(http.MethodDelete, "/tokens/{id}", "revokeToken", "Revoke a token"), func(ctx context.Context, x *exchange, in *struct {
		TokenPath
		DryRunParam
	}) (*removal, error) {
		return in.removal(tokens.Revoke(ctx, x.caller, in.ID, in.DryRun))
	})
}
