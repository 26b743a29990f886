package queue

import (
	"fmt"
	"os"
	"time"

	"crawld/store"
)

const (
	// A log above idleWALLimit is emptied once nothing was written for walIdleAfter.
	idleWALLimit = 1 << 20
	walIdleAfter = 2 * time.Second
	// feederPause is how long the inbox must be quiet for no feeder to be at work.
	feederPause = 50 * time.Millisecond
	// checkpointEvery is how much log gathers before it is copied into the file.
	checkpointEvery = 16 << 20
)

// spaceCheckpoints sets the interval by bytes. SQLite counts pages, whose size differs between files.
func (w *Writer) spaceCheckpoints() {
	var pageSize, pages int
	if w.conn.Row("PRAGMA page_size", nil, &pageSize) {
		w.conn.Row(fmt.Sprint("PRAGMA wal_autocheckpoint = ", checkpointEvery/pageSize), nil, &pages)
	}
}

// logWastesSpace is true of a log that a held snapshot has blown up, and of one
// that no commit will checkpoint. That may be the very space that the daemon waits for.
func (w *Writer) logWastesSpace() bool {
	log, err := os.Stat(store.WALPath(w.DB.Path()))
	if err != nil || log.Size() == 0 || log.Size()+w.freedBytes() <= idleWALLimit {
		return false
	}
	lastWriteFailed := w.memory == nil
	return log.Size() > store.WALLimit || lastWriteFailed || time.Since(log.ModTime()) > walIdleAfter
}

// freedBytes is how much the file will shrink at the next checkpoint.
func (w *Writer) freedBytes() int64 {
	var used int64
	file, err := os.Stat(w.DB.Path())
	found := w.conn.Row(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`, nil, &used)
	if w.conn.TakeError() != nil || err != nil || !found {
		return 0
	}
	return max(file.Size()-used, 0)
}

// emptyLog tries once, without waiting for readers.
func (w *Writer) emptyLog() {
	var busy, frames, moved int
	w.conn.Row("PRAGMA busy_timeout = 0", nil, &busy)
	w.conn.Row("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved)
	_ = w.conn.TakeError() // the next write reports a fault that lasts
	w.conn.Row("PRAGMA busy_timeout = "+writerTimeoutMS, nil, &busy)
}

// emptyInboxLog leaves the inbox whole in one file, so that it can be copied or
// replaced once the daemon has stopped. This needs the write lock for an instant,
// so it is left to a feeder that is at work, which does the same as it closes.
func (w *Writer) emptyInboxLog() {
	if w.files == nil || w.checkReplaced() != nil {
		return
	}
	path := store.InboxPath(w.DB.Path())
	before, err := os.Stat(store.WALPath(path))
	if err != nil || before.Size() == 0 {
		return
	}
	db, err := store.Connect(path, "rw", "busy_timeout(0)")
	if err != nil {
		return
	}
	defer db.Close()
	_, _ = db.Exec("PRAGMA wal_checkpoint(PASSIVE)") // the slow part, which locks no one out
	time.Sleep(feederPause - max(time.Since(before.ModTime()), 0))
	if now, err := os.Stat(store.WALPath(path)); err == nil && now.ModTime().Equal(before.ModTime()) {
		_, _ = db.Exec("PRAGMA wal_checkpoint(TRUNCATE)") // a log that stays loses nothing
	}
}
