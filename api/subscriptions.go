package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
)

func (s *server) subscriptionRoutes(webhooks *webhook.Service) {
	collectionRoutes(s, "/subscriptions", "Subscription", webhooksTag, webhooks.Subscriptions)
	op := func(method, path, id, summary string, status int) huma.Operation {
		return huma.Operation{Method: method, Path: "/subscriptions/{name}" + path, OperationID: id, Summary: summary, Tags: []string{webhooksTag}, DefaultStatus: status}
	}

	list := op(http.MethodGet, "/deliveries", "listDeliveries", "List a subscription's deliveries, newest first", http.StatusOK)
	route(s, list, func(ctx context.Context, x *exchange, in *struct {
		NamePath
		PageParams
	}) (*reply[*wire.List[*webhook.Delivery]], error) {
		return replyWith(webhooks.Deliveries(ctx, x.caller, in.Name, in.page()))
	})

	redeliver := op(http.MethodPost, "/deliveries/{id}/redeliver", "redeliver", "Send a delivery again now", http.StatusAccepted)
	route(s, redeliver, func(ctx context.Context, x *exchange, in *struct {
		NamePath
		ID string `path:"id"`
	}) (*reply[*webhook.Delivery], error) {
		return replyWith(webhooks.Redeliver(ctx, x.caller, in.Name, in.ID))
	})

	test := op(http.MethodPost, "/test", "testSubscription", "Send a test event", http.StatusAccepted)
	route(s, test, func(ctx context.Context, x *exchange, in *NamePath) (*reply[*webhook.Delivery], error) {
		return replyWith(webhooks.SendTest(ctx, x.caller, in.Name))
	})
}
