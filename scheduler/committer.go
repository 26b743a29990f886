package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/compare"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/limit"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// committer is the one goroutine that holds a transaction. Each stores the dispatcher's
// changeset, takes in new rows and orders, and leases what the dispatcher asks for.
type committer struct {
	db         *queue.Writer
	dispatcher *lockedDispatcher
	monitor    *monitor
	config     *atomic.Pointer[Config]
	log        *slog.Logger
	// written says that someone may have written the files, and idle that no job is left in hand.
	written, idle signal
	// idlePoll is the longest time between two looks at the files.
	idlePoll time.Duration

	forms     rules.Forms
	sessions  sessions
	cookies   crawlCookies
	schedules schedules
	comparer  compare.Comparer
	messenger *messenger
	retainer  retainer
	warned    map[string]bool
	// unsaved holds the changesets that the commit under way stores. They survive a failed one.
	unsaved             []*dispatch.Changeset
	recovered, stopping bool
	// nextAt is when a commit is due even if nothing happens; zero for never.
	nextAt time.Time
}

func newCommitter(db *queue.Writer, d *lockedDispatcher, m *monitor, config *atomic.Pointer[Config], log *slog.Logger) *committer {
	c := &committer{
		db: db, dispatcher: d, monitor: m, config: config, log: log,
		written: newSignal(), idle: newSignal(), idlePoll: cmp.Or(config.Load().IdlePoll, 500*time.Millisecond),
		sessions: sessions{dispatcher: d, known: map[string]*session{}, deleted: map[*dispatch.Session]bool{}, log: log},
		cookies:  crawlCookies{jars: map[int64]*crawlJar{}}, warned: map[string]bool{},
	}
	c.schedules = schedules{dispatcher: d, sessions: &c.sessions}
	return c
}

// commit runs one transaction and returns how many reports it stored.
func (c *committer) commit(now time.Time) (reports int, err error) {
	c.takeChangeset()
	var (
		calls    []*dispatch.Call
		messages []message
		nextAt   time.Time
	)
	cfg, disk := c.config.Load(), c.monitor.vitals.disk
	working := !c.stopping && !c.monitor.storage.NearlyFull
	done, err := c.db.Write(now, c.admit, func(tx *queue.Tx) {
		if tx.Outside {
			c.sessions.dropDeleted(tx)
			c.schedules.at = now
		}
		for _, changes := range c.unsaved {
			tx.Apply(&changes.Changeset)
			c.sessions.save(tx, changes.Sessions)
			c.cookies.save(tx, changes.Reports)
		}
		c.messenger.save(tx, now)
		if tx.Outside {
			c.obey(tx)
		}
		c.messenger.tellStops(tx, disk, cfg.Notify)
		if working {
			c.schedules.run(tx, now)
			tx.Advance()
			calls = c.lease(tx, now)
			nextAt = c.schedules.at
		} else if !c.stopping {
			tx.Timers.Fire()
		}
		if !c.stopping {
			c.compareRuns(tx, cfg, now)
			messages = c.messenger.lease(tx, cfg.Notify)
			nextAt = times.Earliest(nextAt, tx.Timers.Next())
		}
		c.explainIdle(tx, calls)
		nextAt = times.Earliest(nextAt, c.retainer.run(tx, cfg, now))
	})
	if err != nil {
		c.nextAt, c.schedules.at, c.retainer = now, now, retainer{}
		return 0, err
	}
	logEvents(c.log, done.Events)
	if done.More && !c.stopping {
		nextAt = now
	}
	c.nextAt = nextAt
	c.messenger.committed(messages, disk)
	reports = c.handOver(calls, now)
	c.log.LogAttrs(context.Background(), slog.LevelDebug, "commit", slog.Int("reports", reports), slog.Int("leases", len(calls)))
	return reports, nil
}

// compareRuns goes on comparing the runs whose jobs have ended. A run's message commits with its end.
func (c *committer) compareRuns(tx *queue.Tx, cfg *Config, now time.Time) {
	ended, more := c.comparer.Step(tx.Runs())
	for _, run := range ended {
		tellRun(tx, run, cfg.Notify)
		tx.Log(queue.Event{At: now, Kind: queue.EventSchedule, Reason: run.Schedule + ": " + run.Describe()})
	}
	tx.More = tx.More || more || len(ended) > 0
	if len(ended) > 0 && !c.monitor.storage.NearlyFull {
		c.schedules.run(tx, now) // a tick may have waited for that, and a drain must see no gap
	}
}

