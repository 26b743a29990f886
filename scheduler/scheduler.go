// Package scheduler runs the jobs of one database. It knows no SQL text and no wire format.
//
// The committer stores what has finished and leases jobs ahead of need. The dispatcher
// says which of those may start, and a worker makes each call. So no commit stands
// between an answer and the next call.
package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/store/queue"
)

// Fetcher makes one request.
type Fetcher interface {
	Fetch(context.Context, *fetcher.Request) fetcher.Result
}

// Scheduler wires the parts together. Once it runs, any goroutine may call its methods.
type Scheduler struct {
	config     atomic.Pointer[Config]
	dispatcher *lockedDispatcher
	workers    *workers
	committer  *committer
	monitor    *monitor
}

// New returns a Scheduler for a valid Config.
func New(db *queue.Writer, fetch Fetcher, cfg Config, log *slog.Logger) *Scheduler {
	s := &Scheduler{}
	s.config.Store(&cfg)
	s.dispatcher = newLockedDispatcher(dispatch.New(cfg.Config, cmp.Or(cfg.Seed, rand.Uint64())))
	s.workers = newWorkers(fetch, db, s.dispatcher, &s.config, log)
	s.dispatcher.start = s.workers.start
	s.monitor = &monitor{db: db, dispatcher: s.dispatcher, log: log}
	s.committer = newCommitter(db, s.dispatcher, s.monitor, &s.config, log)
	s.committer.messenger = newMessenger(s.workers.deliver)
	return s
}

// SendMessagesWith has hooks called through a Fetcher of their own, which may reach what
// crawls must not. Call it before Run.
func (s *Scheduler) SendMessagesWith(hooks Fetcher) { s.workers.hooks = hooks }

// Run works until ctx ends. It then leases no more, lets the calls in flight
// finish, commits them and returns. It calls ready once, when what an earlier run
// left is put right and the first jobs are leased. It outlasts a full disk or a
// held lock, and fails only if a file is damaged, deleted or replaced.
func (s *Scheduler) Run(ctx context.Context, ready func()) error {
	defer s.workers.abort()
	defer s.dispatcher.close()
	return s.committer.run(ctx, ready)
}

// StartNoLaterRuns has only the schedules run that are due now. Call it before Run.
func (s *Scheduler) StartNoLaterRuns() { s.committer.schedules.lastTick = time.Now() }

// Reload applies new settings. Calls in flight, counts and pauses carry over.
func (s *Scheduler) Reload(cfg Config) {
	s.config.Store(&cfg)
	s.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { d.Configure(cfg.Config, now) })
}

// Nudge says that someone may have written the database. Without it the
// scheduler notices within a second.
func (s *Scheduler) Nudge() { s.committer.written.raise() }

// Idle gets a value after a commit that leaves no job running or ready to.
func (s *Scheduler) Idle() <-chan struct{} { return s.committer.idle }

// Alive reports whether the committer's loop is turning. It stays true while the
// disk is full, since a restart would lose the results held in memory.
func (s *Scheduler) Alive() bool { return s.monitor.alive() }

// Health says why results cannot be stored now, or returns nil.
func (s *Scheduler) Health() error { return s.monitor.health() }

// signal wakes one goroutine. Raising it again before that has looked does nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}
