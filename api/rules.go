package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/internal/registry"
)

// RuleRoutes serves policies, quotas and presets.
func RuleRoutes(book *policy.Book) Routes {
	return func(s *server) {
		policyRoutes(s, book)
		quotaRoutes(s, book.Quotas)
		presetRoutes(s, book.Presets)
	}
}

func policyRoutes(s *server, book *policy.Book) {
	collectionRoutes(s, "/policies", "Policy", "Policies", book.Policies)
	try := huma.Operation{
		Method: http.MethodPost, Path: "/policies/{name}/try", OperationID: "tryPolicy", Tags: []string{"Policies"},
		Summary:     "Try a policy against the existing configs",
		Description: "Tries the policy in the body or, without a body, the stored one of that name. Nothing is stored.",
		RequestBody: bodyOf(schemaRef("PolicyBody")),
	}
	try.RequestBody.Required = false
	route(s, try, func(ctx context.Context, x *exchange, in *struct {
		NamePath
		Limit int `query:"limit" minimum:"0" doc:"The most violations to list. The default is all."`
	}) (*reply[*wire.Trial], error) {
		if err := policy.MayTry(x.caller); err != nil {
			return nil, err
		}
		tried, err := policyToTry(ctx, x, book, in.Name)
		if err != nil {
			return nil, err
		}
		trial, err := book.Try(ctx, x.caller, tried)
		if err == nil {
			trial.Cut(in.Limit)
		}
		return replyWith(trial, err)
	})
}

func policyToTry(ctx context.Context, x *exchange, book *policy.Book, name string) (policy.Policy, error) {
	body, err := x.bytes(maxBodyBytes)
	if err != nil {
		return policy.Policy{}, err
	}
	if len(bytes.TrimSpace(body)) == 0 {
		stored, err := book.Policies.Get(ctx, x.caller, name)
		return stored.Value, err
	}
	node, err := document.ReadOne(body)
	if err != nil {
		return policy.Policy{}, err
	}
	return bind.Read[policy.Policy](node, entryMembers...)
}

func quotaRoutes(s *server, quotas *registry.Collection[policy.Quota]) {
	collectionRoutes(s, "/quotas", "Quota", "Quotas", quotas)
	limit := &huma.Schema{Type: huma.TypeInteger, Minimum: new(0.0)}
	for _, name := range []string{"Quota", "QuotaBody"} {
		s.huma.OpenAPI().Components.Schemas.Map()[name].Properties["maxConfigsPerDriver"] = &huma.Schema{
			Description: "One limit for every driver, or a limit for each driver named.",
			OneOf:       []*huma.Schema{limit, {Type: huma.TypeObject, AdditionalProperties: limit}},
		}
	}
}
