package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/paddock/paddock/internal/demo"
)

type demoCommand struct {
	Listen string `placeholder:"ADDRESS" help:"The address to serve on. The default is 127.0.0.1:8080, or a free port if that is taken."`
}

func (c *demoCommand) Run(ctx context.Context, log *slog.Logger) error {
	return demo.Run(ctx, c.Listen, os.Stdout, log)
}
