package scheduler

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/notify"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// storedPages reads the last version of a page, for a 304.
type storedPages interface {
	Content(*queue.Version) (data, text []byte, err error)
	StoredFields(lease *queue.Lease, finalURL string) (string, error)
}

// workers makes the calls, on a goroutine for each one in flight. Nothing else touches the network.
type workers struct {
	fetcher, hooks Fetcher
	stored         storedPages
	dispatcher     *lockedDispatcher
	config         *atomic.Pointer[Config]
	log            *slog.Logger

	// ctx ends the calls in flight when their results can no longer be stored.
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup
	// idle hands a call to a worker that has finished one, and whose stack has grown already.
	idle chan *dispatch.Call
	// parsers bounds the pages being parsed. An answer that waits for one keeps its
	// slot, so that fetching cannot outrun reading.
	parsers chan struct{}
}

func newWorkers(fetch Fetcher, stored storedPages, d *lockedDispatcher, config *atomic.Pointer[Config], log *slog.Logger) *workers {
	w := &workers{fetcher: fetch, hooks: fetch, stored: stored, dispatcher: d, config: config, log: log}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.idle = make(chan *dispatch.Call)
	w.parsers = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	return w
}

func (w *workers) start(c *dispatch.Call) {
	select {
	case w.idle <- c:
	default:
		w.group.Go(func() { w.serve(c) })
	}
}

// callsPerWorker ends each worker in time, so that their number follows the load and not its highest peak.
const callsPerWorker = 32

// serve makes c, and then further calls until it has made its share or the workers are aborted.
func (w *workers) serve(c *dispatch.Call) {
	w.work(c)
	for range callsPerWorker - 1 {
		select {
		case c = <-w.idle:
			w.work(c)
		case <-w.ctx.Done():
			return
		}
	}
}

// deliver tries a message once, and says how that went.
func (w *workers) deliver(m message, answers chan<- answer) {
	w.group.Go(func() {
		request, fault := notify.Request(m.hook, m.lease.Body)
		if fault == nil {
			r := w.hooks.Fetch(w.ctx, request)
			fault = notify.Fault(&r)
			r.Release()
		}
		answers <- answer{m.lease, fault}
		w.dispatcher.commitNow.raise()
	})
}

// abort ends the calls in flight and waits for their workers.
func (w *workers) abort() {
	w.cancel()
	w.group.Wait()
}

// work makes one call and reports it. Its slots are free for the next call before
// the slow work on the page begins.
func (w *workers) work(c *dispatch.Call) {
	began := time.Now()
	r := new(w.fetcher.Fetch(w.ctx, c.Request))
	if w.log.Enabled(w.ctx, slog.LevelDebug) {
		w.log.Debug("call", "job", c.Lease.ID, "endpoint", c.Request.Endpoint, "url", c.URL.Redacted(), "for_robots", c.ForRobots(),
			"outcome", r.Outcome, "status", r.Status, "took", time.Since(began), "error", r.Error)
	}
	if r.Cause == fetcher.Redirected {
		w.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { d.Redirected(c, r, now) })
		return
	}
	if c.ForRobots() || c.ReadsPage() || c.WatchesText() {
		w.parsers <- struct{}{}
		defer func() { <-w.parsers }()
	}
	if w.readRobots(c, r) {
		return
	}

	var facts rules.Facts
	w.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { facts = d.Answered(c, r, now) })
	conclusion := w.conclude(c, r, facts)
	if !dispatch.KeepsBody(r) {
		r.Release()
	}
	w.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { d.Concluded(c, r, conclusion, now) })
}

// readRobots takes any robots.txt out of an answer, and reports whether that has ended the call.
func (w *workers) readRobots(c *dispatch.Call, r *fetcher.Result) (ended bool) {
	userAgent := w.config.Load().UserAgent
	if !c.ForRobots() {
		if row := c.OwnRobots(r, time.Now()); row != nil {
			file := rules.ParseRobots(c.Task.URL, row, userAgent)
			w.dispatcher.tell(func(d *dispatch.Dispatcher, _ time.Time) { d.LearnRobots(file, row) })
		}
		return false
	}
	defer r.Release()
	row := rules.RobotsIn(r, c.PageURL(), time.Now())
	if row == nil {
		rules.WithoutRobots(r, c.PageURL())
		return false
	}
	file := rules.ParseRobots(c.PageURL(), row, userAgent)
	w.dispatcher.tell(func(d *dispatch.Dispatcher, now time.Time) { d.RobotsRead(c, r, file, row, now) })
	return true
}

func (w *workers) conclude(c *dispatch.Call, r *fetcher.Result, facts rules.Facts) rules.Conclusion {
	if !r.NotModified() {
		return c.Conclude(r, rules.PageIn(r), facts)
	}
	page, err := w.storedPage(c.Task, r)
	if err != nil {
		return c.Refetch(r, facts)
	}
	return c.Conclude(r, page, facts)
}

// storedPage gives as much of the page behind a 304 as its job needs. Stored fields spare it the body.
func (w *workers) storedPage(t *rules.Task, r *fetcher.Result) (page rules.Page, err error) {
	page.ContentType = t.Lease.Previous.ContentType
	if t.WantsFields() {
		page.Fields, err = w.stored.StoredFields(t.Lease, r.FinalURL)
	}
	needsText := t.WatchesText() && !t.SawBefore(&queue.Body{NotModified: true}, r.FinalURL)
	if err == nil && (t.Crawl.FollowsLinks() || needsText || t.WantsFields() && page.Fields == "") {
		page.Body, page.Text, err = w.stored.Content(t.Lease.Previous)
		page.IsText = page.Text != nil
	}
	return page, err
}
