// Package scheduler decides what may start now and what a result means for its
// job. It knows no SQL text and no wire format.
//
// One goroutine commits: it stores what has finished and leases jobs ahead of
// need into each pool's buffer. Calls start from those buffers the moment a
// limit allows, so no commit stands between an answer and the next call.
package scheduler

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// Fetcher makes one call.
type Fetcher interface {
	Fetch(context.Context, *fetcher.Request) fetcher.Result
}

// Scheduler runs the jobs of one database.
type Scheduler struct {
	store   *queue.Writer
	fetcher Fetcher
	log     *slog.Logger
	config  atomic.Pointer[Config]
	// calls ends the calls in flight when their results can no longer be stored.
	calls   context.Context
	workers sync.WaitGroup
	// idleWorkers hands a call to a worker that has none.
	idleWorkers chan *call
	// kicked asks for a commit soon, urged for one that a call is waiting for, and
	// nudged for a look at whether one is needed.
	kicked, urged, nudged chan struct{}
	idle                  chan struct{}
	pools                 []*pool
	forms                 forms
	robots                robotsCache
	health                health
	// idlePoll is the longest time between two looks at the files.
	idlePoll time.Duration
	committer

	// mu guards all below, and the pools with their lanes, gates and tickets.
	mu       sync.Mutex
	governor *limit.Governor
	random   *rand.Rand
	gates    map[gateKey]*gate
	timers   laneTimers
	holds    holds
	rungs    rungs
	outbox   outbox
	// borrowers are browser lanes that wait for a slot of single, to fetch robots.txt.
	borrowers []*lane
	// working counts calls from their start until they are reported, and backlog
	// what has been answered but not committed.
	working int
	backlog backlog
	solo    solo
	// No job starts while stopping, while storage fails, or with the disk nearly full.
	stopping, storageFailing, lowDisk bool
}

// New returns a Scheduler for a valid Config.
func New(db *queue.Writer, fetch Fetcher, cfg Config, log *slog.Logger) *Scheduler {
	s := &Scheduler{
		store: db, fetcher: fetch, log: log,
		kicked: make(chan struct{}, 1), nudged: make(chan struct{}, 1),
		urged: make(chan struct{}, 1), idle: make(chan struct{}, 1), idleWorkers: make(chan *call),
		forms: newForms(), robots: newRobotsCache(), idlePoll: 500 * time.Millisecond,
		committer: committer{sessions: map[string]*session{}},
		governor:  limit.New(cfg.Limits, rand.Uint64()),
		random:    rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		gates:     map[gateKey]*gate{},
		holds:     newHolds(),
		rungs:     newRungs(),
	}
	s.config.Store(&cfg)
	for _, endpoint := range fetcher.Endpoints {
		s.pools = append(s.pools, newPool(endpoint))
	}
	return s
}

// Reload applies new settings. Calls in flight, counts and pauses carry over.
func (s *Scheduler) Reload(cfg Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.config.Store(&cfg)
	s.governor.Configure(cfg.Limits, now)
	s.applyConfig(now)
	s.robots.Purge()
	s.renameGates(&cfg)
	s.eachLane(func(l *lane) {
		l.limit, l.gate.crawlDelay = cfg.hostLimit(l.pool.endpoint, l.host), 0
		s.withdrawAll(l)
	})
	s.dispatch(now)
}

// applyConfig does what both a start and a reload need.
func (s *Scheduler) applyConfig(now time.Time) {
	cfg := s.config.Load()
	s.governor.SetKey(cfg.HasKey, now)
	s.liftHold(noEndpointHold.Key)
	s.write(func(tx *queue.Tx) { tx.SaveSpendingCap(cfg.Limits.CreditsPerDay) })
}

// Nudge says that someone may have written the database. Without it the
// scheduler notices within a second.
func (s *Scheduler) Nudge() { signal(s.nudged) }

// Idle gets a value after a commit that leaves no job running or ready to.
func (s *Scheduler) Idle() <-chan struct{} { return s.idle }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func unsignal(c chan struct{}) {
	select {
	case <-c:
	default:
	}
}

func (s *Scheduler) pool(endpoint fetcher.Endpoint) *pool {
	for _, p := range s.pools {
		if p.endpoint == endpoint {
			return p
		}
	}
	panic("no pool for endpoint " + endpoint)
}
