package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/report"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func fromNoon(d time.Duration) store.Time { return store.At(noon.Add(d)) }

// singlePool is a backlog on single, whose calls take 125 ms and cost 2 credits.
func singlePool(backlog int, pool report.PoolReading, pace report.Pace) report.Overview {
	pool.Endpoint, pool.State = "single", cmp.Or(pool.State, "running")
	pool.Concurrency, pool.PerMinute = cmp.Or(pool.Concurrency, 50), cmp.Or(pool.PerMinute, 60_000)
	if pace.Calls == nil {
		pace.Calls = slices.Repeat([]report.RecentCall{{DurationMS: 125, CreditsBilled: 2, Final: true}}, 10)
	}
	return report.Overview{
		Pools: []report.PoolReading{pool}, Paces: map[string]report.Pace{"single": pace},
		Queue: report.QueueReading{Pools: []report.QueuedJobs{{Endpoint: "single", Queued: backlog, Backlog: backlog}}},
	}
}

// started is so many calls in each second from first to last, counted from noon.
func started(calls, first, last int) (seconds []report.SecondTotal) {
	for second := first; second <= last; second++ {
		seconds = append(seconds, report.SecondTotal{Second: fromNoon(time.Duration(second) * time.Second), Calls: calls})
	}
	return seconds
}

func TestETAAndWhyKnowEachCeiling(t *testing.T) {
	type (
		reading = report.PoolReading
		pace    = report.Pace
	)
	resting := []report.HostBacklog{{Host: "a.test", Jobs: 600, ReadyAt: fromNoon(24 * time.Hour), Trouble: true}}
	for name, c := range map[string]struct {
		backlog  int
		pool     reading
		pace     pace
		eta, why string
		activity Activity
	}{
		"slots": {4000, reading{BoundBy: "slots", Learned: "per_minute,concurrency"}, pace{},
			"10s", "Bound by slots: 50 calls may run at once (learned), and one takes about 125ms.", Running},
		"a burst that fits the minute": {800, reading{PerMinute: 1200}, pace{}, "2s", "only just taken up", Running},
		"a burst that does not":        {1300, reading{PerMinute: 1200}, pace{}, "1m 05s", "only just taken up", Running},
		"a standing backlog": {12000, reading{PerMinute: 1200, BoundBy: "minute"}, pace{Starts: started(20, -119, 0)},
			"10m 00s", "Bound by the minute: 1,200 calls are allowed in any 60 seconds.", Running},
		"paced after a burst": {1140, reading{PerMinute: 1200, BoundBy: "minute"}, pace{Starts: append(started(400, -62, -60), started(20, -2, 0)...)},
			"57s", "an earlier burst", Running},
		"every host rests": {600, reading{BoundBy: "hosts"}, pace{Hosts: resting},
			"", "a.test is left alone until 2027-01-03 12:00 UTC (in 1d 0h). To try now, run crawld resume single.", Waiting},
		"a retry is far off":      {1, reading{BoundBy: "retry"}, pace{LastRetryAt: fromNoon(time.Hour)}, "", "tried again", Waiting},
		"a crawl is finding more": {4000, reading{BoundBy: "slots"}, pace{Grows: true}, "", "Bound by slots", Running},
		"lost calls":              {4000, reading{BoundBy: "lost_calls"}, pace{}, "", "lost in a crash", Waiting},
		"three days of a quota":   {5000, reading{Concurrency: 5, PerDay: 2000}, pace{}, "1d 12h", "only just taken up", Running},
		"a pause": {400, reading{State: "paused", Reason: "cooldown", ResumesAt: fromNoon(30 * time.Second)}, pace{},
			"31s", "Paused until 12:00:30 UTC (in 30s): FourA asked for a cooldown", Paused},
		"a stop, then two days of a quota": {3000, reading{Concurrency: 5, PerDay: 2000, State: "stopped", Reason: "plan_limit_credits", ResumesAt: fromNoon(60 * time.Hour)}, pace{},
			"3d 12h", "Stopped until 2027-01-05 00:00 UTC (in 2d 12h): the plan's credits are used up", Stopped},
		"an outage has no known end": {500, reading{State: "paused", Reason: "outage", ResumesAt: fromNoon(8 * time.Second)}, pace{},
			"", "Paused: FourA is not answering properly. Next try in 8s.", Paused},
		"no key":            {500, reading{State: "stopped", Reason: "no_key"}, pace{}, "", "Set FOURA_API_KEY", Stopped},
		"paused by you":     {500, reading{State: "paused", Reason: "paused by you"}, pace{}, "", "crawld resume single", Paused},
		"an unknown reason": {500, reading{State: "stopped", Reason: "plan_limit_new"}, pace{}, "", "Stopped: plan_limit_new.", Stopped},
		"all in flight":     {3, reading{InFlight: 3}, pace{}, "", "No limit holds it back", Running},
		"nothing to do":     {0, reading{}, pace{}, "", "Idle: nothing is queued.", Idle},
	} {
		t.Run(name, func(t *testing.T) {
			o := singlePool(c.backlog, c.pool, c.pace)
			for _, other := range []string{"proxy", "browser", "auto", "direct"} {
				o.Pools = append(o.Pools, reading{Endpoint: other, State: "running"})
			}
			s := Build(o, true, noon)
			p := s.Pools[0]
			if p.ETA != c.eta || s.Jobs.ETA != c.eta || !strings.Contains(p.Why, c.why) {
				t.Errorf("ETA %q (all: %q), why %q; want %q, %q", p.ETA, s.Jobs.ETA, p.Why, c.eta, c.why)
			}
			stands := c.activity != Running && c.activity != Idle && c.pool.BoundBy != "retry"
			if p.Activity != c.activity || s.Activity != c.activity || (len(s.Alerts) == 1) != stands {
				t.Errorf("the pool is %s and the daemon %s, with alerts %v; want %s", p.Activity, s.Activity, s.Alerts, c.activity)
			}
		})
	}
}

