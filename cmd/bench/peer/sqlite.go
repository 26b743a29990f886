package main

import (
	"database/sql"
	"errors"

	_ "modernc.org/sqlite"
)

const (
	createPages = `CREATE TABLE pages (url TEXT NOT NULL, body BLOB NOT NULL)`
	insertPage  = `INSERT INTO pages (url, body) VALUES (?, ?)`
)

// withDB opens pages.db as durably as crawld opens its own. With one connection,
// as both queues advise, writers take turns in Go and never sleep in SQLite.
func withDB(work func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:pages.db?_txlock=immediate&_pragma=busy_timeout(30000)"+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(-16000)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	return errors.Join(work(db), db.Close())
}

func inTx(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
