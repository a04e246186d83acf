package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/paddock/paddock/cmd/server/internal/demo"
)

type demoCommand struct {
	demo.Settings `embed:""`
}

func (c *demoCommand) Run(ctx context.Context, log *slog.Logger) error {
	return demo.Run(ctx, c.Settings, os.Stdout, log)
}
