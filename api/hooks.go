package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/webhook"
)

const webhooksTag = "Webhooks"

// WebhookRoutes are receivers, subscriptions and the event stream.
func WebhookRoutes(webhooks *webhook.Service) Routes {
	return func(s *server) {
		s.hookRoutes(webhooks)
		s.subscriptionRoutes(webhooks)
		s.streamRoutes()
	}
}

// hookInput has no dryRun, since the query is not signed: a replay without it would really write.
type hookInput struct {
	Receiver string `path:"receiver"`
	Wait     string `query:"wait" example:"5s" doc:"Answer once the configs have settled, or after this long. Up to 60s."`
}

type hookReply struct {
	Status int
	Body   *webhook.Answer
}

var statusByAction = map[webhook.Action]int{webhook.Create: http.StatusCreated, webhook.Change: http.StatusCreated, webhook.Delete: http.StatusAccepted}

func (s *server) hookRoutes(webhooks *webhook.Service) {
	collectionRoutes(s, "/receivers", "Receiver", webhooksTag, webhooks.Receivers)

	const path = "/hooks/{receiver}"
	answer := map[string]*huma.MediaType{"application/json": {Schema: schemaRef("Answer")}}
	register(s, huma.Operation{
		Method: http.MethodPost, Path: path, OperationID: "callReceiver", Tags: []string{webhooksTag}, Security: []map[string][]string{},
		Summary:     "Call a receiver",
		Description: "The call is signed by the receiver's scheme, and takes no token.",
		RequestBody: bodyOf(&huma.Schema{Description: "A request, or the sender's own payload if the receiver has a mapping."}),
		Responses:   map[string]*huma.Response{"201": {Description: "A create, or a new change", Content: answer}, "202": {Description: "A delete", Content: answer}},
	}, func(ctx context.Context, x *exchange, in *hookInput) (*hookReply, error) {
		if err := checkQuery(x.r.URL.RawQuery, operationAt(s.huma.OpenAPI(), http.MethodPost, path)); err != nil {
			return nil, err
		}
		return receive(ctx, x, webhooks, in)
	})
}

func receive(ctx context.Context, x *exchange, webhooks *webhook.Service, in *hookInput) (*hookReply, error) {
	options, err := WriteParams{Wait: in.Wait}.options()
	if err != nil {
		return nil, err
	}
	body, err := x.bytes(maxBodyBytes)
	if err != nil {
		if core.AsError(err).Code == wire.CodeTooLarge {
			err = core.Errorf(wire.CodeTooLarge, "A receiver takes up to %d MiB. Send larger files to /api/v1/apply.", maxBodyBytes>>20)
		}
		return nil, err
	}
	answer, err := webhooks.Receive(ctx, webhook.Call{Receiver: in.Receiver, Header: x.r.Header, Body: body, Wait: options.Wait})
	if err != nil {
		return nil, err
	}
	for i, item := range answer.Items {
		answer.Items[i].Warnings = advised(item.Warnings)
	}
	return &hookReply{cmp.Or(statusByAction[answer.Action], http.StatusOK), answer}, nil
}
