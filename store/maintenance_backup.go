package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes the SQLite database in dir, as it was at one moment, to a new file that only its
// owner can read. A server may be running. It needs no key and migrates nothing, so any release
// can back up any other's database.
func Backup(ctx context.Context, dir, target string) error {
	source, err := filepath.Abs(filepath.Join(dir, SQLiteFile))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(target); err == nil {
		return fmt.Errorf("%s exists, and a backup replaces nothing: name a new file", target)
	}
	db, err := sql.Open("sqlite", sqliteAddress(source)+"&mode=ro")
	if err != nil {
		return err
	}
	defer db.Close()

	// The target's name appears only on a whole backup.
	partial, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	// SQLite would read a relative name that begins with "file:" as a URI.
	path, err := filepath.Abs(partial.Name())
	if err == nil {
		_, err = db.ExecContext(ctx, `VACUUM INTO $1`, path)
	}
	if err == nil {
		err = stamp(ctx, path)
	}
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("copy %s: %w", source, err)
	}
	return os.Rename(path, target)
}

func stamp(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", sqliteAddress(path))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprint("PRAGMA user_version = ", backupStamp))
	return errors.Join(err, db.Close())
}
