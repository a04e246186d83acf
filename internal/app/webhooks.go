package app

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/webhook"
)

// WebhookSettings bound where deliveries may go.
type WebhookSettings struct {
	WebhookAllowedNetworks string `placeholder:"CIDRS" help:"Networks that deliveries may reach although they are not public, parted by commas."`
}

type webhookParts struct {
	Webhooks *webhook.Service
}

func (a *App) wireWebhooks(context.Context) error {
	allowed, err := webhook.ParseNetworks(a.settings.WebhookAllowedNetworks)
	if err != nil {
		return fmt.Errorf("PADDOCK_WEBHOOK_ALLOWED_NETWORKS: %w", err)
	}
	a.Webhooks, err = webhook.New(webhook.Options{
		Store: a.Store, Configs: a.Configs, Changes: a.Changes, Allowed: allowed, Log: a.log,
		Limit: a.Access.Limit, CountBadCall: a.Access.CountBadCall, Lacking: a.lackingNamespaces,
	})
	if err != nil {
		return fmt.Errorf("set up webhooks: %w", err)
	}
	a.routes, a.tasks = append(a.routes, api.WebhookRoutes(a.Webhooks)), append(a.tasks, a.Webhooks.Run)
	return nil
}
