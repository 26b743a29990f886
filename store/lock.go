package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that a daemon is already running on the database.
var ErrLocked = errors.New("another crawld is already running on this database")

// lockPath is the same for two names of one file.
func lockPath(path string) string { return resolved(path) + ".lock" }

// lockDaemon takes the lock that a daemon holds for life; the kernel frees it
// however the process ends. The short wait outlasts a DaemonRunning look.
func lockDaemon(path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock := flock.New(lockPath(path), flock.SetPermissions(0o660))
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: %w: queue work with crawld add, or stop the other one first", path, ErrLocked)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the database: %w", cmp.Or(checkAccess(lock.Path()), err))
	}
	return lock, nil
}

// DaemonRunning reports whether a daemon holds the database at path.
func DaemonRunning(path string) bool {
	lock := flock.New(lockPath(path), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// LockAndPrepare takes the daemon's lock, then creates or migrates both files.
func LockAndPrepare(path string) (*flock.Flock, error) {
	return lockAndPrepare(context.Background(), path, noProgress{})
}

func lockAndPrepare(ctx context.Context, path string, progress Progress) (*flock.Flock, error) {
	if err := checkWritable(path); err != nil {
		return nil, err
	}
	lock, err := lockDaemon(path)
	if err != nil {
		return nil, err
	}
	if err = mainFile.prepare(ctx, path, widestMode, progress); err == nil {
		err = inboxFile.prepare(ctx, InboxPath(path), Mode(path)&widestMode, progress)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
