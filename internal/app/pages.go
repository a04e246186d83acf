package app

import (
	"context"

	"github.com/paddock/paddock/internal/version"
	"github.com/paddock/paddock/web"
)

func (a *App) wirePages(context.Context) error {
	// The database is open, so whatever key it needs is there.
	keys, err := a.settings.keyring(false)
	if err != nil {
		return err
	}
	return web.Mount(a.router, web.Options{
		Configs: a.Configs, Audit: a.Audit, Surveyor: a.Surveyor, Access: a.Access, Rules: a.Rules, Webhooks: a.Webhooks, Keys: keys, Shelf: a.Store,
		Fleet: a.Fleet, Changes: a.Changes,
		Credentials: a.Credentials, PublicURL: a.publicURL(), Simulated: a.settings.Simulated, Version: version.String(),
	})
}

// SignInLink gives a link that signs a browser in as the token. It works once, within
// access.CodeLifetime, and does not hold the token.
func (a *App) SignInLink(ctx context.Context, token string) (string, error) {
	code, err := a.Access.Sessions.NewCode(ctx, token)
	if err != nil {
		return "", err
	}
	return a.publicURL() + web.SignInPath(code), nil
}
