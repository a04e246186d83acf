package rancher

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/drivers"
)

const deniedBy = `admission webhook "rules.example.com" denied the request: `

func TestRefusalsKeepWhatHelps(t *testing.T) {
	causes := func(list ...tree) tree { return tree{"causes": list} }
	for want, reply := range map[string]http.HandlerFunc{
		": metadata.annotations is too long (may not be more than 262144 bytes); size has the wrong type (must be of type string).": refuse(422, "Invalid", "", causes(
			tree{"reason": "FieldValueTypeInvalid", "field": "size", "message": `Invalid value: "integer": size in body must be of type string: "integer"`},
			tree{"reason": "FieldValueTooLong", "field": "metadata.annotations", "message": "Too long: may not be more than 262144 bytes"})),
		`rules.example.com refused the change: the label "team" is required.`: refuse(400, "", deniedBy+`the label "team" is required`, nil),
		"change: the password (hidden) is too weak.":                          refuse(400, "", deniedBy+"the password hunter2 is too weak", nil),
		"change: denied, see request (hidden) at (hidden).":                   refuse(403, "", deniedBy+"denied, see request 1b4e28ba-2fa1-11d2 at 10:42:07", nil),
		"policy sizes refused the change: too big.":                           refuse(422, "Invalid", `digitaloceanconfigs "web" is forbidden: ValidatingAdmissionPolicy 'sizes' with binding 'all' denied request: too big`, nil),
		"config: cannot decode (hidden) as a string.":                         refuse(400, "BadRequest", `cannot decode "a \"stranger's\" secret" as a string`, nil),
	} {
		object := liveConfig()
		object.Fields = drivers.Values{"accessToken": drivers.Text("hunter2")}
		_, err := scripted(t, reply).Create(t.Context(), ocean, object)
		if wantReason(t, err, Refused); !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want it to hold %q", err, want)
		}
	}
}

var escapes = []func(string) string{
	func(s string) string { return s },
	strconv.Quote,
	strconv.QuoteToASCII,
	url.QueryEscape,
	html.EscapeString,
	strings.ToUpper,
	func(s string) string { return string(must(json.Marshal(s))) },
	func(s string) string { return fmt.Sprintf("%v", tree{"value": s}) },
	func(s string) string { return string(must(json.Marshal(tree{"value": s}))) },
	func(s string) string { return strings.ReplaceAll(s, "\n", "\n    ") },
	func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" },
}

func TestNoRefusalQuotesASensitiveValue(t *testing.T) {
	var reply atomic.Value
	client := scripted(t, func(w http.ResponseWriter, r *http.Request) { reply.Load().(http.HandlerFunc)(w, r) })
	// Pieces are made of letters that the messages' own words never pair, so a pair is a leak.
	piece := rapid.StringMatching(`[qzxjQZXJ]{2,9}`)
	gap := rapid.SampledFrom([]string{" ", "\n", "\r\n", "\t", `"`, "'", `\`, ": ", "<", "&", "é", "😀", "\x01", "-", "/", "=", "%", "{", "}"})

	rapid.Check(t, func(rt *rapid.T) {
		secret := piece.Draw(rt, "piece")
		for range rapid.IntRange(0, 12).Draw(rt, "pieces") {
			secret += gap.Draw(rt, "gap") + piece.Draw(rt, "piece")
		}
		quotation := secret
		if len(secret) > 40 && rapid.Bool().Draw(rt, "cut short") {
			quotation = secret[:30] + "..."
		}
		for _, escape := range rapid.SliceOfN(rapid.SampledFrom(escapes), 0, 3).Draw(rt, "escapes") {
			quotation = escape(quotation)
		}
		reply.Store(rapid.SampledFrom([]http.HandlerFunc{
			refuse(400, "", deniedBy+"the value "+quotation+" is not allowed", nil),
			refuse(403, "Forbidden", deniedBy+"bad:"+quotation+", sent with "+testToken, nil),
			refuse(400, "BadRequest", "cannot handle "+quotation, nil),
			refuse(422, "Invalid", "patch: Invalid value: "+quotation, tree{"causes": []tree{{"reason": "FieldValueInvalid", "field": "patch", "message": "Invalid value: " + quotation}}}),
			refuse(403, "Forbidden", quotation, nil),
			refuse(409, "Conflict", quotation, nil),
			refuse(500, "InternalError", quotation, nil),
			page(400, "text/plain", quotation),
			page(200, "application/json", quotation),
		}).Draw(rt, "reply"))

		value := rapid.SampledFrom([]drivers.Value{
			drivers.Text(secret), drivers.List("other", secret), drivers.Text(base64.StdEncoding.EncodeToString([]byte(secret))),
		}).Draw(rt, "value")
		fields := drivers.Values{rapid.SampledFrom([]string{"accessToken", "userdata", "unknownToTheDriver"}).Draw(rt, "field"): value}
		object := liveConfig()
		var err error
		switch rapid.IntRange(0, 3).Draw(rt, "write") {
		case 0:
			_, err = client.Update(t.Context(), ocean, object, Patch{Fields: fields})
		case 1:
			object.Fields = fields
			_, err = client.Update(t.Context(), ocean, object, Patch{})
		case 2:
			object.Fields = fields
			_, err = client.Create(t.Context(), ocean, object)
		default:
			object.Fields = fields
			if err = client.Delete(t.Context(), ocean, object); err == nil {
				return // a delete's reply is not read
			}
		}
		message := strings.ToLower(err.Error())
		for i := range len(message) - 1 {
			if strings.Trim(message[i:i+2], "qzxj") == "" {
				rt.Fatalf("%q leaks %q, quoted as %q", err, secret, quotation)
			}
		}
	})
}

func FuzzScrubNeverKeepsTheSecret(f *testing.F) {
	f.Add("the value ", "p@ss word\n", " is weak")
	f.Fuzz(func(t *testing.T, before, secret, after string) {
		bare := skeleton(secret)
		for kept := range strings.SplitSeq(scrub(before+secret+after, []string{secret}), hidden) {
			if bare != "" && strings.Contains(skeleton(kept), bare) {
				t.Errorf("kept %q of the secret %q", kept, secret)
			}
		}
	})
}
