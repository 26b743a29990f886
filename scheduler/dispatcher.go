package scheduler

import (
	"sync"
	"time"

	"crawld/scheduler/dispatch"
)

// lockedDispatcher is the only way to the dispatcher. It gives it a mutex and a clock,
// and carries out its decisions.
type lockedDispatcher struct {
	start                              func(*dispatch.Call)
	commitLater, commitSoon, commitNow signal

	mu         sync.Mutex
	dispatcher *dispatch.Dispatcher
	timer      *time.Timer
	firesAt    time.Time
	closed     bool
}

func newLockedDispatcher(d *dispatch.Dispatcher) *lockedDispatcher {
	return &lockedDispatcher{dispatcher: d, commitLater: newSignal(), commitSoon: newSignal(), commitNow: newSignal()}
}

// ask runs a question. Neither it nor an event may block.
func (l *lockedDispatcher) ask(question func(*dispatch.Dispatcher, time.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	question(l.dispatcher, time.Now())
}

// tell runs an event, and then does what the dispatcher has decided.
func (l *lockedDispatcher) tell(event func(*dispatch.Dispatcher, time.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	event(l.dispatcher, now)
	if l.closed {
		return
	}
	ready := l.dispatcher.Ready(now)
	for _, call := range ready.Calls {
		l.start(call)
	}
	switch ready.Commit {
	case dispatch.CommitNow:
		l.commitNow.raise()
	case dispatch.CommitSoon:
		l.commitSoon.raise()
	case dispatch.CommitLater:
		l.commitLater.raise()
	case dispatch.NoCommit:
	}
	l.wakeAt(ready.WakeAt, now)
}

func (l *lockedDispatcher) wakeAt(at, now time.Time) {
	if at.IsZero() || !l.firesAt.IsZero() && !at.Before(l.firesAt) {
		return
	}
	l.firesAt = at
	if l.timer != nil {
		l.timer.Reset(at.Sub(now))
		return
	}
	l.timer = time.AfterFunc(at.Sub(now), func() {
		l.tell(func(*dispatch.Dispatcher, time.Time) { l.firesAt = time.Time{} })
	})
}

// close starts no more calls.
func (l *lockedDispatcher) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
}
