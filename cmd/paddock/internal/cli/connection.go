package cli

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/document"
)

// connection has no flag for the token itself, which would show in the list of processes.
type connection struct {
	URL            string        `env:"PADDOCK_URL" default:"http://127.0.0.1:8080" help:"The server."`
	TokenFile      string        `env:"PADDOCK_TOKEN_FILE" placeholder:"FILE" help:"A file that holds the token, in place of PADDOCK_TOKEN."`
	CAFile         string        `name:"ca-file" env:"PADDOCK_CA_FILE" placeholder:"FILE" help:"PEM certificates to trust besides the system's."`
	Retries        uint          `env:"PADDOCK_RETRIES" default:"5" help:"How often to try again after a lost reply, 429 or 503."`
	RequestTimeout time.Duration `env:"PADDOCK_REQUEST_TIMEOUT" default:"2m" help:"How long one try may take; 0 is no limit."`
}

func (c *connection) baseURL() (string, error) {
	address, err := url.Parse(strings.TrimSpace(c.URL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" ||
		address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return "", failf(exitUsage, "PADDOCK_URL (--url) must read like https://paddock.example.com, with no user or query.")
	}
	return strings.TrimSuffix(strings.TrimRight(address.String(), "/"), apiPrefix), nil
}

func (c *connection) token() (string, error) {
	token, setting := os.Getenv("PADDOCK_TOKEN"), "PADDOCK_TOKEN"
	if c.TokenFile != "" {
		setting = "PADDOCK_TOKEN_FILE (--token-file)"
		var err error
		if token, err = readSetting(setting, c.TokenFile); err != nil {
			return "", err
		}
	}
	switch token = strings.TrimSpace(token); {
	case token == "":
		return "", failf(exitDenied, "There is no token. Set PADDOCK_TOKEN, or PADDOCK_TOKEN_FILE to a file that holds one.")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", failf(exitUsage, "%s must hold the token alone: one word of ASCII.", setting)
	}
	return token, nil
}

func (c *connection) transport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if c.CAFile == "" {
		return transport, nil
	}
	const setting = "PADDOCK_CA_FILE (--ca-file)"
	certificates, err := readSetting(setting, c.CAFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(certificates)) {
		return nil, failf(exitUsage, "%s holds no PEM certificate.", setting)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// readSetting leaves the path out of its errors: it may be a token, set by mistake.
func readSetting(setting, path string) (string, error) {
	var text string
	data, err := os.ReadFile(path)
	if err == nil {
		text, err = document.ReadText(data)
	}
	if err != nil {
		return "", failf(exitUsage, "%s cannot be read: %v.", setting, bareCause(err))
	}
	return text, nil
}
