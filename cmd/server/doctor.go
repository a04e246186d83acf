package main

import (
	"context"
	"errors"
	"os"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/doctor"
)

// doctorCommand opens no database, so it is safe beside a running server.
type doctorCommand struct {
	doctor.Options      `embed:""`
	app.RancherSettings `embed:"" group:"Rancher"`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	client, err := c.Connect(nil)
	if err != nil {
		return err
	}
	if client == nil {
		return errors.New("there is no Rancher to check: set PADDOCK_RANCHER_URL, and PADDOCK_RANCHER_TOKEN or PADDOCK_RANCHER_TOKEN_FILE")
	}
	report := &doctor.Report{Out: os.Stdout}
	doctor.Run(ctx, client, c.Options, report)
	return report.Err()
}
