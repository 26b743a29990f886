package control

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"crawld/store"
	"crawld/store/queue"
)

// Backup writes one consistent copy of the database to a new file at path, with
// the rows that are still in the inbox as queued jobs. It may run beside the
// daemon. The file appears whole or not at all.
func Backup(db *store.DB, path string) (err error) {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: remove it or choose another name", path)
	}
	// The inbox's snapshot is the older, so no row can slip between the two.
	inbox, err := queue.SnapshotInbox(db)
	if err != nil {
		return err
	}
	defer inbox.Close()

	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return fmt.Errorf("create the backup: %w", err)
	}
	defer os.Remove(partial.Name())
	if err := partial.Close(); err != nil {
		return err
	}
	// The copy has the page size of a new database, whatever the original's is.
	if _, err := db.Main.Exec(store.SmallPages+`; VACUUM INTO ?`, partial.Name()); err != nil {
		return fmt.Errorf("copy %w", store.Explain(db.Path(), err))
	}
	if err := inbox.FoldInto(partial.Name()); err != nil {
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

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
