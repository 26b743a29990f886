package scheduler

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"crawld/store"
	"crawld/store/queue"
)

const (
	// lockPatience is how long someone may hold the write lock before that is a problem.
	lockPatience = 10 * time.Second
	// stallAfter is how long the loop may go without a turn before it counts as stuck.
	stallAfter = 2 * time.Minute
)

type health struct {
	sync.Mutex
	beat          time.Time
	storage, disk error
}

// Alive reports whether the scheduler's loop is turning. It stays true while the
// disk is full, since a restart would lose the results held in memory.
func (s *Scheduler) Alive() bool {
	s.health.Lock()
	defer s.health.Unlock()
	return s.health.beat.IsZero() || time.Since(s.health.beat) < stallAfter
}

// Health says why results cannot be stored now, or returns nil.
func (s *Scheduler) Health() error {
	if !s.Alive() {
		return errors.New("the scheduler is stuck")
	}
	s.health.Lock()
	defer s.health.Unlock()
	return errors.Join(s.health.storage, s.health.disk)
}

// checkFiles looks at the files and the free space about once a second. It
// returns an error only if the daemon cannot go on.
func (s *Scheduler) checkFiles(now time.Time) error {
	if now.Sub(s.checkedAt) < time.Second {
		return nil
	}
	s.checkedAt = now
	free, err := s.store.Check()
	if errors.Is(err, queue.ErrReplaced) {
		return err
	}
	var low error
	if least := s.config.Load().MinFreeDisk; err == nil && free < least {
		low = fmt.Errorf("only %s of disk is free and min_free_disk is %s: no call starts until there is room",
			humanize.IBytes(uint64(free)), humanize.IBytes(uint64(least)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep(now)
	if s.lowDisk != (low != nil) {
		s.lowDisk = low != nil
		s.storageEvent(low, now)
	}
	s.health.Lock()
	defer s.health.Unlock()
	s.health.beat, s.health.disk = now, low
	return nil
}

// noteStorage takes in how a commit went.
func (s *Scheduler) noteStorage(err error, now time.Time) {
	switch {
	case err == nil:
		s.failingSince = time.Time{}
	case s.failingSince.IsZero():
		s.failingSince = now
	}
	if store.IsBusy(err) {
		if now.Sub(s.failingSince) < lockPatience {
			return
		}
		err = fmt.Errorf("another program holds the write lock: %w", err)
	}
	if err != nil {
		err = fmt.Errorf("results are kept in memory and no call starts until they can be stored: %w", err)
	}
	s.health.Lock()
	s.health.storage = err
	s.health.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.storageFailing != (err != nil) {
		s.storageFailing = err != nil
		s.storageEvent(err, now)
		s.dispatch(now)
	}
}

// storageEvent logs a fault at once, since its row may have to wait.
func (s *Scheduler) storageEvent(fault error, now time.Time) {
	reason := "storage works again"
	if fault != nil {
		reason = fault.Error()
		s.log.Error(reason)
	} else {
		s.log.Info(reason)
	}
	s.event(queue.Event{At: now, Kind: eventStorage, Reason: reason})
}
