package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"crawld/migrations"
)

// fileKind is one of the two database files.
type fileKind struct {
	name  string // in migration names and the version table's
	other string
	label string // in messages
	// layout is what must be set before a new file's first table.
	layout string
}

// SmallPages sets the page size of a new file. A commit rewrites a page of each tree that it
// touches, and so does each row of an .import, so small ones spare the disk.
const SmallPages = "PRAGMA page_size = 4096"

var (
	mainFile  = fileKind{"crawl", "inbox", "database", SmallPages + "; PRAGMA auto_vacuum = INCREMENTAL"}
	inboxFile = fileKind{"inbox", "crawl", "inbox", SmallPages}
)

// A file up to this size is checked whole at start-up. Damage in a larger one
// stops the daemon when it is met.
const maxQuickCheck = 16 << 20

func (k fileKind) versionTable() string { return k.name + "_migrations" }

// Connect opens a pool on an existing file; mode is "rw" or "ro".
func Connect(path, mode string, pragmas ...string) (*sqlx.DB, error) {
	// On macOS only fullfsync reaches the disk; elsewhere it changes nothing.
	query := url.Values{"mode": {mode}, "_txlock": {"immediate"}, "_pragma": {
		"synchronous(FULL)", "fullfsync(1)", fmt.Sprintf("journal_size_limit(%d)", WALLimit),
	}}
	// The driver reorders pragmas, so a later one does not override an earlier one.
	if !strings.Contains(strings.Join(pragmas, " "), "busy_timeout") {
		query.Add("_pragma", "busy_timeout(30000)")
	}
	query["_pragma"] = append(query["_pragma"], pragmas...)
	return openURI(path, query)
}

func openURI(path string, query url.Values) (*sqlx.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: absolute, RawQuery: query.Encode()}
	return sqlx.Open("sqlite", dsn.String())
}

func (k fileKind) provider(db *sqlx.DB) (*goose.Provider, error) {
	excluded, err := fs.Glob(migrations.Files, "*_"+k.other+".sql")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, db.DB, migrations.Files,
		goose.WithTableName(k.versionTable()), goose.WithExcludeNames(excluded))
}

// outdated reports whether the file needs migrating. It writes nothing, and
// refuses a file that is not this kind, or is from a newer crawld.
func (k fileKind) outdated(db *sqlx.DB, path string) (bool, error) {
	var tables struct{ All, Ours, Other int }
	err := db.Get(&tables, `SELECT count(*) AS "all", total(name = ?) > 0 AS ours, total(name = ?) > 0 AS other
		FROM sqlite_schema`, k.versionTable(), k.other+"_migrations")
	switch {
	case err != nil:
		return false, Explain(path, err)
	case tables.All == 0:
		return true, nil
	case tables.Other > 0:
		return false, fmt.Errorf("%s is not a crawld %s but the other of its two files: "+
			"--db takes the main one, NAME.db, whose inbox is NAME-inbox.db", path, k.label)
	case tables.Ours == 0:
		return false, fmt.Errorf("%s is not a crawld %s, so it was left untouched: choose another --db", path, k.label)
	}
	var found int64
	if err := db.Get(&found, "SELECT ifnull(max(version_id), 0) FROM "+k.versionTable()); err != nil {
		return false, Explain(path, err)
	}
	provider, err := k.provider(db)
	if err != nil {
		return false, err
	}
	sources := provider.ListSources()
	latest := sources[len(sources)-1].Version
	if found > latest {
		return false, fmt.Errorf("%s has schema version %d but this crawld knows up to %d: "+
			"install a newer release, or restore a backup from before the upgrade", path, found, latest)
	}
	return found < latest, nil
}

// prepare creates or migrates the file. One that is up to date is only read.
func (k fileKind) prepare(ctx context.Context, path string, mode fs.FileMode, progress Progress) error {
	if err := checkWritable(path); err != nil {
		return err
	}
	if err := createFile(path, mode); err != nil {
		return err
	}
	if err := refuseStrayLog(path); err != nil {
		return err
	}
	outdated, journal, err := k.inspect(path)
	if err != nil || !outdated && journal == "wal" {
		return err
	}
	db, err := Connect(path, "rw")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if k == mainFile && journal != "wal" { // as a backup is, and a new file
		if err := skipLostIDs(db, time.Now()); err != nil {
			return Explain(path, err)
		}
	}
	if _, err := db.Exec(k.layout + "; PRAGMA journal_mode = WAL"); err != nil {
		return Explain(path, err)
	}
	if err := k.migrate(ctx, db, path, progress); err != nil {
		return fmt.Errorf("migrate %w", Explain(path, err))
	}
	return nil
}

// inspect reads the file without ever taking its write lock, not even for the
// checkpoint with which a last connection closes.
func (k fileKind) inspect(path string) (outdated bool, journal string, err error) {
	mode := "ro"
	if _, err := os.Stat(path + "-journal"); err == nil {
		mode = "rw" // creating the file was cut short, and must be rolled back
	}
	db, err := Connect(path, mode)
	if err != nil {
		return false, "", err
	}
	defer db.Close()
	if outdated, err = k.outdated(db, path); err != nil {
		return false, "", err
	}
	if info, err := os.Stat(path); err == nil && info.Size() <= maxQuickCheck {
		var verdict string
		if err := db.Get(&verdict, "PRAGMA quick_check(1)"); err != nil {
			return false, "", Explain(path, err)
		}
		if verdict != "ok" {
			return false, "", damaged(path, errors.New(strings.ReplaceAll(verdict, "\n", " ")))
		}
	}
	err = db.Get(&journal, "PRAGMA journal_mode")
	return outdated, journal, Explain(path, err)
}

// ErrDamaged marks a file that SQLite cannot make sense of. Retrying is useless.
var ErrDamaged = errors.New("damaged, or not an SQLite file")

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is %w (%w): restore a backup, or salvage it with sqlite3's .recover", path, ErrDamaged, cause)
}

// Explain adds the file's name to err, and the remedy where one is known.
func Explain(path string, err error) error {
	switch resultCode(err) {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return damaged(path, err)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
		if denied := checkWritable(path); denied != nil {
			return denied
		}
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("%s: %w: free some space", path, err)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// resultCode returns err's primary SQLite result code, or 0.
func resultCode(err error) int {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		return sqliteErr.Code() & 0xff
	}
	return 0
}

// IsBusy reports whether err only means that someone else holds the write lock.
func IsBusy(err error) bool { return resultCode(err) == sqlite3.SQLITE_BUSY }

// IsConstraint reports whether err means that an index or trigger refused a write.
func IsConstraint(err error) bool { return resultCode(err) == sqlite3.SQLITE_CONSTRAINT }
