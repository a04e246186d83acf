package client_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/test/apptest"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// startExample gives an example, which has no testing.T, a real server of its own.
func startExample() (address string, rancher *sandbox.Rancher, stop func()) {
	rancher = orExit(sandbox.Start(context.Background(), sandbox.Options{}))
	settings := app.DefaultSettings()
	settings.Listen, settings.DataDir = "127.0.0.1:0", orExit(os.MkdirTemp("", "paddock-example"))
	settings.EncryptionKey, settings.AdminToken = seal.GenerateKey(), apptest.AdminToken
	settings.RancherURL, settings.RancherToken = rancher.URL, rancher.Token()
	server := orExit(app.Start(context.Background(), settings, slog.New(slog.DiscardHandler)))
	return server.URL, rancher, func() {
		_ = server.Close()
		rancher.Close()
		_ = os.RemoveAll(settings.DataDir)
	}
}

func exampleServer() (address, token string, stop func()) {
	address, _, stop = startExample()
	return address, apptest.AdminToken, stop
}

func exampleConfigInUse() (paddock *client.Client, id wire.ID, stop func()) {
	ctx := context.Background()
	address, rancher, stop := startExample()
	paddock = orExit(client.New(address, apptest.AdminToken))
	config := orExit(paddock.CreateConfig(ctx, droplet("web"), settled))
	if err := rancher.PutCluster(config.FleetNamespace, "prod", sandbox.Pool{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: 3}); err != nil {
		log.Fatal(err)
	}
	for len(orExit(paddock.Config(ctx, config.ConfigID())).Status.UsedBy) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	return paddock, config.ConfigID(), stop
}
