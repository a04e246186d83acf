package app

import (
	"context"
	"crypto/subtle"
	"net/http"

	"github.com/paddock/paddock/machineconfig"
)

// AccessSettings say who may call.
type AccessSettings struct {
	AdminToken     string `placeholder:"TOKEN" help:"A token with every right. Unset, one is generated at first start and printed once."`
	AdminTokenFile string `placeholder:"FILE" help:"A file that holds the admin token."`
	RateLimit      int    `default:"1000" help:"Requests a second for each caller. 0 turns the limit off."`
}

type accessParts struct {
	// NewAdminToken is set only on the start that generated it.
	NewAdminToken string

	adminToken string
}

func (a *App) wireAccess(context.Context) (err error) {
	a.adminToken, err = secretSetting("PADDOCK_ADMIN_TOKEN", a.settings.AdminToken, a.settings.AdminTokenFile)
	return err
}

func (a *App) ensureAdminToken(context.Context) error {
	if a.adminToken == "" {
		a.adminToken = machineconfig.NewID()
		a.NewAdminToken = a.adminToken
	}
	return nil
}

func (a *App) authenticate(r *http.Request) (machineconfig.Caller, error) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+a.adminToken)) != 1 {
		return machineconfig.Caller{}, machineconfig.Errorf(machineconfig.Unauthorized, "Send a valid token as Authorization: Bearer <token>.")
	}
	grants := []machineconfig.Grant{{Role: machineconfig.Admin, FleetNamespace: machineconfig.AllNamespaces}}
	return machineconfig.Caller{Actor: machineconfig.Actor{Name: "admin"}, ID: "admin", Grants: grants}, nil
}
