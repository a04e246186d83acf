// Package apptest starts whole Paddock servers for tests, and calls them over HTTP.
package apptest

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/seal"
)

// AdminToken is the admin token of every server that Settings describes.
const AdminToken = "admin-token-for-tests-0123456789"

// Server is a Paddock running in the test's process. Its Client calls as the admin.
type Server struct {
	Client
	App      *app.App
	Settings app.Settings
	Log      *Log

	closed bool
}

// Settings describes a server on a free loopback port. An empty databaseURL means SQLite, and a
// nil rancher none.
func Settings(t testing.TB, databaseURL string, rancher *sandbox.Rancher) app.Settings {
	t.Helper()
	settings := app.DefaultSettings()
	settings.Listen, settings.DataDir, settings.DatabaseURL = "127.0.0.1:0", t.TempDir(), databaseURL
	settings.EncryptionKey, settings.AdminToken, settings.RateLimit = seal.GenerateKey(), AdminToken, 0
	if rancher != nil {
		settings.RancherURL, settings.RancherToken = rancher.URL, rancher.Token()
	}
	if rancher != nil && len(rancher.CA) > 0 {
		settings.RancherCAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(settings.RancherCAFile, rancher.CA, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return settings
}

// Start runs a server until the test ends. Its log is shown if the test fails.
func Start(t testing.TB, settings app.Settings) *Server {
	t.Helper()
	s := &Server{Client: Client{T: t, Token: settings.AdminToken}, Settings: settings, Log: &Log{}}
	s.Restart()
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("the end of the server's log:\n%s", s.Log.Tail())
		}
	})
	return s
}

// Stop shuts the server down, if it is running.
func (s *Server) Stop() {
	if s.App != nil && !s.closed {
		s.closed = true
		HTTP.CloseIdleConnections()
		if err := s.App.Close(); err != nil {
			s.T.Errorf("close the server: %v", err)
		}
	}
}

// Restart starts the server again, with its Settings as they now are and on a new port.
func (s *Server) Restart() {
	s.T.Helper()
	s.Stop()
	started, err := app.Start(s.T.Context(), s.Settings, slog.New(slog.NewTextHandler(s.Log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	if err != nil {
		s.T.Fatalf("start the server: %v", err)
	}
	s.App, s.URL, s.closed = started, started.URL, false
}

// Log is a buffer that a server may write while a test reads it.
type Log struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}

// Tail gives the last few kilobytes.
func (l *Log) Tail() string {
	text := l.String()
	return text[max(0, len(text)-4000):]
}
