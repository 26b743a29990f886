package store

import (
	"fmt"
	"net/url"
	"os"
	"time"
)

const (
	// walLimit is the size that the log shrinks back to under load.
	walLimit = 64 << 20
	// A log above idleWALLimit is emptied once nothing was written for walIdleAfter.
	idleWALLimit = 1 << 20
	walIdleAfter = 2 * time.Second
	// feederPause is how long the inbox must be quiet for no feeder to be at work.
	feederPause = 50 * time.Millisecond
)

// walPath returns where SQLite keeps the log of the database at path.
func walPath(path string) string { return resolved(path) + "-wal" }

// logWastesSpace is true of a log that a held snapshot has blown up, and of one
// that no commit will checkpoint. That may be the very space that the daemon waits for.
func (w *Writer) logWastesSpace() bool {
	log, err := os.Stat(walPath(w.path))
	if err != nil || log.Size() <= idleWALLimit {
		return false
	}
	lastWriteFailed := w.memory == nil
	return log.Size() > walLimit || lastWriteFailed || time.Since(log.ModTime()) > walIdleAfter
}

// emptyLog tries once, without waiting for readers.
func (w *Writer) emptyLog() {
	var busy, frames, moved int
	w.conn.row("PRAGMA busy_timeout = 0", nil, &busy)
	w.conn.row("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved)
	_ = w.conn.takeError() // the next write reports a fault that lasts
	w.conn.row("PRAGMA busy_timeout = "+writerTimeoutMS, nil, &busy)
}

// emptyInboxLog leaves the inbox whole in one file, so that it can be copied or
// replaced once the daemon has stopped. This needs the write lock for an instant,
// so it is left to a feeder that is at work, which does the same as it closes.
func (w *Writer) emptyInboxLog() {
	if w.files == nil || w.checkReplaced() != nil {
		return
	}
	path := InboxPath(w.path)
	before, err := os.Stat(walPath(path))
	if err != nil || before.Size() == 0 {
		return
	}
	db, err := connect(path, "rw", "busy_timeout(0)")
	if err != nil {
		return
	}
	defer db.Close()
	_, _ = db.Exec("PRAGMA wal_checkpoint(PASSIVE)") // the slow part, which locks no one out
	time.Sleep(feederPause - max(time.Since(before.ModTime()), 0))
	if now, err := os.Stat(walPath(path)); err == nil && now.ModTime().Equal(before.ModTime()) {
		_, _ = db.Exec("PRAGMA wal_checkpoint(TRUNCATE)") // a log that stays loses nothing
	}
}

// refuseStrayLog catches a backup that was put in place beside the log of the
// database before it, which SQLite would play into it. A backup is not in WAL mode.
func refuseStrayLog(path string) error {
	if log, err := os.Stat(walPath(path)); err != nil || log.Size() == 0 {
		return nil
	}
	db, err := openURI(path, url.Values{"immutable": {"1"}}) // reads the file without its log
	if err != nil {
		return err
	}
	defer db.Close()
	var stray bool
	// Byte 19 of the header is 1 outside WAL mode. A file that makes no sense without its log is no backup.
	if db.Get(&stray, `SELECT substr(data, 19, 1) = x'01' FROM sqlite_dbpage WHERE pgno = 1`) != nil || !stray {
		return nil
	}
	return fmt.Errorf("%s is left from the file that %s replaced, and would damage it: delete it and %s-shm",
		walPath(path), path, resolved(path))
}
