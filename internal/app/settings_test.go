package app_test

import (
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func refusesToStart(t *testing.T, settings app.Settings, mentions string) {
	t.Helper()
	server, err := app.Start(t.Context(), settings, slog.New(slog.DiscardHandler))
	switch {
	case err == nil:
		t.Errorf("the server started, and closed with %v; want an error that mentions %s", server.Close(), mentions)
	case !strings.Contains(err.Error(), mentions):
		t.Errorf("the error does not mention %s: %v", mentions, err)
	case strings.Contains(err.Error(), secret):
		t.Errorf("the error holds a secret: %v", err)
	}
}

func TestAWrongSettingStopsStartUpAndIsNamed(t *testing.T) {
	t.Parallel()
	rancher, missing, text := sandboxtest.Memory(t), filepath.Join(t.TempDir(), "missing"), fileOf(t, secret)
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for _, wrong := range []struct {
		name, setting string
		set           func(*app.Settings)
	}{
		{"a port alone", "LISTEN", func(s *app.Settings) { s.Listen = "8080" }},
		{"a port in use", "LISTEN", func(s *app.Settings) { s.Listen = taken.Addr().String() }},
		{"no scheme", "PUBLIC_URL", func(s *app.Settings) { s.PublicURL = "paddock.example.com" }},
		{"a path", "PUBLIC_URL", func(s *app.Settings) { s.PublicURL = "https://example.com/paddock" }},
		{"no key", "TLS_KEY_FILE", func(s *app.Settings) { s.TLSCert = text }},
		{"no certificate", "TLS_CERT_FILE", func(s *app.Settings) { s.TLSKey = text }},
		{"not PEM", "TLS_CERT_FILE", func(s *app.Settings) { s.TLSCert, s.TLSKey = text, text }},
		{"a file", "DATA_DIR", func(s *app.Settings) { s.DataDir = text }},
		{"a file, with no key set", "DATA_DIR", func(s *app.Settings) { s.DataDir, s.EncryptionKey = text, "" }},
		{"another engine", "DATABASE_URL", func(s *app.Settings) { s.DatabaseURL = "mysql://u:" + secret + "@127.0.0.1/db" }},
		{"a bare percent sign", "DATABASE_URL", func(s *app.Settings) { s.DatabaseURL = "postgres://u:" + secret + "%@127.0.0.1:x/db" }},
		{"nothing there", "DATABASE_URL", func(s *app.Settings) { s.DatabaseURL = "postgres://u:" + secret + "@" + testenv.FreeAddress() + "/db" }},
		{"missing", "DATABASE_URL_FILE", func(s *app.Settings) { s.DatabaseURLFile = missing }},
		{"unset with PostgreSQL", "ENCRYPTION_KEY", func(s *app.Settings) { s.DatabaseURL, s.EncryptionKey = "postgres://"+testenv.FreeAddress(), "" }},
		{"not base64", "ENCRYPTION_KEY", func(s *app.Settings) { s.EncryptionKey = secret + "!" }},
		{"short", "ENCRYPTION_KEY", func(s *app.Settings) { s.EncryptionKey = "c2hvcnQ=" }},
		{"beside the value", "ENCRYPTION_KEY_FILE", func(s *app.Settings) { s.EncryptionKeyFile = text }},
		{"empty", "ENCRYPTION_KEY_FILE", func(s *app.Settings) { s.EncryptionKey, s.EncryptionKeyFile = "", fileOf(t, "\n") }},
		{"too short", "AUDIT_RETENTION", func(s *app.Settings) { s.AuditRetention = 90 * time.Second }},
		{"no scheme", "RANCHER_URL", func(s *app.Settings) { s.RancherURL = strings.TrimPrefix(rancher.URL, "http://") }},
		{"unset beside a token", "RANCHER_URL", func(s *app.Settings) { s.RancherURL = "" }},
		{"unset", "RANCHER_TOKEN", func(s *app.Settings) { s.RancherToken = "" }},
		{"missing", "RANCHER_TOKEN_FILE", func(s *app.Settings) { s.RancherToken, s.RancherTokenFile = "", missing }},
		{"missing", "RANCHER_CA_FILE", func(s *app.Settings) { s.RancherCAFile = missing }},
		{"zero", "RANCHER_CONCURRENCY", func(s *app.Settings) { s.RancherConcurrency = 0 }},
		{"the token in place of its file", "ADMIN_TOKEN_FILE", func(s *app.Settings) { s.AdminToken, s.AdminTokenFile = "", secret }},
		{"no text", "ADMIN_TOKEN_FILE", func(s *app.Settings) { s.AdminToken, s.AdminTokenFile = "", fileOf(t, secret+"\x00") }},
		{"a folder", "ADMIN_TOKEN_FILE", func(s *app.Settings) { s.AdminToken, s.AdminTokenFile = "", t.TempDir() }},
		{"negative", "RATE_LIMIT", func(s *app.Settings) { s.RateLimit = -1 }},
	} {
		t.Run(wrong.setting+"/"+wrong.name, func(t *testing.T) {
			settings := apptest.Settings(t, "", rancher)
			wrong.set(&settings)
			refusesToStart(t, settings, "PADDOCK_"+wrong.setting)
		})
	}
	settings := apptest.Settings(t, "", rancher)
	settings.RancherCAFile = text
	refusesToStart(t, settings, "_CA_FILE")
}

func TestSecretsAreReadFromFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Start(t, sandbox.Options{TLS: true})
	server := apptest.Start(t, apptest.Settings(t, testenv.PostgresURL(t), rancher))
	first := server.Create(droplet("first"))
	asValues := server.Settings
	for name, saved := range map[string]encoding.Encoding{
		"utf-8": unicode.UTF8BOM, "utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		server.Settings = asValues
		s := &server.Settings
		for value, file := range map[*string]*string{
			&s.DatabaseURL: &s.DatabaseURLFile, &s.EncryptionKey: &s.EncryptionKeyFile, &s.AdminToken: &s.AdminTokenFile, &s.RancherToken: &s.RancherTokenFile,
		} {
			content, err := saved.NewEncoder().String(*value + " \r\n")
			if err != nil {
				t.Fatal(err)
			}
			*file, *value = fileOf(t, content), ""
		}
		server.Restart()
		server.Get(first)
		server.Create(droplet(name))
	}
}

func TestAGeneratedKeyIsKeptAndNeverMadeAgain(t *testing.T) {
	t.Parallel()
	settings := apptest.Settings(t, "", nil)
	settings.DataDir, settings.EncryptionKey = filepath.Join(settings.DataDir, "new", "data"), ""
	server := apptest.Start(t, settings)
	config := accept(server.Client, "web")
	server.Restart()
	server.Get(config)
	server.Stop()

	key := filepath.Join(settings.DataDir, app.KeyFile)
	for _, path := range []string{settings.DataDir, key} {
		if mode := must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, mode)
		}
	}
	check(t, os.Remove(key))
	refusesToStart(t, settings, "restore that file")
	settings.EncryptionKey = seal.GenerateKey()
	refusesToStart(t, settings, "wrong encryption key")
}

func TestAnUnreachableRancherDoesNotStopStartUp(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	rancher.SetFault(sandbox.Down)
	server := apptest.Start(t, apptest.Settings(t, "", rancher))
	if status, body := fetch(t, server.URL+"/readyz"); status != http.StatusOK {
		t.Errorf("/readyz answered %d: %s", status, body)
	}
	config := accept(server.Client, "web")
	rancher.SetFault(sandbox.Healthy)
	server.AwaitState(config, wire.StateReady, "")
}
