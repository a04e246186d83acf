package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

type applyInput struct {
	WriteParams
	Force     bool `query:"force" doc:"Take over fields that another manager has set by an apply patch."`
	KeepNames bool `query:"keepNames" doc:"Keep each document's name, and match by name alone. Takes an operator."`
}

type exportReply struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *server) fileRoutes() {
	tags := []string{"Files and adoption"}
	file := &huma.Schema{Description: "Any mix of requests and Rancher manifests: many documents, arrays or List kinds."}
	route(s, huma.Operation{
		Method: http.MethodPost, Path: "/apply", OperationID: "apply", Tags: tags,
		Summary: "Create or replace many configs, all or none", RequestBody: bodyOf(file),
	}, s.apply)

	route(s, huma.Operation{
		Method: http.MethodGet, Path: "/export", OperationID: "export", Tags: tags, Summary: "Export configs as Rancher manifests, with secrets masked",
		Responses: map[string]*huma.Response{"200": {
			Description: "OK", Content: map[string]*huma.MediaType{"application/yaml": {Schema: &huma.Schema{Type: huma.TypeString}}},
		}},
	}, func(ctx context.Context, x *exchange, in *FilterParams) (*exportReply, error) {
		var manifests bytes.Buffer
		err := s.Configs.Export(ctx, x.caller, in.filter(), &manifests)
		return &exportReply{"application/yaml", manifests.Bytes()}, err
	})

	route(s, huma.Operation{
		Method: http.MethodGet, Path: "/unmanaged", OperationID: "listUnmanaged", Tags: tags, Summary: "List what Rancher has and Paddock does not manage",
	}, func(ctx context.Context, x *exchange, in *struct {
		FleetNamespace string `query:"fleetNamespace"`
		Driver         string `query:"driver"`
	}) (*reply[*wire.UnmanagedList], error) {
		return replyWith(s.Configs.Unmanaged(ctx, x.caller, in.FleetNamespace, in.Driver))
	})

	route(s, huma.Operation{
		Method: http.MethodPost, Path: "/adopt", OperationID: "adopt", Tags: tags,
		Summary: "Take over objects without changing a field, all or none", RequestBody: bodyFor[wire.AdoptRequest](s),
	}, s.adopt)
}

func (s *server) apply(ctx context.Context, x *exchange, in *applyInput) (*reply[wire.ApplyResult], error) {
	options, err := in.options()
	if err != nil {
		return nil, err
	}
	options.KeepNames, options.Force = in.KeepNames, in.Force
	role := wire.RoleEditor
	if options.DryRun {
		role = wire.RoleViewer
	}
	documents, skipped, err := s.readFile(ctx, x, role)
	if err != nil {
		return nil, err
	}
	outcome, err := s.Configs.Apply(ctx, x.caller, documents, options)
	if err != nil {
		return nil, err
	}
	return replyWith(wire.ApplyResult{Items: withAdvice(outcome.Items...), Skipped: append([]wire.Skipped{}, skipped...), Plan: outcome.Plan()}, nil)
}

func (s *server) readFile(ctx context.Context, x *exchange, role wire.Role) (documents []document.Document, skipped []document.Skipped, err error) {
	err = s.readLarge(ctx, x, role, func(data []byte) (err error) {
		documents, skipped, err = document.ReadAll(data)
		return err
	})
	return documents, skipped, err
}

// readLarge reads a body of many documents. Only a caller who has the role somewhere gets to spend that memory.
func (s *server) readLarge(ctx context.Context, x *exchange, role wire.Role, read func([]byte) error) error {
	if x.caller.Scope(role).Empty() {
		return core.Errorf(wire.CodeForbidden, "This takes the %s role.", role)
	}
	data, err := x.bytes(document.MaxApplyBytes)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		// Most likely this is a pipe whose first command failed.
		return core.Errorf(wire.CodeUnreadable, "The body is empty. Send JSON or YAML; with curl, use --data-binary @FILE.")
	}
	select {
	case s.applies <- struct{}{}:
		defer func() { <-s.applies }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return read(data)
}

func (s *server) adopt(ctx context.Context, x *exchange, in *WriteParams) (*reply[wire.AdoptResult], error) {
	options, err := in.options()
	if err != nil {
		return nil, err
	}
	// The items are read as a file's documents are, since thousands are more than one body may hold.
	documents, skipped, err := s.readFile(ctx, x, wire.RoleEditor)
	if err != nil {
		return nil, err
	}
	if len(skipped) > 0 {
		return nil, core.Refuse(wire.CodeInvalid,
			wire.Fault{Line: skipped[0].Line, Pointer: "/items", Detail: "Each item must have only fleetNamespace, kind and name."})
	}
	items := make([]*document.Node, len(documents))
	for i, doc := range documents {
		items[i] = doc.Node
	}
	// What GET /unmanaged gives may be sent as it is.
	list, err := bind.Read[wire.UnmanagedList](document.NewMap(document.Member{Key: "items", Value: document.NewList(items...)}))
	if err != nil {
		return nil, err
	}
	identities := make([]wire.Identity, len(list.Items))
	for i, item := range list.Items {
		identities[i] = item.Identity
	}
	outcome, err := s.Configs.Adopt(ctx, x.caller, identities, options)
	if err != nil {
		return nil, err
	}
	return replyWith(wire.AdoptResult{Items: outcome.Items}, nil)
}
