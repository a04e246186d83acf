package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/store"
)

// KeyFile is the name, in the data folder, of the key that is generated when none is set.
const KeyFile = "encryption.key"

// StoreSettings say which database to open. The server's other commands take them too.
type StoreSettings struct {
	DataDir           string `default:"paddock-data" help:"The folder for the SQLite file and a generated key."`
	DatabaseURL       string `name:"database-url" placeholder:"URL" help:"A postgres:// URL. Unset, the database is SQLite."`
	DatabaseURLFile   string `name:"database-url-file" placeholder:"FILE" help:"A file that holds the database URL."`
	EncryptionKey     string `placeholder:"KEYS" help:"Base64 of 32 bytes, or a comma-separated list, newest first. Required with PostgreSQL."`
	EncryptionKeyFile string `placeholder:"FILE" help:"A file that holds the encryption key."`

	// Clock is nil outside tests.
	Clock core.Clock `kong:"-"`
}

// Open opens the database.
func (s StoreSettings) Open(ctx context.Context, log *slog.Logger) (*store.Store, error) {
	url, err := secretSetting("PADDOCK_DATABASE_URL", s.DatabaseURL, s.DatabaseURLFile)
	if err != nil {
		return nil, err
	}
	keys, err := s.keyring(url != "")
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, store.Options{URL: url, Dir: s.DataDir, Keys: keys, Log: log, Clock: s.Clock, Route: webhook.NewRouter()})
}

func (s StoreSettings) keyring(postgres bool) (*seal.Keyring, error) {
	keys, err := secretSetting("PADDOCK_ENCRYPTION_KEY", s.EncryptionKey, s.EncryptionKeyFile)
	if err == nil && keys == "" {
		if postgres {
			return nil, errors.New("PADDOCK_ENCRYPTION_KEY is required with PostgreSQL: make one with `openssl rand -base64 32`, and keep it safe")
		}
		keys, err = generatedKey(s.DataDir)
	}
	if err != nil {
		return nil, err
	}
	ring, err := seal.ParseKeys(keys)
	if err != nil {
		return nil, fmt.Errorf("PADDOCK_ENCRYPTION_KEY: %w", err)
	}
	return ring, nil
}

// generatedKey reads the data folder's key, and makes one only if there is no database yet.
func generatedKey(dir string) (string, error) {
	path := filepath.Join(dir, KeyFile)
	key, err := readText(path)
	if errors.Is(err, os.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, store.SQLiteFile)); err == nil {
			return "", fmt.Errorf("%s holds a database but not its %s: restore that file, or set PADDOCK_ENCRYPTION_KEY", dir, KeyFile)
		}
		if err = writeKey(path); err == nil {
			key, err = readText(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("PADDOCK_DATA_DIR: %s: %w", path, err)
	}
	return key, nil
}

// writeKey leaves either a whole key on disk or none, whenever the process dies.
func writeKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), KeyFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(seal.GenerateKey() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace the key of a process that started at the same moment.
	if err := os.Link(file.Name(), path); err == nil || errors.Is(err, os.ErrExist) {
		return nil
	}
	return os.Rename(file.Name(), path)
}

// upgrade indexes and masks what is stored by the drivers as they are now known.
func (a *App) upgrade(ctx context.Context) error {
	known, err := a.Surveyor.Known(ctx)
	if err != nil {
		return err
	}
	return a.Store.Upgrade(ctx, known.Catalog)
}

// prune is the leader's housekeeping.
func (a *App) prune(ctx context.Context) {
	for {
		if err := a.Store.Prune(ctx, time.Now(), a.settings.AuditRetention); err != nil && ctx.Err() == nil {
			a.log.Warn("could not delete expired records", "cause", err)
		}
		// Rancher may have described a field anew, or a replica of the release before may have written.
		if err := a.upgrade(ctx); err != nil && ctx.Err() == nil {
			a.log.Warn("could not bring what is stored up to date", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Minute):
		}
	}
}
