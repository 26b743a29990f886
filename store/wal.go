package store

import (
	"fmt"
	"net/url"
	"os"
)

// WALLimit is the size that the write-ahead log shrinks back to under load.
const WALLimit = 64 << 20

// WALPath returns where SQLite keeps the log of the database at path.
func WALPath(path string) string { return resolved(path) + "-wal" }

// SHMPath returns where it keeps that log's index.
func SHMPath(path string) string { return resolved(path) + "-shm" }

// refuseStrayLog catches a backup that was put in place beside the log of the
// database before it, which SQLite would play into it. A backup is not in WAL mode.
func refuseStrayLog(path string) error {
	if log, err := os.Stat(WALPath(path)); err != nil || log.Size() == 0 {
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
		WALPath(path), path, resolved(path))
}
