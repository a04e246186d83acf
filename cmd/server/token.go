package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
)

type tokenCommands struct {
	AdminToken adminTokenCommand `cmd:"" help:"Make a new admin token and print it. A server may be running."`
}

type adminTokenCommand struct {
	app.StoreSettings `embed:""`
}

func (c *adminTokenCommand) Run(ctx context.Context, log *slog.Logger) error {
	db, err := openExisting(ctx, c.StoreSettings, log)
	if err != nil {
		return err
	}
	defer db.Close()
	token, err := access.NewTokens(db, nil).NewAdmin(ctx)
	if err != nil {
		return err
	}
	log.Info("made an admin token; earlier ones work until they are revoked", "id", token.ID)
	_, err = fmt.Println(token.Secret)
	return err
}
