package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/version"
)

// connection has no flag for the token itself, which would show in the list of processes.
type connection struct {
	URL            string        `env:"PADDOCK_URL" default:"http://127.0.0.1:8080" help:"The server."`
	TokenFile      string        `env:"PADDOCK_TOKEN_FILE" placeholder:"FILE" help:"A file that holds the token, in place of PADDOCK_TOKEN."`
	CAFile         string        `name:"ca-file" env:"PADDOCK_CA_FILE" placeholder:"FILE" help:"PEM certificates to trust besides the system's."`
	Retries        uint          `env:"PADDOCK_RETRIES" default:"5" help:"How often to try again after a lost reply, 429, 502, 503 or 504."`
	RequestTimeout time.Duration `env:"PADDOCK_REQUEST_TIMEOUT" default:"2m" help:"How long one try may take; 0 is no limit."`
}

// connect sets the session's api. It sends nothing.
func (s *session) connect() error {
	if s.api != nil {
		return nil
	}
	c := s.connection
	token, setting := os.Getenv("PADDOCK_TOKEN"), "PADDOCK_TOKEN"
	var err error
	if c.TokenFile != "" {
		setting = "PADDOCK_TOKEN_FILE (--token-file)"
		if token, err = readSetting(setting, c.TokenFile); err != nil {
			return err
		}
	}
	transport, err := c.transport()
	if err != nil {
		return err
	}
	s.api, err = client.New(c.URL, token, client.WithTransport(transport), client.WithRetries(c.Retries), client.WithTimeout(c.RequestTimeout),
		client.WithUserAgent("paddock/"+version.String()), client.WithRetryHook(s.showRetry))
	switch {
	case errors.Is(err, client.ErrInvalidURL):
		return failf(exitUsage, "PADDOCK_URL (--url) must read like https://paddock.example.com, with no user or query.")
	case err != nil && strings.TrimSpace(token) == "":
		return failf(exitDenied, "There is no token. Set PADDOCK_TOKEN, or PADDOCK_TOKEN_FILE to a file that holds one.")
	case err != nil:
		return failf(exitUsage, "%s must hold the token alone: one word of ASCII.", setting)
	}
	return nil
}

func (s *session) showRetry(retry client.Retry) {
	const worthAWarning = 3
	switch {
	case !retry.Stream:
		s.log.status("Trying again: " + inWords(retry.Err))
	case retry.Failures == worthAWarning:
		s.log.line("warning: %s Still trying.", inWords(retry.Err))
	}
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
