package scheduler

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"crawld/scheduler/dispatch"
	"crawld/store"
	"crawld/store/queue"
)

const (
	// lockPatience is how long someone may hold the write lock before that is a problem.
	lockPatience = 10 * time.Second
	// stallAfter is how long the loop may go without a turn before it counts as stuck.
	stallAfter = 2 * time.Minute
)

// monitor watches the files and the disk. The committer owns it, but any goroutine may
// call alive and health.
type monitor struct {
	db         *queue.Writer
	dispatcher *lockedDispatcher
	log        *slog.Logger

	storage      dispatch.Storage
	failingSince time.Time
	vitals       vitals
	published    atomic.Pointer[vitals]
}

// vitals is what the monitor last found.
type vitals struct {
	checkedAt     time.Time
	commits, disk error
}

func (m *monitor) alive() bool {
	v := m.published.Load()
	return v == nil || time.Since(v.checkedAt) < stallAfter
}

func (m *monitor) health() error {
	switch v := m.published.Load(); {
	case v == nil:
		return nil
	case !m.alive():
		return errors.New("the scheduler is stuck")
	default:
		return errors.Join(v.commits, v.disk)
	}
}

// check looks at the files and the free space about once a second. It returns an
// error only if the daemon cannot go on.
func (m *monitor) check(minFree int64, now time.Time) error {
	if now.Sub(m.vitals.checkedAt) < time.Second {
		return nil
	}
	m.vitals.checkedAt, m.vitals.disk = now, nil
	free, err := m.db.Check()
	if errors.Is(err, queue.ErrReplaced) {
		return err
	}
	if err == nil && free < minFree {
		m.vitals.disk = fmt.Errorf("only %s of disk is free and min_free_disk is %s: no call starts until there is room",
			humanize.IBytes(uint64(free)), humanize.IBytes(uint64(minFree)))
	}
	m.note(&m.storage.NearlyFull, m.vitals.disk)
	m.dispatcher.tell((*dispatch.Dispatcher).Sweep)
	return nil
}

// noteCommit takes in how a commit went.
func (m *monitor) noteCommit(err error, now time.Time) {
	switch {
	case err == nil:
		m.failingSince = time.Time{}
	case m.failingSince.IsZero():
		m.failingSince = now
	}
	if store.IsBusy(err) {
		if now.Sub(m.failingSince) < lockPatience {
			return
		}
		err = fmt.Errorf("another program holds the write lock: %w", err)
	}
	if err != nil {
		err = fmt.Errorf("results are kept in memory and no call starts until they can be stored: %w", err)
	}
	m.vitals.commits = err
	m.note(&m.storage.Failing, err)
}

// note sets one of storage's faults. A change is logged at once, since its row may have to wait.
func (m *monitor) note(faulty *bool, fault error) {
	m.published.Store(new(m.vitals))
	if *faulty == (fault != nil) {
		return
	}
	*faulty = fault != nil
	reason := "storage works again"
	if fault != nil {
		reason = fault.Error()
		m.log.Error(reason)
	} else {
		m.log.Info(reason)
	}
	m.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) {
		d.SetStorage(m.storage)
		d.Log(queue.Event{At: now, Kind: queue.EventStorage, Reason: reason})
	})
}
