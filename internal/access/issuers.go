package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
)

// Issuer is an OIDC provider that Paddock trusts.
type Issuer struct {
	// Name is part of its users' names. One issuer may go without.
	Name string `json:"name"`
	// URL is exactly as in its tokens' iss claim.
	URL string `json:"url"`
	// Audience must be in a bearer's aud claim. The default is ClientID.
	Audience string `json:"audience"`
	// ClientID, unless empty, lets browsers sign in.
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	// Scopes are asked for besides openid. The default is profile and email.
	Scopes []string `json:"scopes"`
	// NameClaim names a user in the audit log. The default is a verified email, or else sub.
	NameClaim string `json:"nameClaim"`
	// Main is set for the one whose users a binding rule is for by default.
	Main bool `json:"-"`
}

// Check gives the member that is wrong, given the issuers listed before this one, and what to write.
func (i Issuer) Check(before []Issuer) (member string, _ error) {
	address, err := url.Parse(i.URL)
	switch {
	case err != nil || !confidential(address) || address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return "url", errors.New("must be an https:// URL, exactly as in the tokens' iss claim (http:// only on loopback)")
	case strings.Contains(address.Path, "/.well-known/"):
		return "url", errors.New("must end before /.well-known/")
	case slices.ContainsFunc(before, func(other Issuer) bool { return other.URL == i.URL }):
		return "url", errors.New("is that of an earlier issuer: list each once")
	case i.Name != "" && registry.CheckName(i.Name) != nil:
		return "name", errors.New("must be up to 63 letters, digits, dashes, dots or underscores")
	case slices.ContainsFunc(before, func(other Issuer) bool { return other.Name == i.Name }):
		return "name", errors.New("must be set, and differ from that of every other issuer")
	case i.ClientSecret != "" && i.ClientID == "":
		return "clientId", errors.New("must be set beside the client secret")
	case i.Audience == "" && i.ClientID == "":
		return "audience", errors.New("must be set, unless a client id is")
	}
	return "", nil
}

// confidential reports whether nobody on the network can read or change what goes to a URL.
func confidential(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return address.Scheme == "https" && address.Hostname() != "" ||
		address.Scheme == "http" && (ip.IsLoopback() || address.Hostname() == "localhost")
}

// claims are the members of a JWT's payload.
type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// caller gives a user's name and id, without grants.
func (i Issuer) caller(c claims) core.Caller {
	name := c.text(i.NameClaim)
	if i.NameClaim == "" && c["email_verified"] == true {
		name = c.text("email")
	}
	printable := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, cmp.Or(name, c.text("sub")))
	kind := "oidc"
	if i.Name != "" {
		kind += "/" + i.Name
	}
	return core.Caller{
		Actor: wire.Actor{Name: fmt.Sprintf("%s:%.100s", kind, printable)},
		ID:    "oidc:" + hex.EncodeToString(hash(i.URL + "\x00" + c.text("sub"))[:16]),
	}
}

type issuers []*provider

func newIssuers(list []Issuer, log *slog.Logger) (all issuers) {
	for _, issuer := range list {
		all = append(all, &provider{Issuer: issuer, log: log, userInfos: cache.NewLRUExpireCache(maxUserInfos)})
	}
	return all
}

func (all issuers) find(match func(*provider) bool) *provider {
	if at := slices.IndexFunc(all, match); at >= 0 {
		return all[at]
	}
	return nil
}

func (all issuers) byURL(url string) *provider {
	return all.find(func(p *provider) bool { return p.URL == url })
}

// verifyBearer trusts the unchecked iss claim only to choose among the configured issuers.
func (all issuers) verifyBearer(ctx context.Context, jwt string) (claims, error) {
	_, rest, _ := strings.Cut(jwt, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	var unchecked claims
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &unchecked) != nil {
		return nil, errBadToken
	}
	issuer := all.byURL(unchecked.text("iss"))
	if issuer == nil {
		return nil, unauthorized("This JWT's issuer is not one that Paddock trusts.")
	}
	verified, err := issuer.verify(ctx, jwt, cmp.Or(issuer.Audience, issuer.ClientID))
	if err != nil {
		return nil, err
	}
	return issuer.completeBearer(ctx, jwt, verified), nil
}
