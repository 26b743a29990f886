// Package store opens and migrates crawld's two files, and defines the values
// that they hold. The SQL is in the four packages below it: queue is the daemon's
// writer, inbox feeds, report reads, and control carries out an operator's orders.
// None of them knows of HTTP or of limits.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jmoiron/sqlx"
)

// DB is an open database and its inbox. It is safe for concurrent use, and its
// writes go through the same triggers as anyone's.
type DB struct {
	path string
	// Main and Inbox are for the packages below this one.
	Main, Inbox *sqlx.DB
}

// Init creates or migrates the database at path and its inbox. Beside a running
// daemon it changes nothing.
func Init(path string) error { return initialize(context.Background(), path, noProgress{}) }

// Open opens an existing, up-to-date database. It creates nothing.
func Open(path string) (*DB, error) { return open(path, "rw") }

// OpenForDaemon is Open with an inbox that can only be read.
func OpenForDaemon(path string) (*DB, error) { return open(path, "ro") }

func open(path, inboxMode string) (*DB, error) {
	main, err := mainFile.open(path, "rw")
	if err != nil {
		return nil, err
	}
	inbox, err := inboxFile.open(InboxPath(path), inboxMode)
	if err != nil {
		return nil, errors.Join(err, main.Close())
	}
	return &DB{path: path, Main: main, Inbox: inbox}, nil
}

func (k fileKind) open(path, mode string) (*sqlx.DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s at %s: check --db, or create it with crawld init or crawld run", k.label, path)
	} else if err != nil {
		return nil, err
	}
	db, err := Connect(path, mode)
	if err != nil {
		return nil, err
	}
	outdated, err := k.outdated(db, path)
	if err == nil && outdated {
		err = fmt.Errorf("%s needs creating or migrating: run crawld init, or restart the daemon", path)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Path returns the main file's path as it was given.
func (db *DB) Path() string { return db.path }

// Close closes both files.
func (db *DB) Close() error { return errors.Join(db.Inbox.Close(), db.Main.Close()) }
