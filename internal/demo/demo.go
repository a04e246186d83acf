// Package demo runs Paddock on a throw-away SQLite database, before a simulated Rancher, with
// examples to look at. It reads no setting but its address, so it cannot reach a real Rancher.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
)

// Run serves until ctx ends, and tells out how to try it. An empty listen is the default address,
// or any free port if that one is taken.
func Run(ctx context.Context, listen string, out io.Writer, log *slog.Logger) error {
	dir, err := os.MkdirTemp("", "paddock-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rancher, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return fmt.Errorf("start the Rancher simulator: %w", err)
	}
	defer rancher.Close()

	settings := app.DefaultSettings()
	settings.DataDir, settings.AdminToken, settings.Simulated = dir, "demo-"+core.NewID(), true
	settings.RancherURL, settings.RancherToken = rancher.URL, rancher.Token()
	if listen != "" {
		settings.Listen = listen
	} else if !isFree(settings.Listen) {
		settings.Listen = "127.0.0.1:0"
	}
	server, err := app.Start(ctx, settings, log)
	if err != nil {
		return err
	}
	if err := seed(ctx, server, rancher); err != nil {
		return errors.Join(fmt.Errorf("put in the examples: %w", err), server.Close())
	}
	link, err := server.SignInLink(ctx, settings.AdminToken)
	if err != nil {
		return errors.Join(err, server.Close())
	}
	_, _ = fmt.Fprintf(out, welcome, server.URL, settings.AdminToken, link)
	return server.Wait(ctx)
}

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

const welcome = `
Paddock is running before a SIMULATED Rancher. No machine is real, and nothing is kept.

  Address  %[1]s
  Token    %[2]s

Open the console. This link signs in once, within 15 minutes; after that, use the token:

  %[3]s

Create a config:

  curl -H 'Authorization: Bearer %[2]s' '%[1]s/api/v1/machine-configs?wait=30s' -d '{"generateName": "hello", "digitaloceanConfig": {"region": "ams3"}}'

Or use the client:

  export PADDOCK_URL=%[1]s PADDOCK_TOKEN=%[2]s
  go run ./cmd/paddock get

Press Ctrl-C to stop.
`
