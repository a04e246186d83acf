package app

import "context"

// WebhookSettings bound where deliveries may go.
type WebhookSettings struct{}

type webhookParts struct{}

func (a *App) wireWebhooks(context.Context) error { return nil }
