package access_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/oidctest"
)

func TestSignInTakesTheClaimsThatOnlyUserInfoGives(t *testing.T) {
	provider := oidctest.Start(t)
	s := start(t, trusting(provider))
	putRule(s, "ledger", `"ledger" in claims.groups`, ledgerEditor)
	ledger := []string{"ledger"}
	for _, c := range []struct {
		what          string
		token, info   claims
		name, refusal string
	}{
		{"only UserInfo has them", claims{}, claims{"groups": ledger, "email": "a@example.com", "email_verified": true}, "oidc:a@example.com", ""},
		{"UserInfo refuses", claims{"groups": ledger}, nil, "oidc:user-1", ""},
		{"it vouches for another address", claims{"email": "b@example.com"}, claims{"groups": ledger, "email": "a@example.com", "email_verified": true}, "oidc:user-1", ""},
		{"it names another issuer", claims{}, claims{"groups": ledger, "iss": "https://other.invalid"}, "oidc:user-1", ""},
		{"the token says otherwise", claims{"groups": []string{}}, claims{"groups": ledger}, "", "no binding rule"},
		{"it is about someone else", claims{}, claims{"groups": ledger, "sub": "user-2"}, "", "gave no UserInfo"},
		{"neither has them", claims{}, nil, "", "gave no UserInfo"},
	} {
		t.Log(c.what)
		provider.SignInAs(c.token)
		provider.SetUserInfo(c.info)
		b := browser{}
		_, err := b.finish(s, b.begin(s, "/"))
		if c.refusal != "" {
			wantCode(t, err, wire.CodeForbidden)
			same(t, strings.Contains(err.Error(), c.refusal), true)
			continue
		}
		check(t, err)
		b.wantCaller(s, c.name, ledgerEditor)
	}
}

func TestOnlyABearerWithTheScopeOpenIDIsCompletedFromUserInfo(t *testing.T) {
	provider := oidctest.Start(t)
	s := start(t, trusting(provider))
	putRule(s, "ledger", `"ledger" in claims.groups`, ledgerEditor)
	provider.SetUserInfo(claims{"groups": []string{"ledger"}})
	whoami(s, provider.JWT(nil)).Want(403)
	for _, scopes := range []claims{{"scope": "openid groups"}, {"scp": []string{"groups", "openid"}}} {
		jwt, before := provider.JWT(scopes), provider.Requests.Load()
		for range 3 {
			same(t, selfOf(s, jwt).Grants, []grant{ledgerEditor})
		}
		same(t, provider.Requests.Load()-before, 1)
	}
}
