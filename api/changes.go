package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

const (
	changesTag  = "Changes"
	changesPath = "/changes"
	changePath  = changesPath + "/{id}"
)

// ChangePath names a change.
type ChangePath struct {
	ID string `path:"id"`
}

// ProposalParams are what a proposal takes.
type ProposalParams struct {
	DryRun         bool   `query:"dryRun" doc:"Check and plan, but store nothing."`
	AllowRollout   bool   `query:"allowRollout" doc:"Approve it too. Takes an operator."`
	PlanDigest     string `query:"planDigest" doc:"Propose it only if its plan has this digest. That is no approval."`
	BreakGlass     string `query:"breakGlass" doc:"A reason to approve it and set the rollout rules aside, which is audited. Takes an admin."`
	Override       bool   `query:"override" doc:"Set aside soft policies. Takes an operator."`
	Force          bool   `query:"force" doc:"With documents, take over fields that another manager has set by an apply patch."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat within 24 hours gives the same change and stores nothing."`
}

func (p ProposalParams) options() change.Options {
	return change.Options{
		DryRun: p.DryRun, Approve: p.AllowRollout, PlanDigest: p.PlanDigest, BreakGlass: p.BreakGlass, Override: p.Override, Force: p.Force,
		IdempotencyKey: strings.Trim(p.IdempotencyKey, `"`),
	}
}

type proposalReply struct {
	Status   int
	Location string `header:"Location"`
	Body     *wire.StagedChange
}

func (p ProposalParams) reply(proposal *change.Proposal, err error) (*proposalReply, error) {
	switch {
	case err != nil:
		return nil, err
	case p.DryRun || proposal.Existing:
		return &proposalReply{Status: http.StatusOK, Body: proposal.StagedChange}, nil
	default:
		return &proposalReply{http.StatusCreated, prefix + changesPath + "/" + proposal.ID, proposal.StagedChange}, nil
	}
}

type commandInput struct {
	ChangePath
	DryRunParam
}

func (p DryRunParam) change() change.Options { return change.Options{DryRun: p.DryRun} }

type cancelRequest struct {
	Reason string `json:"reason,omitempty"`
}

type changeReply = reply[*wire.StagedChange]

// ChangeRoutes are staged changes and rollout rules.
func ChangeRoutes(changes *change.Service) Routes {
	return func(s *server) {
		s.proposalRoutes(changes)
		s.changeReadRoutes(changes)
		s.commandRoutes(changes)
		collectionRoutes(s, "/rollout-rules", "RolloutRule", changesTag, changes.Rules.Collection)
		route(s, changeOperation(http.MethodGet, "/rollout-rules/{name}/openings", "listOpenings", "List a rollout rule's next openings"),
			func(ctx context.Context, x *exchange, in *NamePath) (*reply[wire.List[wire.Opening]], error) {
				openings, err := changes.Rules.Openings(ctx, x.caller, in.Name)
				return replyWith(wire.List[wire.Opening]{Items: openings}, err)
			})
	}
}

func changeOperation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{changesTag}}
}

func (s *server) proposalRoutes(changes *change.Service) {
	operation := func(path, id, summary string) huma.Operation {
		op := changeOperation(http.MethodPost, path, id, summary)
		op.DefaultStatus, op.Responses = http.StatusCreated, map[string]*huma.Response{"200": {
			Description: "A dry run, or the unfinished change that does this already",
			Content:     map[string]*huma.MediaType{"application/json": {Schema: schemaRef("StagedChange")}},
		}}
		return op
	}
	propose := operation(changesPath, "proposeChange", "Propose a staged change")
	propose.RequestBody = bodyFor[wire.ChangeRequest](s)
	route(s, propose, func(ctx context.Context, x *exchange, in *ProposalParams) (*proposalReply, error) {
		var body *document.Node
		err := s.readLarge(ctx, x, wire.RoleEditor, func(data []byte) (err error) {
			body, err = document.ReadLarge(data)
			return err
		})
		if err != nil {
			return nil, err
		}
		return in.reply(changes.Propose(ctx, x.caller, body, in.options()))
	})
	route(s, operation(changePath+"/undo", "undoChange", "Propose to take back the steps that were written"), func(ctx context.Context, x *exchange, in *struct {
		ChangePath
		ProposalParams
	}) (*proposalReply, error) {
		return in.reply(changes.Undo(ctx, x.caller, in.ID, in.options()))
	})
}

