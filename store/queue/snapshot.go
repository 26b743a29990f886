package queue

import (
	"errors"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// InboxSnapshot is the inbox as it was at one moment.
type InboxSnapshot struct{ feed *sqlconn.Conn }

// SnapshotInbox holds the inbox's present state until Close, and locks nobody out.
func SnapshotInbox(db *store.DB) (InboxSnapshot, error) {
	feed, err := sqlconn.New(db.Inbox, store.InboxPath(db.Path()))
	if err != nil {
		return InboxSnapshot{}, err
	}
	feed.Exec("BEGIN")
	feed.Exists(`SELECT 1 FROM jobs`)
	return InboxSnapshot{feed}, nil
}

// Close lets the snapshot go.
func (s InboxSnapshot) Close() { s.feed.Discard() }

// FoldInto takes the rows into a copy of the main file as the daemon would, but
// leaves their admission to the daemon that will run on it.
func (s InboxSnapshot) FoldInto(path string) (err error) {
	db, err := store.Connect(path, "rw", "temp_store(MEMORY)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	conn, err := sqlconn.New(db, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	w := &Writer{conn: conn, feed: s.feed, ledger: newLedger(conn)}
	later := func(*Job) (*Hold, error) { return nil, errors.ErrUnsupported }
	for behind := true; behind && err == nil; {
		_, err = w.Write(time.Now(), later, func(tx *Tx) {
			tx.admission.insert(tx.memory.intake.read(w.feed, w.conn))
			behind = tx.memory.intake.behind
		})
		err = errors.Join(err, s.feed.TakeError())
	}
	return err
}
