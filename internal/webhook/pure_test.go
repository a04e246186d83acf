package webhook

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/paddock/paddock/internal/document"
)

func TestGitHubsPublishedExampleVerifies(t *testing.T) {
	header := http.Header{"X-Hub-Signature-256": {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}
	if !schemes[GitHub].accepts(Secrets{Secret: "It's a Secret to Everybody"}, header, []byte("Hello, World!"), time.Now()) {
		t.Fatal("it does not")
	}
}

func TestThePublishedStandardExampleIsSignedAlikeAndHoldsForFiveMinutesEitherWay(t *testing.T) {
	secrets, body, at := Secrets{Secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}, []byte(`{"test": 2432232314}`), time.Unix(1614265330, 0)
	header := http.Header{}
	if err := sign(header, secrets, "msg_p5jXN8AQM9LWM0D4loKWxJek", body, at); err != nil || header.Get("webhook-signature") != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Fatalf("signing gave %v, %v", header, err)
	}
	for seconds, want := range map[time.Duration]bool{-301: false, -300: true, 0: true, 300: true, 301: false} {
		if got := schemes[Standard].accepts(secrets, header, body, at.Add(seconds*time.Second)); got != want {
			t.Errorf("after %d seconds it is accepted: %v", seconds, got)
		}
	}
}

func TestOnlyPublicOrAllowedAddressesArePermitted(t *testing.T) {
	allowed, err := ParseNetworks(" 10.20.0.0/16, 192.168.1.7 fd12::/64,")
	if err != nil {
		t.Fatal(err)
	}
	for want, addresses := range map[bool]string{
		true: "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 10.20.3.4 ::ffff:10.20.3.4 192.168.1.7 fd12::1",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.21.0.1 172.16.0.1 192.168.1.8 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 " +
			"198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 " +
			"64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := allowed.permit(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s is permitted: %v", address, got)
			}
		}
	}
}

func TestAnIPv4AddressIsJudgedAlikeInEverySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address")))
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			if other := netip.MustParseAddr(prefix + plain.String()); Networks(nil).permit(other) != Networks(nil).permit(plain) {
				t.Fatalf("%s and %s differ", plain, other)
			}
		}
	})
}

func TestRetriesBeginWithinFiveSecondsAndLastOverTwoDays(t *testing.T) {
	if first := retryDelay(1, 0, 1) + time.Second; first > 5*time.Second {
		t.Errorf("the first retry may take %s", first)
	}
	var total time.Duration
	for attempts := 1; retryDelay(attempts, 0, 0) > 0; attempts++ {
		total += retryDelay(attempts, 0, 0)
	}
	if total < 2*day {
		t.Errorf("retries may end after %s", total)
	}
}

func TestRetryAfterOnlyLengthensAPauseAndByAnHourAtMost(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 2 * time.Second, "soon": 2 * time.Second, "-5": 2 * time.Second, "0": 2 * time.Second, "90": 90 * time.Second, "4000000000": time.Hour,
		"Thu, 01 Jan 2026 00:10:00 GMT": 10 * time.Minute, "Wed, 01 Jan 2025 00:00:00 GMT": 2 * time.Second,
	} {
		if got := retryDelay(1, retryAfter(header, now), 0); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}

func FuzzACallNeverWidensItsReceiversSelector(f *testing.F) {
	for _, seed := range []string{"team=a", "!image", ",", "a in (b", "),image!=x", "image=debian", "a=", "a,", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, narrowing string) {
		body := document.NewMap(document.Member{Key: "labelSelector", Value: document.NewString(narrowing)})
		at, _, err := targetOf(&Receiver{Action: Delete, LabelSelector: "image=ubuntu"}, body)
		if err != nil {
			return
		}
		selector, err := labels.Parse(at.selector)
		if err != nil {
			t.Fatalf("%q was accepted: %v", at.selector, err)
		}
		if requirements, _ := selector.Requirements(); !strings.Contains(","+labels.NewSelector().Add(requirements...).String()+",", ",image=ubuntu,") {
			t.Fatalf("%q lost the receiver's condition", at.selector)
		}
	})
}

func FuzzAMaskedURLShowsNoUserOrQuery(f *testing.F) {
	for _, seed := range []string{"https://a:b@c/d?e=f", "https://a@b@c/d@e?f@g", "http://a?b/c", "HTTPS://a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		var found faults
		if Networks(nil).checkURL(address, &found); len(found) > 0 {
			return
		}
		masked, err := url.Parse(MaskURL(address))
		if err != nil || masked.User != nil && masked.User.Username() != "(secret)" || masked.RawQuery != "" && masked.RawQuery != "(secret)" {
			t.Fatalf("%q reads as %q: %v", address, MaskURL(address), err)
		}
	})
}