func (s *server) changeReadRoutes(changes *change.Service) {
	route(s, changeOperation(http.MethodGet, changesPath, "listChanges", "List changes, newest first"), func(ctx context.Context, x *exchange, in *struct {
		FleetNamespace string `query:"fleetNamespace"`
		State          string `query:"state" doc:"One or more, parted by commas."`
		PageParams
	}) (*reply[*wire.List[*wire.StagedChange]], error) {
		return replyWith(changes.List(ctx, x.caller, change.Filter{FleetNamespace: in.FleetNamespace, State: in.State}, in.page()))
	})
	route(s, changeOperation(http.MethodGet, changePath, "getChange", "Read a change"), func(ctx context.Context, x *exchange, in *struct {
		ChangePath
		Wait string `query:"wait" example:"30s" doc:"Answer once it is not Running, or after this long. Up to 60s."`
	}) (*changeReply, error) {
		options, err := WriteParams{Wait: in.Wait}.options()
		if err != nil {
			return nil, err
		}
		return replyWith(changes.Get(ctx, x.caller, in.ID, options.Wait))
	})
	route(s, changeOperation(http.MethodGet, changePath+"/steps", "listSteps", "List a change's steps"), func(ctx context.Context, x *exchange, in *struct {
		ChangePath
		State string `query:"state" doc:"One or more, parted by commas."`
		PageParams
	}) (*reply[*wire.List[wire.Step]], error) {
		return replyWith(changes.Steps(ctx, x.caller, in.ID, in.State, in.page()))
	})
}

func (s *server) commandRoutes(changes *change.Service) {
	post := func(path, id, summary string) huma.Operation {
		return changeOperation(http.MethodPost, changePath+path, id, summary)
	}
	route(s, post("/approve", "approveChange", "Approve a change"), func(ctx context.Context, x *exchange, in *struct {
		ChangePath
		DryRunParam
		BreakGlass string `query:"breakGlass" doc:"A reason to set the rollout rules aside for this change, which is audited. Takes an admin."`
	}) (*changeReply, error) {
		return replyWith(changes.Approve(ctx, x.caller, in.ID, change.Options{DryRun: in.DryRun, BreakGlass: in.BreakGlass}))
	})
	route(s, post("/pause", "pauseChange", "Start no more steps for now"), func(ctx context.Context, x *exchange, in *commandInput) (*changeReply, error) {
		return replyWith(changes.Pause(ctx, x.caller, in.ID, in.change()))
	})
	route(s, post("/resume", "resumeChange", "Go on after a pause, or open a manual gate"), func(ctx context.Context, x *exchange, in *commandInput) (*changeReply, error) {
		return replyWith(changes.Resume(ctx, x.caller, in.ID, in.change()))
	})

	cancel := post("/cancel", "cancelChange", "End a change, or turn a proposal down")
	cancel.RequestBody = bodyFor[cancelRequest](s)
	cancel.RequestBody.Required = false
	route(s, cancel, func(ctx context.Context, x *exchange, in *commandInput) (*changeReply, error) {
		body, err := optionalBody[cancelRequest](x)
		if err != nil {
			return nil, err
		}
		return replyWith(changes.Cancel(ctx, x.caller, in.ID, body.Reason, in.change()))
	})

	type decision func(context.Context, core.Caller, string, int, change.Options) (*wire.StagedChange, error)
	decide := func(verb, summary string, do decision) {
		route(s, post("/steps/{number}/"+verb, verb+"Step", summary), func(ctx context.Context, x *exchange, in *struct {
			ChangePath
			Number int `path:"number"`
			DryRunParam
		}) (*changeReply, error) {
			return replyWith(do(ctx, x.caller, in.ID, in.Number, in.change()))
		})
	}
	decide("retry", "Give a step another turn", changes.Retry)
	decide("skip", "Go on without a step", changes.Skip)
}
