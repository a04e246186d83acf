package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paddock/paddock/internal/document"
)

// Scheme is how a sender proves that a call is its own.
type Scheme string

// The schemes.
const (
	Standard Scheme = "standard"
	GitHub   Scheme = "github"
	GitLab   Scheme = "gitlab"
	Port     Scheme = "port"
)

// tolerance is how far a signed time may be from this server's, either way.
const tolerance = 5 * time.Minute

const day = 24 * time.Hour

// scheme is all that differs between senders.
type scheme struct {
	form   secretForm
	verify func(key []byte, header http.Header, body []byte) bool
	// timeHeader holds Unix seconds that the signature covers, if there is such a header.
	timeHeader string
	// identify gives the signed part that tells one delivery from another, and what kind of part it is.
	// Anyone could change a part that is not signed.
	identify func(header http.Header, body []byte) (kind string, part []byte)
	// keepAnswer is how long a repeat is given the first answer.
	keepAnswer time.Duration
}

var schemes = map[Scheme]scheme{
	Standard: {standardSecret, verifyStandard, standardwebhooks.HeaderWebhookTimestamp, byID, 30 * day},
	GitHub:   {plainSecret, verifyGitHub, "", byBody, 30 * day},
	GitLab:   {plainSecret, verifyGitLab, "", byBody, 30 * day},
	Port:     {plainSecret, verifyPort, portTimeHeader, byRunOrTime, day},
}

const portTimeHeader = "X-Port-Timestamp"

// accepts reports whether a call is fresh, and made with either secret.
func (s scheme) accepts(secrets Secrets, header http.Header, body []byte, now time.Time) bool {
	signed := slices.ContainsFunc(secrets.all(), func(secret string) bool { return s.verify(s.form.key(secret), header, body) })
	if s.timeHeader == "" {
		return signed
	}
	seconds, err := strconv.ParseInt(header.Get(s.timeHeader), 10, 64)
	return signed && err == nil && seconds >= now.Add(-tolerance).Unix() && seconds <= now.Add(tolerance).Unix()
}

// deliveryKey is the same for every repeat of a call. Receipts hold it, so it is a storage format.
func (s scheme) deliveryKey(header http.Header, body []byte) string {
	kind, part := s.identify(header, body)
	sum := sha256.Sum256(part)
	return kind + ":" + hex.EncodeToString(sum[:])
}

func byID(header http.Header, _ []byte) (string, []byte) {
	return "id", []byte(header.Get(standardwebhooks.HeaderWebhookID))
}

func byBody(_ http.Header, body []byte) (string, []byte) { return "body", body }

// byRunOrTime takes a body that names its run for one delivery, though a retry is signed at a new time.
func byRunOrTime(header http.Header, body []byte) (string, []byte) {
	sent, _ := document.ReadOne(body) // what cannot be read as one document names no run
	for _, node := range []*document.Node{sent.Get("runId"), sent.Get("context").Get("runId")} {
		if run, _ := node.Scalar(); run != "" {
			return byBody(header, body)
		}
	}
	return "time", slices.Concat([]byte(header.Get(portTimeHeader)+"."), body)
}

func verifyStandard(key []byte, header http.Header, body []byte) bool {
	verifier, err := standardwebhooks.NewWebhookRaw(key)
	return err == nil && verifier.VerifyIgnoringTimestamp(body, header) == nil
}

func verifyGitHub(key []byte, header http.Header, body []byte) bool {
	return sameText(header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(mac(key, body)))
}

// verifyGitLab compares digests, so that the time taken does not tell the token's length either.
func verifyGitLab(key []byte, header http.Header, _ []byte) bool {
	return hmac.Equal(mac(key, []byte(header.Get("X-Gitlab-Token"))), mac(key, key))
}

func verifyPort(key []byte, header http.Header, body []byte) bool {
	signature := mac(key, []byte(header.Get(portTimeHeader)+"."), body)
	return sameText(header.Get("X-Port-Signature"), "v1,"+base64.StdEncoding.EncodeToString(signature))
}

func mac(key []byte, parts ...[]byte) []byte {
	sum := hmac.New(sha256.New, key)
	for _, part := range parts {
		sum.Write(part)
	}
	return sum.Sum(nil)
}

func sameText(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// sign sets the headers of Standard Webhooks, with one signature for each secret.
func sign(header http.Header, secrets Secrets, id string, body []byte, now time.Time) error {
	var signatures []string
	for _, secret := range secrets.all() {
		signer, err := standardwebhooks.NewWebhookRaw(standardSecret.key(secret))
		if err != nil {
			return err
		}
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		signatures = append(signatures, signature)
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}
