package app

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/document"
)

func (a *App) listen() (net.Listener, error) {
	s := a.settings
	if public, err := url.Parse(s.PublicURL); s.PublicURL != "" &&
		(err != nil || public.Host == "" || strings.Trim(public.Path, "/") != "" || public.Scheme != "http" && public.Scheme != "https") {
		return nil, errors.New("PADDOCK_PUBLIC_URL must read like https://paddock.example.com, without a path")
	}
	// There is no write timeout, since waits and streams last as long as their callers ask.
	a.server = &http.Server{
		Handler: a.router, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		// Past this limit net/http answers a bare 431, so it is well above the one that the API explains.
		MaxHeaderBytes: 2 * api.MaxQueryBytes,
		ErrorLog:       slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
	}
	scheme := "http"
	if s.TLSCert != "" || s.TLSKey != "" {
		certificate := &certificateFiles{cert: s.TLSCert, key: s.TLSKey}
		if _, err := certificate.get(nil); err != nil {
			return nil, fmt.Errorf("PADDOCK_TLS_CERT_FILE and PADDOCK_TLS_KEY_FILE must name a PEM certificate and its key: %w", err)
		}
		scheme, a.server.TLSConfig = "https", &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
	}
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("PADDOCK_LISTEN: %w", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	a.URL = scheme + "://" + address.String()
	return listener, nil
}

func (a *App) serve(listener net.Listener) error {
	if a.server.TLSConfig != nil {
		return a.server.ServeTLS(listener, "", "")
	}
	return a.server.Serve(listener)
}

// publicURL is the address that browsers use, without a slash at its end.
func (a *App) publicURL() string {
	if a.settings.PublicURL != "" {
		return strings.TrimRight(a.settings.PublicURL, "/")
	}
	return a.URL
}

// certificateFiles picks up a renewed certificate without a restart.
type certificateFiles struct {
	cert, key string

	mu       sync.Mutex
	modified time.Time
	loaded   *tls.Certificate
}

// get keeps the last good certificate while the files are half replaced.
func (c *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.cert)
	if err == nil && (c.loaded == nil || !info.ModTime().Equal(c.modified)) {
		var certificate tls.Certificate
		if certificate, err = c.read(); err == nil {
			c.loaded, c.modified = &certificate, info.ModTime()
		}
	}
	if c.loaded == nil {
		return nil, err
	}
	return c.loaded, nil
}

func (c *certificateFiles) read() (tls.Certificate, error) {
	var pair [2][]byte
	for i, path := range []string{c.cert, c.key} {
		var err error
		if pair[i], err = os.ReadFile(path); err != nil {
			return tls.Certificate{}, err
		}
		// PEM allows any bytes between its blocks, so what is no text is tried as it is.
		if text, err := document.ReadText(pair[i]); err == nil {
			pair[i] = []byte(text)
		}
	}
	return tls.X509KeyPair(pair[0], pair[1])
}
