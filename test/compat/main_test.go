package compat

import (
	"database/sql"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	openAPIFile = "openapi.json"
	dumpFile    = "postgres.sql"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachRelease(t *testing.T, run func(t *testing.T, folder string)) {
	folders := must(filepath.Glob("testdata/*/" + openAPIFile))
	if len(folders) == 0 {
		t.Fatal("no release is recorded")
	}
	for _, file := range folders {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) { run(t, filepath.Dir(file)) })
	}
}

func decode[T any](t *testing.T, encoded []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(encoded, &value))
	return value
}

func writeJSON(t *testing.T, path string, value any) {
	check(t, os.WriteFile(path, append(must(json.MarshalIndent(value, "", " ")), '\n'), 0o644))
}

func currentOpenAPI(t *testing.T) object {
	response, err := apptest.HTTP.Get(apptest.Start(t, apptest.Settings(t, "", nil)).URL + "/openapi.json")
	check(t, err)
	defer response.Body.Close()
	return decode[object](t, must(io.ReadAll(response.Body)))
}

// connect goes behind the store's back. The caller closes what it gives.
func connect(settings app.Settings) *sql.DB {
	if settings.DatabaseURL == "" {
		return must(sql.Open("sqlite", filepath.Join(settings.DataDir, store.SQLiteFile)))
	}
	return must(sql.Open("pgx", settings.DatabaseURL))
}

func column(t *testing.T, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows := must(db.Query(query))
	defer rows.Close()
	for rows.Next() {
		var value string
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	return values
}
