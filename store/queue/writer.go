// Package queue is the daemon's writer: it takes in jobs, leases them and records
// what became of them, all in transactions of one goroutine.
package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
)

// Writer is the daemon's connection to a database. Write, Changed and Check belong to
// one goroutine; DB, Content, StoredFields and Watch may be used from any.
type Writer struct {
	DB    *store.DB
	lock  *flock.Flock
	files []liveFile

	// main is where conn comes from.
	main *sqlx.DB
	conn *sqlconn.Conn
	// feed only ever reads, so it never locks a feeder out.
	feed *sqlconn.Conn
	// bodies serves Content and StoredFields.
	bodies       *sqlx.DB
	storedFields *sqlx.Stmt

	ledger *ledger
	// memory is nil before the first transaction and after a failed one.
	memory *memory
}

// memory is what the Writer knows between transactions without asking. All of
// it can be read back from the files.
type memory struct {
	mainVersion, inboxVersion int64
	intake                    intake
	lookups                   lookups
	met                       metURLs
	// unadmitted is as the last transaction left it.
	unadmitted bool
	// lifted holds keys that jobs may wait for although their hold is gone.
	lifted map[string]bool
}

// A short wait for the lock keeps the daemon responsive while someone holds it.
const writerTimeoutMS = "250"

// OpenWriter locks the database at path for this process, creating or migrating
// its files. It returns ErrLocked if a daemon already runs on it.
func OpenWriter(path string) (*Writer, error) {
	lock, err := store.LockAndPrepare(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{lock: lock}
	if err := w.connect(path); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) connect(path string) (err error) {
	if w.DB, err = store.OpenForDaemon(path); err != nil {
		return err
	}
	w.main, err = store.Connect(path, "rw", "busy_timeout("+writerTimeoutMS+")", "temp_store(MEMORY)", "cache_size(-16384)")
	if err != nil {
		return err
	}
	if w.conn, err = sqlconn.New(w.main, path); err != nil {
		return err
	}
	w.spaceCheckpoints()
	w.ledger = newLedger(w.conn)
	if w.feed, err = sqlconn.New(w.DB.Inbox, store.InboxPath(path)); err != nil {
		return err
	}
	if w.bodies, err = connectBodies(path); err != nil {
		return err
	}
	if w.storedFields, err = w.bodies.Preparex(selectStoredFields); err != nil {
		return err
	}
	w.conn.DataVersion() // a first read opens the logs
	w.feed.DataVersion()
	w.files, err = noteFiles(path)
	return err
}

// Close releases the files and the lock.
func (w *Writer) Close() error {
	w.emptyInboxLog()
	errs := []error{w.feed.Close(), w.conn.Close()}
	for _, db := range []*sqlx.DB{w.bodies, w.main} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	if w.DB != nil {
		errs = append(errs, w.DB.Close())
	}
	return errors.Join(append(errs, w.lock.Close())...)
}

// Changed reports whether someone else has written either file since the last
// transaction. It only reads.
func (w *Writer) Changed() (bool, error) {
	if w.memory == nil {
		return true, nil
	}
	main, inbox := w.conn.DataVersion(), w.feed.DataVersion()
	err := errors.Join(w.conn.TakeError(), w.feed.TakeError())
	return main != w.memory.mainVersion || inbox != w.memory.inboxVersion, err
}

// Write runs work in one durable transaction, passing new jobs through admit.
// If it fails nothing was stored, and the same work can be tried again. A
// transaction that changes nothing writes nothing.
func (w *Writer) Write(now time.Time, admit AdmitFunc, work func(*Tx)) (Committed, error) {
	w.conn.Exec("BEGIN IMMEDIATE")
	if err := w.conn.TakeError(); err != nil {
		return Committed{}, err
	}
	if w.memory == nil {
		w.memory = w.loadMemory()
	}
	tx := w.newTx(store.At(now), admit)
	tx.begin()
	work(tx)
	tx.finish()
	if err := tx.conn.TakeError(); err != nil {
		w.memory = nil
		w.ledger.rollBack()
		// SQLite may have rolled back already.
		_, _ = w.conn.Plain.ExecContext(context.Background(), "ROLLBACK")
		return Committed{}, blameConstraint(err)
	}
	w.ledger.commit()
	w.memory.unadmitted = tx.unadmitted
	return tx.Committed, nil
}

func (w *Writer) loadMemory() *memory {
	m := &memory{mainVersion: -1, inboxVersion: -1, lookups: loadLookups(w.conn), lifted: map[string]bool{}}
	w.conn.Row(tables.SelectCursor, nil, &m.intake.Row, &m.intake.Token, &m.intake.CheckThrough)
	return m
}

// Recheck makes the next transaction act as if someone else had written the main file.
func (w *Writer) Recheck() {
	if w.memory != nil {
		w.memory.mainVersion = -1
	}
}

// blameConstraint adds the remedy to a refusal of one of the daemon's own writes.
func blameConstraint(err error) error {
	if store.IsConstraint(err) {
		return fmt.Errorf("%w: if an index or trigger of your own refuses this, drop it", err)
	}
	return err
}
