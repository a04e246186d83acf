package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/store"
)

type tokenCommands struct {
	AdminToken adminTokenCommand `cmd:"" help:"Make a new admin token and print it. A server may be running."`
}

type adminTokenCommand struct {
	app.StoreSettings `embed:""`
}

func (c *adminTokenCommand) Run(ctx context.Context, log *slog.Logger) error {
	// Opening would make a new database, whose token no server takes.
	if _, err := os.Stat(filepath.Join(c.DataDir, store.SQLiteFile)); err != nil && c.DatabaseURL == "" && c.DatabaseURLFile == "" {
		return fmt.Errorf("give the same PADDOCK_DATA_DIR or PADDOCK_DATABASE_URL as the server: %w", err)
	}
	db, err := c.Open(ctx, log)
	if err != nil {
		return err
	}
	defer db.Close()
	token, err := access.NewTokens(db).NewAdmin(ctx)
	if err != nil {
		return err
	}
	log.Info("made an admin token; earlier ones work until they are revoked", "id", token.ID)
	_, err = fmt.Println(token.Secret)
	return err
}
