package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// AccessSettings say who may call.
type AccessSettings struct {
	AdminToken        string        `placeholder:"TOKEN" help:"A random token of 20 or more characters, with every right. Without it, the first start makes one and shows it that one time."`
	AdminTokenFile    string        `placeholder:"FILE" help:"A file that holds the admin token."`
	RateLimit         int           `default:"1000" help:"Requests a second for each caller. 0 turns the limit off."`
	FailedSignInLimit int           `default:"30" help:"Failed sign-ins a minute for each client address, and bad signatures for each receiver. 0 turns the limit off."`
	SessionLifetime   time.Duration `default:"12h" help:"How long a browser stays signed in."`

	OIDCIssuer           string `name:"oidc-issuer" placeholder:"URL" help:"The main OIDC issuer, exactly as in its tokens' iss claim."`
	OIDCAudience         string `name:"oidc-audience" placeholder:"TEXT" help:"The audience that its JWT bearers must have. The default is the client id."`
	OIDCClientID         string `name:"oidc-client-id" placeholder:"ID" help:"Paddock's client id there, which lets browsers sign in."`
	OIDCClientSecret     string `name:"oidc-client-secret" placeholder:"SECRET" help:"Paddock's client secret there, unless it is a public client."`
	OIDCClientSecretFile string `name:"oidc-client-secret-file" placeholder:"FILE" help:"A file that holds the client secret."`
	OIDCScopes           string `name:"oidc-scopes" placeholder:"LIST" help:"The scopes to ask for besides openid. The default is profile,email."`
	OIDCNameClaim        string `name:"oidc-name-claim" placeholder:"CLAIM" help:"The claim that names a user in the audit log. The default is a verified email, or else sub."`
	OIDCIssuers          string `name:"oidc-issuers" placeholder:"LIST" help:"Further issuers, as a JSON or YAML list of {name, url, audience, clientId, clientSecret, scopes, nameClaim}."`
	OIDCIssuersFile      string `name:"oidc-issuers-file" placeholder:"FILE" help:"A file that holds that list."`
}

type accessParts struct {
	Access *access.Service
	// NewAdminToken is set only on the start that generated it.
	NewAdminToken string
}

func (a *App) wireAccess(context.Context) error {
	s := a.settings.AccessSettings
	adminToken, err := secretSetting("PADDOCK_ADMIN_TOKEN", s.AdminToken, s.AdminTokenFile)
	switch {
	case err != nil:
		return err
	case s.RateLimit < 0:
		return errors.New("PADDOCK_RATE_LIMIT must be a number of requests a second, or 0 for no limit")
	case s.FailedSignInLimit < 0:
		return errors.New("PADDOCK_FAILED_SIGN_IN_LIMIT must be a number of failures a minute, or 0 for no limit")
	case s.SessionLifetime <= 0:
		return errors.New("PADDOCK_SESSION_LIFETIME must be a time such as 12h")
	}
	if err := access.CheckAdminToken(adminToken); adminToken != "" && err != nil {
		return fmt.Errorf("PADDOCK_ADMIN_TOKEN %w", err)
	}
	issuers, err := s.issuers()
	if err != nil {
		return err
	}
	a.Access = access.New(a.Store, access.Options{
		AdminToken: adminToken, Issuers: issuers, PublicURL: a.publicURL(), SessionLifetime: s.SessionLifetime,
		RateLimit: s.RateLimit, FailureLimit: s.FailedSignInLimit, Lacking: a.lackingNamespaces, Log: a.log,
	})
	a.routes = append(a.routes, api.AccessRoutes(a.Access))
	a.tasks = append(a.tasks, a.Access.Run)
	return nil
}

// ensureAdminToken comes when no setting can stop the start, so a start that fails pins no rule either.
func (a *App) ensureAdminToken(ctx context.Context) (err error) {
	if err := a.Access.PinRules(ctx); err != nil {
		return err
	}
	a.NewAdminToken, err = a.Access.Bootstrap(ctx)
	return err
}

func (a *App) authenticate(r *http.Request) (core.Caller, error) {
	return a.Access.Authenticate(r)
}

func (s AccessSettings) issuers() ([]access.Issuer, error) {
	issuers, err := s.mainIssuer()
	if err != nil {
		return nil, err
	}
	listed, err := s.listedIssuers()
	if err != nil {
		return nil, err
	}
	for i, issuer := range listed {
		if member, err := issuer.Check(issuers); err != nil {
			return nil, fmt.Errorf("PADDOCK_OIDC_ISSUERS: the %s of issuer %d %w", member, i+1, err)
		}
		issuers = append(issuers, issuer)
	}
	return issuers, nil
}

// mainIssuer gives the issuer that has settings of its own, or none.
func (s AccessSettings) mainIssuer() ([]access.Issuer, error) {
	secret, err := secretSetting("PADDOCK_OIDC_CLIENT_SECRET", s.OIDCClientSecret, s.OIDCClientSecretFile)
	if err != nil || s.OIDCIssuer+s.OIDCAudience+s.OIDCClientID+secret+s.OIDCScopes+s.OIDCNameClaim == "" {
		return nil, err
	}
	issuer := access.Issuer{
		Main: true,
		URL:  strings.TrimSpace(s.OIDCIssuer), Audience: strings.TrimSpace(s.OIDCAudience), NameClaim: strings.TrimSpace(s.OIDCNameClaim),
		ClientID: strings.TrimSpace(s.OIDCClientID), ClientSecret: secret, Scopes: strings.Fields(strings.ReplaceAll(s.OIDCScopes, ",", " ")),
	}
	if member, err := issuer.Check(nil); err != nil {
		setting := map[string]string{"url": "ISSUER", "audience": "AUDIENCE", "clientId": "CLIENT_ID"}[member]
		return nil, fmt.Errorf("PADDOCK_OIDC_%s %w", setting, err)
	}
	return []access.Issuer{issuer}, nil
}

func (s AccessSettings) listedIssuers() (issuers []access.Issuer, err error) {
	setting, text := "PADDOCK_OIDC_ISSUERS", []byte(strings.TrimSpace(s.OIDCIssuers))
	switch {
	case s.OIDCIssuersFile != "" && len(text) > 0:
		return nil, errors.New("both PADDOCK_OIDC_ISSUERS and PADDOCK_OIDC_ISSUERS_FILE are set: keep one")
	case s.OIDCIssuersFile != "":
		setting += "_FILE"
		if text, err = os.ReadFile(s.OIDCIssuersFile); err != nil {
			return nil, fmt.Errorf("%s: %w", setting, err)
		}
	case len(text) == 0:
		return nil, nil
	}
	node, err := document.ReadOne(text)
	if err == nil {
		issuers, err = bind.Read[[]access.Issuer](node)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", setting, core.AsError(err).Summary())
	}
	return issuers, nil
}