func TestCapOnCreditsPushesWorkPastMidnight(t *testing.T) {
	o := singlePool(500, report.PoolReading{}, report.Pace{})
	o.Today = []report.OutcomeTotal{{Endpoint: "proxy", Outcome: "success", Calls: 100, CreditsBilled: 400}}
	for limit, want := range map[int]string{1400: "2s", 1300: "12h 00m", 400: "2d 12h"} {
		o.CreditsPerDay = limit
		if got := Build(o, true, noon).Jobs.ETA; got != want {
			t.Errorf("ETA under a cap of %d = %q, want %q", limit, got, want)
		}
	}
}

func TestBatchETAFollowsItsShareOfThePool(t *testing.T) {
	calls := slices.Repeat([]report.RecentCall{{DurationMS: 125, Final: true}, {Batch: "half", DurationMS: 125, Final: true}}, 10)
	o := singlePool(40000, report.PoolReading{}, report.Pace{Calls: calls})
	for name, jobs := range map[string]int{"": 39200, "half": 400, "behind": 400} {
		o.Batches = append(o.Batches, report.BatchReading{
			Batch: name, Queued: jobs, Pools: []report.QueuedJobs{{Endpoint: "single", Backlog: jobs}},
		})
	}
	for _, b := range Build(o, true, noon).Batches {
		if want := map[string]string{"": "1m 39s", "half": "2s", "behind": "1m 40s"}[b.Batch]; b.ETA != want {
			t.Errorf("ETA of %q = %q, want %q", b.Batch, b.ETA, want)
		}
	}
}

func TestWhatEndedOrWasSkippedIsCalledByItsName(t *testing.T) {
	o := singlePool(0, report.PoolReading{}, report.Pace{})
	o.Batches = []report.BatchReading{{Batch: "dropped", EndedJobs: report.EndedJobs{Cancelled: 300}}}
	o.Notes.Holds = []report.HoldNote{{Key: "batch:gone"}, {Key: "session:gone"}}
	o.Notes.SkippedTicks = []report.TickNote{{At: fromNoon(0), Name: "nightly", Reason: "its last run has not ended"}}
	s := Build(o, true, noon)
	if s.Batches[0].State != Cancelled {
		t.Errorf("a batch that was cancelled whole is %s", s.Batches[0].State)
	}
	if len(s.Notices) != 2 || !strings.HasPrefix(s.Notices[0].Text, "The batch gone is paused and has no jobs left.") ||
		s.Notices[1].Text != "The schedule nightly skipped its run at 2027-01-02 12:00:00 UTC: its last run has not ended." {
		t.Errorf("notices = %+v", s.Notices)
	}
}