func (c *committer) takeChangeset() {
	c.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) {
		c.dispatcher.commitLater.clear() // this commit answers them
		c.dispatcher.commitSoon.clear()
		c.dispatcher.commitNow.clear()
		if changes := d.TakeChangeset(now); changes != nil {
			c.unsaved = append(c.unsaved, changes)
		}
	})
}

// obey passes on what the operator has written. The pools' states commit with the
// orders that changed them, or a command that waits for a stop to end would give up.
func (c *committer) obey(tx *queue.Tx) {
	orders := dispatch.Orders{Holds: tx.Holds.All(), Pools: tx.Pools.TakeOrders()}
	if tx.Failed() {
		return
	}
	var states queue.Changeset
	c.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { states.Pools = d.Obey(orders, now) })
	tx.Apply(&states)
}

// handOver tells the dispatcher what has been committed, and returns how many reports that was.
func (c *committer) handOver(calls []*dispatch.Call, now time.Time) (reports int) {
	for _, changes := range c.unsaved {
		reports += len(changes.Reports)
		c.sessions.stored(changes.Sessions)
		for _, result := range changes.Large {
			result.Release()
		}
	}
	c.sessions.forgetIdle(now)
	c.cookies.forgetIdle(now)
	c.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) {
		for _, changes := range c.unsaved {
			d.Stored(changes, now)
		}
		d.Leased(calls, now)
		if _, reports := d.Unsaved(); !reports && !d.Busy() {
			c.idle.raise()
		}
	})
	c.unsaved = nil
	return reports
}

// lease fills the buffers of the pools that are running.
func (c *committer) lease(tx *queue.Tx, now time.Time) (calls []*dispatch.Call) {
	cfg := c.config.Load()
	robots := robotsReader{tx: tx, dispatcher: c.dispatcher, userAgent: cfg.UserAgent}
	for _, endpoint := range fetcher.Endpoints {
		var (
			demand *queue.Demand
			holds  rules.Holds
		)
		c.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) { demand, holds = d.Demand(endpoint, now) })
		if demand == nil {
			continue
		}
		leases := tx.Leases.Take(string(endpoint), demand, holds.Screen(&c.forms))
		compare.Recall(tx.Runs(), leases)
		for _, lease := range leases {
			session, shared := c.sessions.load(tx, lease.Session, now)
			if session == nil {
				shared = c.cookies.load(tx, lease.Job, now)
			}
			task := rules.NewTask(lease, &c.forms, shared, cfg.Robots)
			calls = append(calls, dispatch.NewCall(task, session, robots.permit(task, now), now))
		}
	}
	return calls
}

// explainIdle stores what holds back each pool that has just got no lease.
func (c *committer) explainIdle(tx *queue.Tx, leased []*dispatch.Call) {
	for _, endpoint := range fetcher.Endpoints {
		if slices.ContainsFunc(leased, func(call *dispatch.Call) bool { return call.Request.Endpoint == endpoint }) {
			continue
		}
		wait := queue.NoWait
		if !c.stopping {
			wait = tx.Wait(string(endpoint))
		}
		var bound limit.Bound
		c.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) { bound = d.NoLeases(endpoint, wait, now) })
		tx.Pools.SaveBound(string(endpoint), string(bound))
	}
}

// admit is the store's one call back. It warns of jobs that wait for a setting.
func (c *committer) admit(job *queue.Job) (*queue.Hold, error) {
	cfg := c.config.Load()
	hold, err := rules.Admit(job, cfg.usualEndpoint(), &c.forms)
	switch {
	case hold != nil:
		c.warnOnce("jobs are waiting: " + hold.Reason)
	case err == nil && job.Pool != string(fetcher.Direct) && !cfg.HasKey:
		c.warnOnce("FourA jobs are waiting for an API key: set FOURA_API_KEY or the systemd credential foura_api_key")
	}
	return hold, err
}

func (c *committer) warnOnce(message string) {
	if !c.warned[message] {
		c.warned[message] = true
		c.log.Warn(message)
	}
}
