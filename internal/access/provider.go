package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	issuerTimeout = 10 * time.Second
	// askInterval spaces out requests for an issuer's keys and discovery, which any caller can cause.
	askInterval = time.Second
	// keyLifetime bounds how long a key that the issuer has withdrawn is still taken.
	keyLifetime = 10 * time.Minute
)

// algorithms leaves out "none", and HMAC, whose key Paddock would share.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
}

// provider talks to one issuer, and not before it must.
type provider struct {
	Issuer
	log *slog.Logger
	// userInfos holds claims by the hash of a bearer.
	userInfos *cache.LRUExpireCache

	mu      sync.Mutex
	known   *discovery
	failure error
	asked   time.Time
	// asking is closed when the discovery in progress ends.
	asking chan struct{}
}

type discovery struct {
	oidc *oidc.Provider
	keys oidc.KeySet
	at   time.Time
}

// discover waits only while nothing is known. What is old is renewed in the background, and serves
// on while the issuer is away.
func (p *provider) discover(ctx context.Context) (*discovery, error) {
	p.mu.Lock()
	if (p.known == nil || time.Since(p.known.at) > keyLifetime) && p.asking == nil && time.Since(p.asked) > askInterval {
		p.asking = make(chan struct{})
		go p.renew()
	}
	known, asking := p.known, p.asking
	p.mu.Unlock()
	if known != nil {
		return known, nil
	}
	if asking != nil {
		select {
		case <-asking:
		case <-ctx.Done():
			return nil, p.unavailable(ctx.Err())
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil {
		return nil, p.unavailable(p.failure)
	}
	return p.known, nil
}

func (p *provider) renew() {
	found, err := fetchDiscovery(p.URL)
	if err != nil {
		p.log.Warn("could not read an OIDC issuer's configuration", "issuer", p.URL, "cause", fmt.Sprintf("%.300s", err))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure = err; err == nil {
		p.known = found
	}
	close(p.asking)
	p.asking, p.asked = nil, time.Now()
}

func fetchDiscovery(issuerURL string) (*discovery, error) {
	found, err := oidc.NewProvider(withClient(context.Background(), nil), issuerURL)
	if err != nil {
		return nil, err
	}
	var document struct {
		Keys string `json:"jwks_uri"`
	}
	if err := found.Claims(&document); err != nil {
		return nil, err
	}
	// The key set is fetched again for each JWT that its keys do not verify, which is how rotation works.
	paced := withClient(context.Background(), rate.NewLimiter(rate.Every(askInterval), 5))
	return &discovery{found, oidc.NewRemoteKeySet(paced, document.Keys), time.Now()}, nil
}

func (p *provider) unavailable(cause error) error {
	return &core.Error{
		Code: wire.CodeUnavailable, RetryAfter: 5 * time.Second, Cause: fmt.Errorf("%s: %.300s", p.URL, cause.Error()),
		Detail: "Paddock could not reach the identity provider, or use its answer. Try again shortly. Tokens still work.",
	}
}

// verify checks a JWT's algorithm, signature, issuer, audience and times.
func (p *provider) verify(ctx context.Context, jwt, audience string) (claims, error) {
	known, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	keys := &observedKeys{KeySet: known.keys}
	token, err := oidc.NewVerifier(p.URL, keys, &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithms}).Verify(ctx, jwt)
	_, expired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case keys.unreachable != nil:
		return nil, p.unavailable(keys.unreachable)
	case expired:
		return nil, unauthorized("This JWT has expired, or has no exp claim. Get a new one.")
	case err != nil:
		return nil, unauthorized("This JWT is not signed with one of its issuer's public keys, or is not valid yet.")
	case !slices.Contains(token.Audience, audience):
		return nil, unauthorized("This JWT is meant for another audience. Ask for one with the audience %q.", audience)
	case token.Subject == "":
		return nil, unauthorized("This JWT has no sub claim.")
	}
	var verified claims
	if err := token.Claims(&verified); err != nil {
		return nil, unauthorized("This JWT's claims cannot be read.")
	}
	return verified, nil
}

// observedKeys tells an issuer that is away from a bad signature, which the verifier's errors do not.
type observedKeys struct {
	oidc.KeySet
	unreachable error
}

func (k *observedKeys) VerifySignature(ctx context.Context, jwt string) ([]byte, error) {
	payload, err := k.KeySet.VerifySignature(ctx, jwt)
	k.unreachable = errors.Unwrap(err) // only a failed fetch wraps a cause
	return payload, err
}

// withClient sets the HTTP client for go-oidc and oauth2. pace may be nil.
func withClient(ctx context.Context, pace *rate.Limiter) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: issuerTimeout, Transport: issuerTransport{pace}})
}

// issuerTransport holds the addresses that an issuer gives, and its redirects, to the rule for its own.
type issuerTransport struct{ pace *rate.Limiter }

func (t issuerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !confidential(r.URL) {
		return nil, errors.New("the issuer gave an address that is not https")
	}
	if t.pace != nil {
		if err := t.pace.Wait(r.Context()); err != nil {
			return nil, err
		}
	}
	return http.DefaultTransport.RoundTrip(r)
}
