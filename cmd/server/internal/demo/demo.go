// Package demo runs Paddock on a throw-away SQLite database, before a simulated Rancher, with a
// small fleet to look at. It reads no setting of storage or Rancher, so it cannot reach a real one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
)

// Settings are those of the server's that make sense before a simulator.
type Settings struct {
	Listen    string `placeholder:"ADDRESS" help:"The address to serve on. The default is 127.0.0.1:8080, or a free port if that is taken."`
	PublicURL string `name:"public-url" placeholder:"URL" help:"The address at which browsers reach Paddock, if it is behind a proxy."`

	app.AccessSettings  `embed:"" group:"Access"`
	app.WebhookSettings `embed:"" group:"Webhooks"`
}

// pace is slow enough to watch, and quick enough to see a roll fail within seconds.
var pace = sandbox.Times{Render: time.Second, Boot: 3 * time.Second, Sicken: 20 * time.Second}

// Run serves until ctx ends, and tells out how to try it.
func Run(ctx context.Context, given Settings, out io.Writer, log *slog.Logger) error {
	dir, err := os.MkdirTemp("", "paddock-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rancher, err := sandbox.Start(ctx, sandbox.Options{Machines: sandbox.V1Beta2})
	if err != nil {
		return fmt.Errorf("start the Rancher simulator: %w", err)
	}
	defer rancher.Close()

	settings := given.server(dir, rancher)
	server, err := app.Start(ctx, settings, log)
	if err != nil {
		return err
	}
	tour, err := seed(ctx, server, rancher)
	if err != nil {
		return errors.Join(fmt.Errorf("put in the examples: %w", err), server.Close())
	}
	rancher.SetTimes(pace)
	stage, err := startStage(rancher, tour, settings.PublicURL, server.URL)
	if err != nil {
		return errors.Join(fmt.Errorf("serve the simulator's page: %w", err), server.Close())
	}
	defer stage.close()

	// A token that the user gave may open something real, so it is not printed.
	token, link := "YOUR-ADMIN-TOKEN", server.URL
	if !given.hasAdminToken() {
		token = settings.AdminToken
		if link, err = server.SignInLink(ctx, token); err != nil {
			return errors.Join(err, server.Close())
		}
	}
	program, _ := os.Executable() // without it, the client is looked for elsewhere
	_, _ = fmt.Fprintf(out, welcome, server.URL, token, link, stage.url, tour.Failing.Namespace+"/"+tour.Failing.Name, brokenImage, clientHint(program))
	return server.Wait(ctx)
}

func (s Settings) hasAdminToken() bool { return s.AdminToken != "" || s.AdminTokenFile != "" }

func (s Settings) server(dir string, rancher *sandbox.Rancher) app.Settings {
	settings := app.DefaultSettings()
	settings.PublicURL, settings.AccessSettings, settings.WebhookSettings = s.PublicURL, s.AccessSettings, s.WebhookSettings
	settings.DataDir, settings.Simulated = dir, true
	settings.RancherURL, settings.RancherToken = rancher.URL, rancher.Token()
	if !s.hasAdminToken() {
		settings.AdminToken = "demo-" + core.NewID()
	}
	if s.Listen != "" {
		settings.Listen = s.Listen
	} else if !isFree(settings.Listen) {
		settings.Listen = "127.0.0.1:0"
	}
	return settings
}

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

const welcome = `
Paddock is running before a SIMULATED Rancher. No machine is real, and nothing is kept.

  Address  %[1]s
  Token    %[2]s

Open the console. A sign-in link works once, within 15 minutes; after that, use the token:

  %[3]s

Two proposals wait there under Changes: one with a good image, and one with a bad. Approve them, and watch.

Play Rancher's part beside it. Edit a config behind Paddock's back, break an image, or take Rancher down:

  %[4]s

Create a config:

  curl -H 'Authorization: Bearer %[2]s' '%[1]s/api/v1/machine-configs?wait=30s' -d '{"generateName": "hello", "digitaloceanConfig": {"region": "ams3"}}'

Roll out an image that the cloud refuses:

  curl -X PATCH -H 'Authorization: Bearer %[2]s' '%[1]s/api/v1/machine-configs/%[5]s?allowRollout=true' -H 'Content-Type: application/merge-patch+json' -d '{"amazonec2Config": {"ami": "%[6]s"}}'

Or use the client:

  export PADDOCK_URL=%[1]s PADDOCK_TOKEN=%[2]s
  %[7]s

Press Ctrl-C to stop.
`
