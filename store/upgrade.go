package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/jmoiron/sqlx"
)

// Migration is one step of a file's upgrade. It commits whole or not at all.
type Migration struct {
	Path  string // of the file that it changes
	Name  string
	N, Of int // its place among that file's pending steps, from 1
}

// Progress hears of each migration in turn.
type Progress interface {
	Began(Migration)
	Ended(step Migration, took time.Duration)
	// Renamed says that a table or view of the user's has made way for a new one.
	Renamed(path, from, to string)
}

type noProgress struct{}

func (noProgress) Began(Migration)                {}
func (noProgress) Renamed(string, string, string) {}
func (noProgress) Ended(Migration, time.Duration) {}

// Upgrade is Init for a database of an earlier release, where it may take minutes. It leaves
// any other file, and what may be wrong with it, to whoever opens it next. If ctx ends, the
// finished migrations stay.
func Upgrade(ctx context.Context, path string, progress Progress) error {
	if !fromEarlierRelease(path) {
		return nil
	}
	return initialize(ctx, path, progress)
}

func fromEarlierRelease(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || refuseStrayLog(path) != nil || checkWritable(path) != nil {
		return false
	}
	db, err := Connect(path, "ro")
	if err != nil {
		return false
	}
	defer db.Close()
	outdated, err := mainFile.outdated(db, path)
	return err == nil && outdated
}

func initialize(ctx context.Context, path string, progress Progress) error {
	lock, err := lockAndPrepare(ctx, path, progress)
	if errors.Is(err, ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	return lock.Close()
}

func (k fileKind) migrate(ctx context.Context, db *sqlx.DB, path string, progress Progress) error {
	provider, err := k.provider(db)
	if err != nil {
		return err
	}
	current, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	var applied, pending []string
	for _, source := range provider.ListSources() {
		if source.Version <= current {
			applied = append(applied, source.Path)
		} else {
			pending = append(pending, source.Path)
		}
	}
	if err := freeNames(db, path, applied, pending, progress); err != nil {
		return err
	}
	for i, name := range pending {
		step := Migration{Path: path, Name: name, N: i + 1, Of: len(pending)}
		progress.Began(step)
		result, err := provider.UpByOne(ctx)
		if err != nil {
			return err
		}
		progress.Ended(step, result.Duration)
	}
	return nil
}
