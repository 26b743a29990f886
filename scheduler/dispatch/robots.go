package dispatch

import (
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/scheduler/rules"
	"crawld/store/queue"
	"crawld/store/sitestate"
)

// robotsCacheBytes bounds the files in memory. The database has the rest.
const robotsCacheBytes = 24 << 20

// robotsFiles holds the robots.txt of the sites in use, and knows which are being fetched.
type robotsFiles struct {
	cache    *simplelru.LRU[string, *rules.Robots]
	bytes    int
	fetching map[robotsFetch]*trial
	// askers counts, by pool, the calls that have left it until their file is known.
	askers map[fetcher.Endpoint]int
}

// robotsFetch names a call for an origin's file. Each endpoint makes its own, so that no
// job waits for a pool that it does not use.
type robotsFetch struct {
	origin   string
	endpoint fetcher.Endpoint
}

func newRobotsFiles() robotsFiles {
	return robotsFiles{
		cache: newCache[string, *rules.Robots](math.MaxInt), fetching: map[robotsFetch]*trial{}, askers: map[fetcher.Endpoint]int{},
	}
}

func (f *robotsFiles) forget() {
	f.cache.Purge()
	f.bytes = 0
}

// fresh returns the file that governs u, or nil.
func (f *robotsFiles) fresh(u weburl.URL, now time.Time) *rules.Robots {
	if file, found := f.cache.Get(u.Origin()); found && file.Fresh(now) {
		return file
	}
	return nil
}

func (f *robotsFiles) add(file *rules.Robots) {
	if old, found := f.cache.Peek(file.Origin); found {
		f.bytes -= old.Size()
	}
	f.cache.Add(file.Origin, file)
	f.bytes += file.Size()
	for f.bytes > robotsCacheBytes && f.cache.Len() > 1 {
		_, old, _ := f.cache.RemoveOldest()
		f.bytes -= old.Size()
	}
}

// end notes that c is no longer fetching its file, and returns the lanes to wake.
func (f *robotsFiles) end(c *Call) []*lane {
	key := robotsFetch{c.asker.URL.Origin(), c.Request.Endpoint}
	fetch := f.fetching[key]
	delete(f.fetching, key)
	f.askers[c.asker.Request.Endpoint]--
	return fetch.end()
}

// robotsHoldKey is for jobs whose robots.txt needs an endpoint that is not running.
func robotsHoldKey(endpoint fetcher.Endpoint) queue.HoldKey {
	return queue.HoldKey{Kind: queue.RobotsHold, Name: string(endpoint)}
}

// Robots returns the robots.txt for u if it is in memory, or nil.
func (d *Dispatcher) Robots(u weburl.URL, now time.Time) *rules.Robots { return d.robots.fresh(u, now) }

// LearnRobots keeps a robots.txt in memory. If it is not stored yet, row is its row.
func (d *Dispatcher) LearnRobots(file *rules.Robots, row *sitestate.RobotsFile) {
	d.robots.add(file)
	if row != nil {
		changes := d.outbox.write()
		changes.Robots = append(changes.Robots, *row)
		changes.frees.bytes += len(row.Body)
		d.outbox.backlog.bytes += len(row.Body)
	}
}

// seekRobots has robots.txt fetched for c, the pool's best call, or has c wait for
// the call that is fetching it.
func (d *Dispatcher) seekRobots(p *pool, c *Call, now time.Time) {
	l, request := p.ready[0], c.Request.ForRobots(rules.RobotsURL(c.URL))
	key := robotsFetch{c.URL.Origin(), request.Endpoint}
	if fetch := d.robots.fetching[key]; fetch != nil {
		p.park(l)
		fetch.await(l)
		return
	}
	if other := d.pools.of(request.Endpoint); other != p && !other.leasable {
		hold := queue.Hold{HoldKey: robotsHoldKey(other.endpoint), Awaits: queue.AwaitsPool,
			Reason: "its robots.txt is fetched on " + string(other.endpoint) + ", which is not running"}
		d.holds.place(hold)
		d.buffers.settle(p, c.postponed(rules.Facts{Now: now, Hold: hold.HoldKey}), now)
		return
	}
	p.remove(l, func(other *Call) bool { return other == c })
	d.robots.fetching[key] = &trial{calls: 1}
	d.robots.askers[c.Request.Endpoint]++
	d.buffers.enqueue(&Call{Job: c.Job, Request: request, URL: weburl.URL{Text: request.URL, Host: c.URL.Host}, asker: c}, now)
}

// RobotsRead ends a call that has brought a robots.txt, and lets the calls go on that
// wait for it.
func (d *Dispatcher) RobotsRead(c *Call, r *fetcher.Result, file *rules.Robots, row *sitestate.RobotsFile, now time.Time) {
	answer := *r
	answer.Cause = fetcher.NoFault // a 403 or 404 settles the question too
	d.vacate(c, &answer, now)
	d.finish(c)
	d.LearnRobots(file, row)
	if endpoint := c.Request.Endpoint; endpoint != fetcher.Direct { // it costs credits, so it is logged
		attempt := rules.Attempt(r, rules.Facts{Now: now, StartedAt: c.startedAt, Endpoint: endpoint})
		attempt.RobotsURL, attempt.Batch = row.URL, c.Lease.Batch
		d.outbox.report(&queue.Report{Attempt: attempt})
	}
	d.pools.offer(d.robots.end(c))
	c.asker.permit = file.Permit(c.asker.URL)
	d.buffers.enqueue(c.asker, now)
}
