package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// InboxPath returns the inbox of the database at path: NAME-inbox.db for NAME.db.
func InboxPath(path string) string {
	ext := filepath.Ext(path)
	return strings.TrimSuffix(path, ext) + "-inbox" + ext
}

// widestMode lets the group write a new database, if the umask allows.
const widestMode = 0o660

// Mode returns the widest mode for a file that holds data of the database at path:
// its owner may read and write it, and others as far as they may the database.
func Mode(path string) fs.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return 0o600
	}
	return info.Mode()&0o066 | 0o600
}

// createFile makes an empty file. SQLite would make it 0644, and copies the mode to its -wal and -shm.
// An existing file is never opened here, since closing it would drop SQLite's locks.
func createFile(path string, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return file.Close()
}

// resolved follows symbolic links, as SQLite does to place its own files.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// checkWritable names the first of a database's files that this user cannot write.
func checkWritable(path string) error {
	path = resolved(path)
	return cmp.Or(checkAccess(path), checkAccess(path+"-wal"), checkAccess(path+"-shm"), checkAccess(filepath.Dir(path)))
}

// checkAccess says why this user cannot read and write a file, if it exists.
func checkAccess(name string) error {
	err := unix.Access(name, unix.R_OK|unix.W_OK)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	info, statErr := os.Stat(name)
	if statErr != nil {
		return statErr
	}
	if errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%s is on a read-only file system: remount it, or choose another --db", name)
	}
	me := userName(os.Geteuid())
	return fmt.Errorf("%s (owner %s, mode %04o) is not writable by user %s: "+
		"run as a user who may write it, or fix it with chown %s and chmod ug+rw",
		name, userName(int(info.Sys().(*syscall.Stat_t).Uid)), info.Mode().Perm(), me, me)
}

func userName(uid int) string {
	id := strconv.Itoa(uid)
	if u, err := user.LookupId(id); err == nil {
		return u.Username
	}
	return id
}
