package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrReplaced means that a file was deleted or replaced while the daemon had it open.
var ErrReplaced = errors.New("was deleted or replaced while crawld was running")

// liveFile is a file as it was when the daemon opened it.
type liveFile struct {
	path string
	info os.FileInfo
}

// walPath returns where SQLite keeps the log of the database at path.
func walPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + "-wal"
}

func noteFiles(path string) (files []liveFile, err error) {
	for _, name := range []string{path, InboxPath(path), walPath(path), walPath(InboxPath(path))} {
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		files = append(files, liveFile{name, info})
	}
	return files, nil
}

// walLimit is the size that the log shrinks back to; connect sets the same.
const walLimit = 64 << 20

// Check returns the free space on the database's disk, or ErrReplaced. It also
// shrinks a log that grew while someone held a snapshot.
func (w *Writer) Check() (freeBytes int64, err error) {
	oversized := false
	for _, file := range w.files {
		info, err := os.Stat(file.path)
		if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(info, file.info) {
			// An empty log cannot be played into a file that it does not belong to.
			w.emptyLog()
			return 0, fmt.Errorf("%s %w: stop crawld before you move, restore or delete its files", file.path, ErrReplaced)
		}
		oversized = oversized || err == nil && file.path == w.files[2].path && info.Size() > walLimit
	}
	if oversized {
		w.emptyLog()
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(w.path, &disk); err != nil {
		return 0, fmt.Errorf("find the free space at %s: %w", w.path, err)
	}
	return int64(disk.Bavail) * int64(disk.Bsize), nil //nolint:unconvert // Bsize's type depends on the system
}

// emptyLog tries once, without waiting for readers.
func (w *Writer) emptyLog() {
	var busy, frames, moved int
	w.conn.row("PRAGMA busy_timeout = 0", nil, &busy)
	w.conn.row("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, &frames, &moved)
	_ = w.conn.takeError() // the next write reports a fault that lasts
	w.conn.row("PRAGMA busy_timeout = "+writerTimeoutMS, nil, &busy)
}
