package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/term"

	"crawld/store"
)

// ToPath writes the export to a file, which is replaced only once the new one is
// whole, and compressed if its name ends in .gz. It may also be a folder.
func (e *Export) ToPath(ctx context.Context, path string) error {
	if e.Format.IsFolder() {
		return e.writeFolder(ctx, path)
	}
	compress := strings.EqualFold(filepath.Ext(path), ".gz")
	mode := store.Mode(e.Database)
	switch info, err := os.Stat(path); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name a file, or give --format files", path)
	case !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/"):
		return e.toDevice(ctx, path, compress)
	default:
		mode &= info.Mode()
	}
	target := resolve(path)
	if e.isDatabase(target) {
		return fmt.Errorf("%s is a database, or part of one: choose another --out", path)
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(mode))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("write in the folder of %s: %w", path, pathErr.Err)
	} else if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // does nothing after the file is in place
	if err := e.stream(ctx, file, compress); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// toDevice writes to a pipe or a device, which cannot be replaced.
func (e *Export) toDevice(ctx context.Context, path string, compress bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if (e.Format == WARC || compress) && term.IsTerminal(int(file.Fd())) {
		return errors.Join(fmt.Errorf("%s is a terminal, which raw bytes would garble", path), file.Close())
	}
	return cmp.Or(e.stream(ctx, file, compress), file.Close())
}

// resolve makes a path absolute and follows its links, as far as it exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	absolute, _ := filepath.Abs(path)
	return cmp.Or(absolute, path)
}

// isDatabase reports whether path is one of crawld's files, or any SQLite database.
func (e *Export) isDatabase(path string) bool {
	info, statErr := os.Stat(path)
	for _, database := range []string{e.Database, store.InboxPath(e.Database)} {
		for _, suffix := range []string{"", "-wal", "-shm", "-journal", ".lock"} {
			own := resolve(database) + suffix
			if ownInfo, err := os.Stat(own); own == path || err == nil && statErr == nil && os.SameFile(info, ownInfo) {
				return true
			}
		}
	}
	// Only now is it safe to open: closing one of our own would drop SQLite's locks.
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}
