package app

import (
	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/credential"
	"github.com/paddock/paddock/internal/rancher"
)

type credentialParts struct {
	Credentials *credential.Service
}

func (a *App) wireCredentials(client *rancher.Client) {
	a.Credentials = credential.NewService(a.Store, a.Surveyor, client)
	a.routes = append(a.routes, api.CredentialRoutes(a.Credentials))
}
