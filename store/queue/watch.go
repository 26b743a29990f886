package queue

import (
	"context"
	"fmt"
	"time"

	"crawld/store"

	"github.com/fsnotify/fsnotify"
)

// Watch calls written soon after anyone writes either file's log, until ctx ends.
// The commit may only show a moment later, so ask Changed for a while. Watch is
// a hint that saves polling fast; it can miss writes, and reports the Writer's own.
func (w *Writer) Watch(ctx context.Context, written func()) error {
	// Only the logs are watched: on macOS a watch opens its file, and closing a
	// database file would drop SQLite's locks on it.
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch the database: %w", err)
	}
	defer watcher.Close()
	for _, path := range []string{w.DB.Path(), store.InboxPath(w.DB.Path())} {
		if err := watcher.Add(store.WALPath(path)); err != nil {
			return fmt.Errorf("watch the database: %w", err)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Events:
		case <-watcher.Errors: //nolint:errcheck // lost events are writes too
		}
		written()
		// While nobody reads them, the kernel folds a run of writes into one event.
		time.Sleep(2 * time.Millisecond)
	}
}
