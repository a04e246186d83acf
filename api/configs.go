package api

import (
	"context"
	"mime"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

const (
	configsPath = "/machine-configs"
	configPath  = configsPath + "/{fleetNamespace}/{name}"

	mergePatchType = "application/merge-patch+json"
	applyPatchType = "application/apply-patch+yaml"
)

type configReply struct {
	Status   int
	ETag     string `header:"ETag"`
	Location string `header:"Location"`
	Body     *wire.MachineConfig
}

func configReplyOf(status int, view *wire.MachineConfig) *configReply {
	return &configReply{Status: status, ETag: strconv.Quote(strconv.FormatInt(view.Generation, 10)), Body: view}
}

type configWrite struct {
	ConfigPath
	WriteParams
}

type patchInput struct {
	ConfigPath
	WriteParams
	Force bool `query:"force" doc:"In an apply patch, take over fields that another manager owns."`
}

type deleteInput struct {
	ConfigPath
	WriteParams
	Orphan bool `query:"orphan" doc:"Let go of the config and leave it in Rancher. Takes an operator."`
}

type rollbackRequest struct {
	Generation int64 `json:"generation,omitempty" minimum:"1" doc:"The default is the last revision whose values differ."`
}

func (s *server) configRoutes() {
	op := func(method, path, id, summary string, body *huma.RequestBody) huma.Operation {
		return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{"Machine configs"}, RequestBody: body}
	}
	create := op(http.MethodPost, configsPath, "createConfig", "Create a config", bodyOf(schemaRef(requestSchema)))
	create.DefaultStatus = http.StatusCreated
	writeRoute(s, create, func(ctx context.Context, x *exchange, _ *WriteParams, options machineconfig.Options) (*wire.MachineConfig, error) {
		body, err := x.document()
		if err != nil {
			return nil, err
		}
		return s.Configs.Create(ctx, x.caller, body, options)
	})

	route(s, op(http.MethodGet, configsPath, "listConfigs", "List configs", nil), func(ctx context.Context, x *exchange, in *struct {
		FilterParams
		PageParams
	}) (*reply[*wire.List[*wire.MachineConfig]], error) {
		return replyWith(s.Configs.List(ctx, x.caller, in.filter(), in.page()))
	})

	route(s, op(http.MethodGet, configPath, "getConfig", "Read a config", nil), func(ctx context.Context, x *exchange, in *ConfigPath) (*configReply, error) {
		view, err := s.Configs.Get(ctx, x.caller, in.id())
		if err != nil {
			return nil, err
		}
		return configReplyOf(http.StatusOK, view), nil
	})

	whole := &huma.Schema{Description: "What a GET gave, or a request.", AnyOf: []*huma.Schema{schemaRef(configSchema), schemaRef(requestSchema)}}
	replace := op(http.MethodPut, configPath, "replaceConfig", "Replace a config's block, labels and annotations", bodyOf(whole))
	writeRoute(s, replace, func(ctx context.Context, x *exchange, in *configWrite, options machineconfig.Options) (*wire.MachineConfig, error) {
		return edit(ctx, x, s.Configs.Replace, in.id(), options)
	})

	part := bodyOf(schemaRef(patchSchema), mergePatchType, applyPatchType, "application/json")
	writeRoute(s, op(http.MethodPatch, configPath, "patchConfig", "Change part of a config", part), s.patch)

	remove := op(http.MethodDelete, configPath, "deleteConfig", "Delete or release a config", nil)
	remove.DefaultStatus = http.StatusAccepted
	writeRoute(s, remove, func(ctx context.Context, x *exchange, in *deleteInput, options machineconfig.Options) (*wire.MachineConfig, error) {
		options.Orphan = in.Orphan
		return s.Configs.Delete(ctx, x.caller, in.id(), options)
	})

	route(s, op(http.MethodGet, configPath+"/revisions", "listRevisions", "List a config's revisions, newest first", nil), func(ctx context.Context, x *exchange, in *struct {
		ConfigPath
		PageParams
	}) (*reply[*wire.List[wire.Revision]], error) {
		return replyWith(s.Configs.Revisions(ctx, x.caller, in.id(), in.page()))
	})

	rollback := op(http.MethodPost, configPath+"/rollback", "rollBackConfig", "Write an earlier revision as a new one", bodyFor[rollbackRequest](s))
	rollback.RequestBody.Required = false
	writeRoute(s, rollback, func(ctx context.Context, x *exchange, in *configWrite, options machineconfig.Options) (*wire.MachineConfig, error) {
		body, err := optionalBody[rollbackRequest](x)
		if err != nil {
			return nil, err
		}
		return s.Configs.Rollback(ctx, x.caller, in.id(), body.Generation, options)
	})

	type action func(context.Context, core.Caller, wire.ID, machineconfig.Options) (*wire.MachineConfig, error)
	act := func(path, id, summary string, do action) {
		writeRoute(s, op(http.MethodPost, configPath+path, id, summary, nil), func(ctx context.Context, x *exchange, in *configWrite, options machineconfig.Options) (*wire.MachineConfig, error) {
			return do(ctx, x.caller, in.id(), options)
		})
	}
	act("/rollout", "rollOutConfig", "Consent to writing the desired values now", s.Configs.Rollout)
	act("/accept-drift", "acceptDrift", "Take Rancher's values as a new revision", s.Configs.AcceptDrift)
	act("/sync", "syncConfig", "Retry now", s.Configs.Sync)
}

type writeInput interface {
	options() (machineconfig.Options, error)
}

// writeRoute registers a write that answers with one config. A dry run answers 200 whatever the write would.
func writeRoute[I writeInput](s *server, op huma.Operation, write func(context.Context, *exchange, *I, machineconfig.Options) (*wire.MachineConfig, error)) {
	if op.DefaultStatus == 0 {
		op.DefaultStatus = http.StatusOK
	} else {
		op.Responses = map[string]*huma.Response{"200": {
			Description: "A dry run", Content: map[string]*huma.MediaType{"application/json": {Schema: schemaRef(configSchema)}},
		}}
	}
	route(s, op, func(ctx context.Context, x *exchange, in *I) (*configReply, error) {
		options, err := (*in).options()
		if err != nil {
			return nil, err
		}
		view, err := write(ctx, x, in, options)
		if err != nil {
			return nil, err
		}
		answer := configReplyOf(op.DefaultStatus, withAdvice(view)[0])
		if options.DryRun {
			answer.Status, answer.ETag = http.StatusOK, ""
		} else if answer.Status == http.StatusCreated {
			answer.Location = prefix + configsPath + "/" + view.ID
		}
		return answer, nil
	})
}

func (s *server) patch(ctx context.Context, x *exchange, in *patchInput, options machineconfig.Options) (*wire.MachineConfig, error) {
	options.Force = in.Force
	switch mediaType, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); mediaType {
	case mergePatchType, "application/json":
		return edit(ctx, x, s.Configs.MergePatch, in.id(), options)
	case applyPatchType:
		return edit(ctx, x, s.Configs.ApplyPatch, in.id(), options)
	default:
		x.w.Header().Set("Accept-Patch", mergePatchType+", "+applyPatchType)
		return nil, core.Errorf(wire.CodeUnsupportedMedia, "Set Content-Type to %s, or to %s for an apply patch.", mergePatchType, applyPatchType)
	}
}

type editor func(context.Context, core.Caller, wire.ID, *document.Node, machineconfig.Options) (*wire.MachineConfig, error)

func edit(ctx context.Context, x *exchange, do editor, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
	body, err := x.document()
	if err != nil {
		return nil, err
	}
	return do(ctx, x.caller, id, body, options)
}
