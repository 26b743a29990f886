package queue

import (
	"errors"
	"fmt"
	"os"

	"crawld/store"

	"golang.org/x/sys/unix"
)

// ErrReplaced means that a file was deleted or replaced while the daemon had it open.
var ErrReplaced = errors.New("was deleted or replaced while crawld was running")

// liveFile is a file as it was when the daemon opened it.
type liveFile struct {
	path string
	info os.FileInfo
}

func noteFiles(path string) (files []liveFile, err error) {
	for _, db := range []string{path, store.InboxPath(path)} {
		for _, name := range []string{db, store.WALPath(db), store.SHMPath(db)} {
			info, err := os.Stat(name)
			if err != nil {
				return nil, err
			}
			files = append(files, liveFile{name, info})
		}
	}
	return files, nil
}

func (w *Writer) checkReplaced() error {
	for _, file := range w.files {
		info, err := os.Stat(file.path)
		if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(info, file.info) {
			return fmt.Errorf("%s %w: stop crawld before you move, restore or delete its files", file.path, ErrReplaced)
		}
	}
	return nil
}

// Check returns the free space on the database's disk, or ErrReplaced. It also
// gives back the space of a log that has grown.
func (w *Writer) Check() (freeBytes int64, err error) {
	// An empty log cannot be played into a file that it does not belong to.
	if err = w.checkReplaced(); err != nil || w.logWastesSpace() {
		w.emptyLog()
	}
	if err != nil {
		return 0, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(w.DB.Path(), &disk); err != nil {
		return 0, fmt.Errorf("find the free space at %s: %w", w.DB.Path(), err)
	}
	return int64(disk.Bavail) * int64(disk.Bsize), nil //nolint:unconvert // Bsize's type depends on the system
}
