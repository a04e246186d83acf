package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/store"
)

type storageCommands struct {
	Backup         backupCommand       `cmd:"" help:"Copy the SQLite database to a new file. A server may be running."`
	MarkRestored   markRestoredCommand `cmd:"" help:"Withdraw the consents and deletions in a database that was put back from a volume snapshot. Other restores are noticed without it."`
	MoveToPostgres moveCommand         `cmd:"" help:"Copy the SQLite database into the empty one at PADDOCK_DATABASE_URL. Stop the server first."`
	GenerateKey    generateKeyCommand  `cmd:"" help:"Print a new encryption key."`
	RotateKey      rotateKeyCommand    `cmd:"" help:"Encrypt everything with the first key of PADDOCK_ENCRYPTION_KEY. Servers may be running."`
	Healthcheck    healthcheckCommand  `cmd:"" help:"Succeed if the server on this machine is ready."`
}

func usesPostgres(s app.StoreSettings) bool { return s.DatabaseURL != "" || s.DatabaseURLFile != "" }

// requireDatabase keeps a command from making a new SQLite database where it was to find one.
func requireDatabase(s app.StoreSettings) error {
	if _, err := os.Stat(filepath.Join(s.DataDir, store.SQLiteFile)); err != nil && !usesPostgres(s) {
		return fmt.Errorf("give the same PADDOCK_DATA_DIR or PADDOCK_DATABASE_URL as the server: %w", err)
	}
	return nil
}

func openExisting(ctx context.Context, s app.StoreSettings, log *slog.Logger) (*store.Store, error) {
	if err := requireDatabase(s); err != nil {
		return nil, err
	}
	return s.Open(ctx, log)
}

type backupCommand struct {
	File string `arg:"" help:"The file to make, or - for standard output."`

	app.StoreSettings `embed:""`
}

func (c *backupCommand) Run(ctx context.Context, log *slog.Logger) error {
	if usesPostgres(c.StoreSettings) {
		return errors.New("PADDOCK_DATABASE_URL is set, and this command is for SQLite: back up PostgreSQL with pg_dump")
	}
	err := requireDatabase(c.StoreSettings)
	if err == nil && c.File == "-" {
		err = c.stream(ctx)
	} else if err == nil {
		err = store.Backup(ctx, c.DataDir, c.File)
	}
	if err == nil {
		log.Info("backed up; the encryption key is not in the backup, so keep a copy of it elsewhere", "file", c.File)
	}
	return err
}

// stream is the way out of a container that has no tar.
func (c *backupCommand) stream(ctx context.Context) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("standard output is a terminal, which would damage the backup: send it to a file, and run kubectl or docker exec without -t")
	}
	// The shell has made the file by the umask, which often lets everyone read it.
	if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() {
		_ = os.Stdout.Chmod(0o600) // it may be another user's
	}
	dir, err := os.MkdirTemp("", "paddock-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, store.SQLiteFile)
	if err := store.Backup(ctx, c.DataDir, path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(os.Stdout, file)
	return err
}

type markRestoredCommand struct {
	app.StoreSettings `embed:""`
}

func (c *markRestoredCommand) Run(ctx context.Context, log *slog.Logger) error {
	db, err := openExisting(ctx, c.StoreSettings, log)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.MarkRestored(ctx)
}

type moveCommand struct {
	app.StoreSettings `embed:""`
}

func (c *moveCommand) Run(ctx context.Context, log *slog.Logger) error {
	if !usesPostgres(c.StoreSettings) {
		return errors.New("PADDOCK_DATABASE_URL must name the empty PostgreSQL database to move to")
	}
	from, to, next := c.StoreSettings, c.StoreSettings, "start the server with this PADDOCK_DATABASE_URL"
	from.DatabaseURL, from.DatabaseURLFile = "", ""
	if to.EncryptionKey == "" && to.EncryptionKeyFile == "" {
		to.EncryptionKeyFile = filepath.Join(c.DataDir, app.KeyFile)
		next += ", and with the key in " + to.EncryptionKeyFile + " as PADDOCK_ENCRYPTION_KEY"
	}
	source, err := openExisting(ctx, from, log)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.Open(ctx, log)
	if err != nil {
		return err
	}
	defer target.Close()
	rows, err := source.MoveTo(ctx, target)
	if err == nil {
		_, err = fmt.Printf("Moved %d rows. Now %s.\n", rows, next)
	}
	return err
}

type generateKeyCommand struct{}

func (generateKeyCommand) Run() error {
	_, err := fmt.Println(seal.GenerateKey())
	return err
}

type rotateKeyCommand struct {
	app.StoreSettings `embed:""`
}

func (c *rotateKeyCommand) Run(ctx context.Context, log *slog.Logger) error {
	db, err := openExisting(ctx, c.StoreSettings, log)
	if err != nil {
		return err
	}
	defer db.Close()
	rotation, err := db.RotateKey(ctx)
	if err != nil {
		return err
	}
	if len(rotation.Retired) == 0 {
		return errors.New("there is only one key, so nothing was rotated: set PADDOCK_ENCRYPTION_KEY to the new key, a comma and the old one")
	}
	_, err = fmt.Printf("Encrypted %d values anew. Everything is under the first key (id %s). Remove the others (%s) from the list, but keep them for older backups.\n",
		rotation.Resealed, rotation.Key, strings.Join(rotation.Retired, ", "))
	return err
}
