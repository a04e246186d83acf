package access

import (
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

func TestALimiterGivesItsCountAndRefusalsCostNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 50).Draw(t, "count")
		l, now := newLimiter(count, time.Hour), time.Now()
		var wait time.Duration
		for i := range count + rapid.IntRange(1, 50).Draw(t, "excess") {
			if wait = l.take("a", now); (wait > 0) != (i >= count) {
				t.Fatalf("turn %d waits %v", i, wait)
			}
		}
		if wait > time.Hour/time.Duration(count)+time.Millisecond || l.take("a", now.Add(wait+time.Millisecond)) > 0 || l.take("b", now) > 0 {
			t.Fatalf("the wait of %v is too long or too short, or binds another key", wait)
		}
	})
}

func TestALimiterHoldsBoundedMemory(t *testing.T) {
	l := newLimiter(1, time.Hour)
	for i := range maxBuckets + 100 {
		l.take(strconv.Itoa(i), time.Now())
	}
	if held := len(l.buckets.Keys()); held != maxBuckets {
		t.Errorf("it holds %d buckets", held)
	}
}

func TestClientsAreToldApartByNetwork(t *testing.T) {
	for remote, want := range map[string]string{
		"192.0.2.1:80": "192.0.2.1", "[::ffff:192.0.2.1]:81": "192.0.2.1", "[2001:db8:1:2:3::4]:80": "2001:db8:1:2::/64", "[fe80::1%eth0]:80": "fe80::/64",
	} {
		if got := clientNetwork(remote); got != want {
			t.Errorf("%s is %s, want %s", remote, got, want)
		}
	}
}

func TestOnlyHTTPSAndLoopbackAreConfidential(t *testing.T) {
	for text, want := range map[string]bool{
		"https://issuer.invalid": true, "http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1": true,
		"http://issuer.invalid": false, "http://localhost.invalid": false, "http://192.0.2.1": false, "https:///path": false, "ftp://localhost": false, "": false,
	} {
		if address, err := url.Parse(text); err != nil || confidential(address) != want {
			t.Errorf("%q should give %v (%v)", text, want, err)
		}
	}
}

func TestAWithdrawnKeyIsDroppedInTimeThoughNoNewOneIsSeen(t *testing.T) {
	issuer := oidctest.Start(t)
	p, jwt := &provider{Issuer: Issuer{URL: issuer.URL}, log: slog.New(slog.DiscardHandler)}, issuer.JWT(nil)
	valid := func() bool {
		_, err := p.verify(t.Context(), jwt, oidctest.ClientID)
		return err == nil
	}
	if !valid() {
		t.Fatal("the JWT is not valid to begin with")
	}
	issuer.RotateKey()
	p.known.at = p.known.at.Add(-keyLifetime)
	testenv.Eventually(t, "the key to be dropped", func() bool { return !valid() })
}

func FuzzLocalPathStaysOnThisSite(f *testing.F) {
	for _, seed := range []string{
		"/configs?q=a", "", "//other.invalid", `/\other.invalid`, "/\t/other.invalid", "https://other.invalid", "other", "/#\r\nLocation: x", `/a/../\other.invalid`,
	} {
		f.Add(seed)
	}
	base := &url.URL{Scheme: "https", Host: "paddock.invalid"}
	f.Fuzz(func(t *testing.T, next string) {
		path := LocalPath(next)
		target, err := base.Parse(strings.ReplaceAll(path, `\`, "/"))
		if err != nil || target.Host != base.Host || target.Scheme != base.Scheme || strings.ContainsAny(path, "\t\r\n") {
			t.Errorf("%q gives %q (%v)", next, path, err)
		}
	})
}
