// Package oidctest runs an OIDC provider on loopback, for tests. It has no sign-in page: a browser
// that is sent to it comes straight back as the user last given to SignInAs.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The one client that a Provider knows.
const (
	ClientID     = "paddock"
	ClientSecret = "client-secret-for-tests"
)

// Claims are the members of a JWT. A nil value takes a default one out.
type Claims map[string]any

// Provider is a running issuer.
type Provider struct {
	URL string
	// Down makes it answer 503 to everything.
	Down atomic.Bool
	// Requests counts all that it has been asked.
	Requests atomic.Int64

	t     testing.TB
	mu    sync.Mutex
	key   *ecdsa.PrivateKey
	keyID string
	user  Claims
	codes map[string]authorization
	info  Claims
	// accessTokens are those that it has issued.
	accessTokens map[string]bool
}

type authorization struct {
	challenge, redirect string
	claims              Claims
}

// Start runs a Provider until the test ends.
func Start(t testing.TB) *Provider {
	p := &Provider{t: t, codes: map[string]authorization{}, accessTokens: map[string]bool{}}
	p.RotateKey()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", p.discovery)
	routes.HandleFunc("GET /keys", p.keys)
	routes.HandleFunc("GET /authorize", p.authorize)
	routes.HandleFunc("POST /token", p.token)
	routes.HandleFunc("GET /userinfo", p.userInfo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Requests.Add(1)
		if p.Down.Load() {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// RotateKey signs with a new key from now on, and withdraws the old one.
func (p *Provider) RotateKey() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		p.t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key, p.keyID = key, rand.Text()
}

// SignInAs sets the claims of the next browsers to sign in. With nil, the provider turns them away.
func (p *Provider) SignInAs(user Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.user = user
}

// SetUserInfo sets the claims that only UserInfo gives. With nil, it refuses every token.
func (p *Provider) SetUserInfo(info Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.info = info
}

// JWT signs claims. By default it is for ClientID and the subject "user-1", and lasts an hour.
func (p *Provider) JWT(claims Claims) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	jwt := p.sign(claims)
	p.accessTokens[jwt] = true
	return jwt
}

func (p *Provider) sign(claims Claims) string {
	all := Claims{"iss": p.URL, "aud": ClientID, "sub": "user-1", "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	signed := p.segment(Claims{"alg": "ES256", "typ": "JWT", "kid": p.keyID}) + "." + p.segment(all)
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, p.key, digest[:])
	if err != nil {
		p.t.Error(err)
		return ""
	}
	return signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}

func (p *Provider) segment(members Claims) string {
	text, err := json.Marshal(members)
	if err != nil {
		p.t.Error(err)
	}
	return encode(text)
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func answer(w http.ResponseWriter, status int, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

func (p *Provider) discovery(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, Claims{
		"issuer": p.URL, "jwks_uri": p.URL + "/keys", "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{"ES256"},
	})
}

func (p *Provider) keys(w http.ResponseWriter, _ *http.Request) {
	point, err := p.key.PublicKey.Bytes()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	key := Claims{"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": p.keyID, "x": encode(point[1:33]), "y": encode(point[33:])}
	answer(w, http.StatusOK, Claims{"keys": []Claims{key}})
}

// authorize insists on all that a careful client sends: PKCE, a state and a nonce.
func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("client_id") != ClientID || query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" ||
		query.Get("state") == "" || query.Get("nonce") == "" || !slices.Contains(strings.Fields(query.Get("scope")), "openid") {
		http.Error(w, "the authorization request is incomplete", http.StatusBadRequest)
		return
	}
	back := url.Values{"state": {query.Get("state")}, "iss": {p.URL}}
	if p.user == nil {
		back.Set("error", "access_denied")
	} else {
		claims := Claims{"nonce": query.Get("nonce")}
		maps.Copy(claims, p.user)
		back.Set("code", rand.Text())
		p.codes[back.Get("code")] = authorization{query.Get("code_challenge"), query.Get("redirect_uri"), claims}
	}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); (id != ClientID || secret != ClientSecret) &&
		(r.PostFormValue("client_id") != ClientID || r.PostFormValue("client_secret") != ClientSecret) {
		answer(w, http.StatusUnauthorized, Claims{"error": "invalid_client"})
		return
	}
	granted, known := p.codes[r.PostFormValue("code")]
	delete(p.codes, r.PostFormValue("code"))
	proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	if !known || granted.challenge != encode(proof[:]) || granted.redirect != r.PostFormValue("redirect_uri") {
		answer(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	accessToken := rand.Text()
	p.accessTokens[accessToken] = true
	answer(w, http.StatusOK, Claims{"access_token": accessToken, "token_type": "Bearer", "id_token": p.sign(granted.claims)})
}

func (p *Provider) userInfo(w http.ResponseWriter, r *http.Request) {
	if p.info == nil || !p.accessTokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
		answer(w, http.StatusUnauthorized, Claims{"error": "invalid_token"})
		return
	}
	info := Claims{"sub": "user-1"}
	maps.Copy(info, p.info)
	answer(w, http.StatusOK, info)
}
