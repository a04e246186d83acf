package access

import (
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// maxBuckets bounds a limiter's memory. Past it, whoever has been quiet for longest is forgotten.
const maxBuckets = 20_000

// limiter lets each key take count turns in a period, and all of them at once.
type limiter struct {
	count  int
	period time.Duration

	mu      sync.Mutex
	buckets *cache.LRUExpireCache
}

func newLimiter(count int, period time.Duration) *limiter {
	return &limiter{count: count, period: period, buckets: cache.NewLRUExpireCache(maxBuckets)}
}

// take gives 0 if the key had a turn left, and otherwise the time until it has one.
func (l *limiter) take(key string, now time.Time) time.Duration {
	if l.count == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	found, _ := l.buckets.Get(key)
	bucket, known := found.(*rate.Limiter)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(float64(l.count)/l.period.Seconds()), l.count)
	}
	// A bucket left alone for a period is full, and so as good as a new one.
	l.buckets.Add(key, bucket, l.period)
	turn := bucket.ReserveN(now, 1)
	wait := turn.DelayFrom(now)
	if wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}

// Limit counts a request against its caller's rate limit, by Caller.ID.
func (s *Service) Limit(caller core.Caller) error {
	if wait := s.callers.take(caller.ID, time.Now()); wait > 0 {
		refusal := core.Errorf(wire.CodeRateLimited, "You may make %d requests a second. Slow down, and try again.", s.callers.count)
		refusal.RetryAfter = wait
		return refusal
	}
	return nil
}

// countFailure passes an error on, but turns Unauthorized into RateLimited once the client's address
// has failed too often. A valid credential is never held back, since many people may share a proxy.
func (s *Service) countFailure(r *http.Request, err error) error {
	return s.failures.throttle(clientNetwork(r.RemoteAddr), "sign-ins from your address", err)
}

// CountBadCall does the same for the calls to one receiver, whether or not it exists.
func (s *Service) CountBadCall(receiver string, err error) error {
	return s.badCalls.throttle(string(hash(receiver)), "calls to this receiver", err)
}

func (l *limiter) throttle(key, what string, err error) error {
	if err == nil || core.AsError(err).Code != wire.CodeUnauthorized {
		return err
	}
	if wait := l.take(key, time.Now()); wait > 0 {
		refusal := core.Errorf(wire.CodeRateLimited, "Too many %s have failed, and so has this one. %s", what, core.AsError(err).Detail)
		refusal.RetryAfter = wait
		return refusal
	}
	return err
}

// clientNetwork takes an IPv6 /64 for one client, since one machine can use all of it.
func clientNetwork(remoteAddr string) string {
	remote, err := netip.ParseAddrPort(remoteAddr)
	if err != nil {
		return remoteAddr
	}
	address := remote.Addr().Unmap()
	if address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}
