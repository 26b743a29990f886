package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Backup writes one consistent copy of the database to a new file at path, with
// the rows that are still in the inbox as queued jobs. It may run beside the
// daemon. The file appears whole or not at all.
func (db *DB) Backup(path string) (err error) {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: remove it or choose another name", path)
	}
	// The inbox's snapshot is the older, so no row can slip between the two.
	feed, err := newConnection(db.inbox, InboxPath(db.path))
	if err != nil {
		return err
	}
	defer feed.close()
	feed.exec("BEGIN")
	defer feed.exec("ROLLBACK")
	column[int](feed, `SELECT 1 FROM jobs LIMIT 1`)

	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return fmt.Errorf("create the backup: %w", err)
	}
	defer os.Remove(partial.Name())
	if err := partial.Close(); err != nil {
		return err
	}
	if _, err := db.main.Exec(`VACUUM INTO ?`, partial.Name()); err != nil {
		return fmt.Errorf("copy %w", explain(db.path, err))
	}
	if err := foldInbox(partial.Name(), feed); err != nil {
		return err
	}
	if err := syncPath(partial.Name()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// foldInbox takes feed's rows into the copy as the daemon would, but leaves
// their admission to the daemon that will run on it.
func foldInbox(path string, feed *connection) (err error) {
	pool, err := connect(path, "rw", "temp_store(MEMORY)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	conn, err := newConnection(pool, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.close()) }()
	w := &Writer{conn: conn, feed: feed}
	later := func(*Job) (*Hold, error) { return nil, errors.ErrUnsupported }
	for behind := true; behind && err == nil; {
		err = w.Write(time.Now(), later, func(tx *Tx) {
			tx.Insert(tx.readInbox())
			behind = tx.intake.behind
		})
		err = errors.Join(err, feed.takeError())
	}
	return err
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
