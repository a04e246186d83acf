package rancher

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

const plantedScript = "#cloud-config\npackage_update: true\nchpasswd:\n  list: root:swordfish\nruncmd:\n  - echo invalid options are not fatal\n"

func scrubberOf(secret string) *Scrubber {
	s := &Scrubber{}
	s.Add(drivers.NewCatalog(nil).ByName("amazonec2"), drivers.Values{
		"ami": drivers.Text("ami-0123456789abcdef0"), "subnetId": drivers.Text("0123456789abcdef0123456789abcdef"),
		"secretKey": drivers.Text(secret), "userdata": drivers.Text(plantedScript), "fieldOfTheFuture": drivers.Text("Zq81xTw"),
	})
	return s
}

func TestScrubberKeepsTheCloudsWordsAndNoSecret(t *testing.T) {
	const secret = "c0rrect horse/Battery+9"
	for said, want := range map[string]string{
		"InvalidAMIID.NotFound: The image id '[ami-0123456789abcdef0]' does not exist": "",
		"InsufficientInstanceCapacity: no m6i.large in eu-west-1b (status code: 500)":  "",
		"no subnet 0123456789abcdef0123456789abcdef":                                   "",
		`{"code": "QuotaExceeded", "limit": 20}`:                                       "",

		"AuthFailure: " + secret + " was refused":                                    "AuthFailure: (hidden) was refused",
		"AuthFailure: C0RRECT%20HORSE%2FBATTERY%2B9 was refused":                     "AuthFailure: (hidden) was refused",
		"AuthFailure: " + base64.StdEncoding.EncodeToString([]byte(secret)) + " too": "AuthFailure: (hidden) too",
		"cannot log in with swordfish today":                                         "cannot log in with (hidden) today",
		"bad script: " + plantedScript:                                               "bad script: (hidden)",
		"got Zq81xTw":                                                                "got (hidden)",

		// These stand for a cloud credential's, which Paddock never sees.
		"used wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY here": "used (hidden) here",
		"ran --vmwarevsphere-password tiger again":           "ran --vmwarevsphere-password (hidden) again",
		"GET https://vc.example.com/?token=abc failed":       "GET (hidden) failed",
		"dial https://root:tiger@vc.example.com failed":      "dial (hidden) failed",
		`{"password": "tiger"}`:                              `{"password": (hidden)`,
	} {
		if want == "" {
			want = said
		}
		if got := scrubberOf(secret).Scrub(said); got != want {
			t.Errorf("%q became %q, want %q", said, got, want)
		}
	}
	if got := scrubberOf(secret).Scrub(strings.Repeat("progress ", 5000) + "Error: Quota"); len(got) > 600 || !strings.HasSuffix(got, "Error: Quota") {
		t.Errorf("a long output became %q", got)
	}
}

func FuzzScrubberLeavesNoSecret(f *testing.F) {
	f.Add("failed with ", "hunter2-and-more", " in it")
	f.Add("key=", "a b c d e f g h", "\n")
	f.Fuzz(func(t *testing.T, before, secret, after string) {
		got := scrubberOf(secret).Scrub(before + secret + after)
		for piece := range strings.SplitSeq(got, hidden) {
			if bare := skeleton(secret); len(bare) > overlap && strings.Contains(skeleton(piece), bare) {
				t.Errorf("%q is left in %q", secret, got)
			}
		}
	})
}
