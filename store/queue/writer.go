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
	lru "github.com/hashicorp/golang-lru/v2"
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
	laneIDs                   *lru.Cache[laneKey, int64]
	lookups                   lookups
	met                       metURLs
	// unadmitted is whether some job may be waiting for admission.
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

// Tx is one transaction of the daemon's. Its methods return no errors: after
// the first failure they do nothing, and Write reports it.
type Tx struct {
	conn *sqlconn.Conn
	*memory
	w      *Writer
	ledger *ledger
	now    store.Time
	admit  AdmitFunc

	// Outside is whether someone else may have written the main file since the
	// last transaction.
	Outside bool
	Committed

	muted  bool
	counts map[countKey]int
	heads  map[int64]position
	ids    rowIDs
	// crawls holds those that have been read and not saved since, and starts their first jobs.
	crawls map[int64]*crawl
	starts map[int64]*store.Input
}

// Committed is what a transaction leaves for its caller to do.
type Committed struct {
	// More is whether work was left for the next transaction, to keep this one short.
	More bool
	// Events holds what was logged.
	Events []Event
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
	tx := &Tx{
		conn: w.conn, memory: w.memory, w: w, ledger: w.ledger, now: store.At(now), admit: admit,
		counts: map[countKey]int{}, heads: map[int64]position{}, ids: rowIDs{w.conn, map[string]int64{}},
		crawls: map[int64]*crawl{}, starts: map[int64]*store.Input{},
	}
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
	return tx.Committed, nil
}

func (w *Writer) loadMemory() *memory {
	laneIDs, _ := lru.New[laneKey, int64](8192) // fails only for a bad size
	m := &memory{mainVersion: -1, inboxVersion: -1, laneIDs: laneIDs, lookups: loadLookups(w.conn), lifted: map[string]bool{}}
	w.conn.Row(tables.SelectCursor, nil, &m.intake.Row, &m.intake.Token, &m.intake.CheckThrough)
	return m
}

func (tx *Tx) begin() {
	version := tx.conn.DataVersion()
	tx.Outside = version != tx.mainVersion
	if tx.Outside {
		tx.mainVersion = version
		tx.unadmitted = true
		tx.met = newMetURLs()
		tx.dropEndedCookies()
		tx.ledger.check()
		tx.findLiftedHolds()
	}
}

func (tx *Tx) finish() {
	tx.saveCrawls()
	if len(tx.ledger.unsaved) > 0 {
		tx.muteTriggers()
		tx.ledger.save()
	}
	tx.saveHeads()
	tx.saveCounts()
	tx.lookups.save()
	if tx.muted {
		tx.conn.Exec("DELETE FROM daemon_writing")
	}
	tx.conn.Exec("COMMIT")
}

// muteTriggers turns off the triggers on jobs and leases for this transaction. Call it
// before writing either table.
func (tx *Tx) muteTriggers() {
	if !tx.muted {
		tx.muted = true
		tx.conn.Exec("INSERT INTO daemon_writing VALUES (1)")
	}
}

// rowIDs holds the last id that a transaction has reserved in each table.
type rowIDs struct {
	conn *sqlconn.Conn
	last map[string]int64
}

// next reserves an id of an AUTOINCREMENT table, so that rows can refer to
// each other before they are inserted in bulk.
func (ids *rowIDs) next(table string) int64 {
	if _, known := ids.last[table]; !known {
		var last int64
		ids.conn.Row(`SELECT max(ifnull((SELECT seq FROM sqlite_sequence WHERE name = ?), 0),
			ifnull((SELECT max(rowid) FROM `+table+`), 0))`, []any{table}, &last)
		ids.last[table] = last
	}
	ids.last[table]++
	return ids.last[table]
}

// Failed reports whether the transaction has failed, so that what it read since
// means nothing.
func (tx *Tx) Failed() bool { return tx.conn.Err() != nil }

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
