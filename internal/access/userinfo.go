package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	userInfoTimeout = 3 * time.Second
	// userInfoLifetime is how long the answer for one bearer is used, or the lack of one.
	userInfoLifetime = time.Minute
	maxUserInfos     = 2000
)

// errNoUserInfo stands for the library's errors, which quote the issuer's answer.
var errNoUserInfo = errors.New("its UserInfo endpoint gave no usable answer about this user")

// userInfo gives the claims that an issuer may keep out of its tokens (OIDC Core 5.4), or nil if it
// has no UserInfo endpoint.
func (p *provider) userInfo(ctx context.Context, accessToken, subject string) (claims, error) {
	known, err := p.discover(ctx)
	if err != nil || known.oidc.UserInfoEndpoint() == "" {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(withClient(ctx, nil), userInfoTimeout)
	defer cancel()
	var found claims
	info, err := known.oidc.UserInfo(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: accessToken}))
	if err != nil || info.Subject != subject || info.Claims(&found) != nil {
		p.log.Warn("an OIDC issuer gave no UserInfo, so only the token's own claims count", "issuer", p.URL)
		return nil, errNoUserInfo
	}
	return found, nil
}

// completeBearer adds UserInfo to an access token that was issued for it. Other JWTs, such as a CI
// job's, are sent nowhere.
func (p *provider) completeBearer(ctx context.Context, jwt string, verified claims) claims {
	if !verified.hasScope(oidc.ScopeOpenID) {
		return verified
	}
	key := string(hash(jwt))
	info, known := p.userInfos.Get(key)
	if !known {
		// The answer serves later requests too, so it must outlive this one. A failure is logged.
		info, _ = p.userInfo(context.WithoutCancel(ctx), jwt, verified.text("sub"))
		p.userInfos.Add(key, info, userInfoLifetime)
	}
	return verified.over(info.(claims))
}

// hasScope reads scope, and scp, which some issuers write as a list.
func (c claims) hasScope(scope string) bool {
	list, _ := c["scp"].([]any)
	return slices.Contains(strings.Fields(c.text("scope")+" "+c.text("scp")), scope) || slices.Contains(list, any(scope))
}

// over fills in what a token's claims lack.
func (c claims) over(info claims) claims {
	all := claims{}
	maps.Copy(all, info)
	if email := c.text("email"); email != "" && email != info.text("email") {
		delete(all, "email_verified") // it vouches for another address
	}
	maps.Copy(all, c)
	return all
}
