package main

import (
	"context"
	"database/sql"
	"time"

	"maragu.dev/goqite"
)

// goqite leaves creating its table to the user. Its trigger that stamps each update
// is left out: nothing reads the stamp, and it costs a second write.
const createGoqite = `
	CREATE TABLE goqite (
		id       TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
		created  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
		queue    TEXT NOT NULL,
		body     BLOB NOT NULL,
		timeout  TEXT NOT NULL,
		received INTEGER NOT NULL DEFAULT 0,
		priority INTEGER NOT NULL
	) STRICT;
	CREATE INDEX goqite_order ON goqite (queue, priority DESC, created)`

func newGoqite(db *sql.DB) *goqite.Queue {
	return goqite.New(goqite.NewOpts{DB: db, Name: "fetch", Timeout: time.Minute})
}

func fillGoqite(urls []string) error {
	return withDB(func(db *sql.DB) error {
		return inTx(db, func(tx *sql.Tx) error {
			if _, err := tx.Exec(createGoqite + ";" + createPages); err != nil {
				return err
			}
			queue := newGoqite(db)
			for _, url := range urls {
				if err := queue.SendTx(context.Background(), tx, goqite.Message{Body: []byte(url)}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// runGoqite stores a page, deletes its message and takes the next in one commit,
// where goqite's own job runner would need three.
func runGoqite([]string) error {
	return withDB(func(db *sql.DB) error {
		ctx, queue := context.Background(), newGoqite(db)
		return inWorkers(func() error {
			message, err := queue.Receive(ctx)
			for err == nil && message != nil {
				var body []byte
				if body, err = fetch(string(message.Body)); err != nil {
					break
				}
				err = inTx(db, func(tx *sql.Tx) (err error) {
					if _, err = tx.Exec(insertPage, string(message.Body), body); err != nil {
						return err
					}
					if err = queue.DeleteTx(ctx, tx, message.ID); err != nil {
						return err
					}
					message, err = queue.ReceiveTx(ctx, tx)
					return err
				})
			}
			return err
		})
	})
}
