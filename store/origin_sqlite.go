package store

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/djherbis/times"

	"github.com/paddock/paddock/internal/core"
)

// placeSQL leaves out the path and the device, which a moved folder or a volume mounted anew changes.
// A new file may get the number of one that was deleted, but not its time of birth.
func (d *sqlite) placeSQL(context.Context) (string, error) {
	info, statErr := os.Stat(d.path)
	stamps, err := times.Stat(d.path)
	if err := errors.Join(statErr, err); err != nil {
		return "", err
	}
	facts := place{"file number": fileNumber(info)}
	if stamps.HasBirthTime() {
		facts["time of birth"] = strconv.FormatInt(stamps.BirthTime().UnixNano(), 10)
	}
	encoded, err := json.Marshal(facts)
	return "'" + string(encoded) + "'", err
}

// tallySuffix begins the name of a file beside the database that holds its last event's number. It shows
// an older copy that was written over the database, which keeps the file's identity. Each start gives it
// a new name, so that copying a whole older folder over this one does not replace it.
const tallySuffix = ".seen-"

// openTally gives the highest number that any tally holds, and leaves only that one.
func (d *sqlite) openTally() (highest int64, file *os.File, err error) {
	dir, kept := filepath.Dir(d.path), ""
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, nil, err
	}
	var found []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), SQLiteFile+tallySuffix) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		content, err := os.ReadFile(path)
		if err != nil {
			return 0, nil, err
		}
		if found = append(found, path); len(content) == 8 && int64(binary.BigEndian.Uint64(content)) >= highest {
			highest, kept = int64(binary.BigEndian.Uint64(content)), path
		}
	}
	name := d.path + tallySuffix + core.NewID()
	// Windows neither renames nor removes a file that a running server has open, and it may as well stay.
	if kept != "" && os.Rename(kept, name) != nil {
		name = kept
	}
	for _, path := range found {
		if path != kept {
			_ = os.Remove(path)
		}
	}
	file, err = os.OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o600)
	return highest, file, err
}

// committed follows a commit's sync and has none of its own, so a crash can only leave the tally behind.
func (d *sqlite) committed(lastEvent int64) {
	if d.tally != nil {
		_, _ = d.tally.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(lastEvent)), 0) // the commit stands without it
	}
}

// dropStaleLog removes the write-ahead log that a killed server has left, if a backup has since been put in
// its database's place. SQLite would apply that log to the backup, and ruin it. No other process may have
// the database open.
func (d *sqlite) dropStaleLog() error {
	file, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer file.Close()
	// In SQLite's header, this byte is 1 in a file that uses no such log.
	const writeVersion = 18
	header := make([]byte, writeVersion+1)
	if read, _ := file.Read(header); read < len(header) || header[writeVersion] != 1 {
		return nil
	}
	if err := os.Remove(d.path + "-wal"); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
