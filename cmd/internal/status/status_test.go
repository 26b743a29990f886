package status

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/report"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func fromNoon(d time.Duration) store.Time { return store.At(noon.Add(d)) }

// singlePool is a backlog on single, whose calls take 100 ms and cost 2 credits.
func singlePool(backlog int, pool report.PoolReading) report.Overview {
	pool.Endpoint = "single"
	if pool.State == "" {
		pool.State = "running"
	}
	return report.Overview{
		Pools: []report.PoolReading{pool},
		Paces: []report.CallPace{{Endpoint: "single", Calls: 10, DurationMS: 1000, CreditsBilled: 20}},
		Queue: report.QueueReading{Pools: []report.QueuedJobs{{Endpoint: "single", Queued: backlog, Backlog: backlog}}},
	}
}

func TestETAAndWhyKnowEachCeiling(t *testing.T) {
	type reading = report.PoolReading
	for name, c := range map[string]struct {
		backlog  int
		pool     reading
		eta, why string
	}{
		"slots": {5000, reading{Concurrency: 50, BoundBy: "slots", Learned: "per_minute,concurrency"},
			"10s", "Bound by slots: 50 calls may run at once (learned), and one takes about 100ms."},
		"a burst that fits the minute": {1000, reading{Concurrency: 50, PerMinute: 1200}, "2s", "No limit"},
		"a burst that does not":        {1300, reading{Concurrency: 50, PerMinute: 1200}, "1m 05s", "No limit"},
		"a standing backlog": {12000, reading{Concurrency: 50, PerMinute: 1200, UsedThisMinute: 1200, UsedSince: fromNoon(-time.Minute), BoundBy: "minute"},
			"10m 00s", "Bound by the minute: 1,200 calls are allowed in any 60 seconds."},
		"paced after a burst": {600, reading{Concurrency: 50, PerMinute: 1200, UsedThisMinute: 500, UsedSince: fromNoon(-time.Minute), BoundBy: "minute"},
			"30s", "an earlier burst"},
		"hosts set the pace": {600, reading{Concurrency: 50, UsedThisMinute: 120, UsedSince: fromNoon(-time.Minute), BoundBy: "hosts"},
			"5m 00s", "Bound by its hosts"},
		"every host rests":      {600, reading{Concurrency: 50, BoundBy: "hosts"}, "", "Bound by its hosts"},
		"three days of a quota": {5000, reading{Concurrency: 5, PerDay: 2000}, "1d 12h", "No limit"},
		"a pause": {500, reading{Concurrency: 50, State: "paused", Reason: "cooldown", ResumesAt: fromNoon(30 * time.Second)},
			"31s", "Paused until 12:00:30 UTC (in 30s): FourA asked for a cooldown"},
		"a stop, then two days of a quota": {3000, reading{Concurrency: 5, PerDay: 2000, State: "stopped", Reason: "plan_limit_credits", ResumesAt: fromNoon(60 * time.Hour)},
			"3d 12h", "Stopped until 2027-01-05 00:00 UTC (in 2d 12h): the plan's credits are used up"},
		"an outage has no known end": {500, reading{Concurrency: 50, State: "paused", Reason: "outage", ResumesAt: fromNoon(8 * time.Second)},
			"", "Paused: FourA is not answering properly. Next try in 8s."},
		"no key":            {500, reading{Concurrency: 50, State: "stopped", Reason: "no_key"}, "", "Set FOURA_API_KEY"},
		"paused by you":     {500, reading{Concurrency: 50, State: "paused", Reason: "paused by you"}, "", "crawld resume single"},
		"an unknown reason": {500, reading{State: "stopped", Reason: "plan_limit_new"}, "", "Stopped: plan_limit_new."},
		"nothing to do":     {0, reading{Concurrency: 50}, "", "Idle: nothing is queued."},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(singlePool(c.backlog, c.pool), true, noon)
			if p := s.Pools[0]; p.ETA != c.eta || s.Jobs.ETA != c.eta || !strings.Contains(p.Why, c.why) {
				t.Errorf("ETA %q (all: %q), why %q; want %q, %q", p.ETA, s.Jobs.ETA, p.Why, c.eta, c.why)
			}
		})
	}
}

func TestCapOnCreditsPushesWorkPastMidnight(t *testing.T) {
	o := singlePool(500, report.PoolReading{Concurrency: 50})
	o.Today = []report.OutcomeTotal{{Endpoint: "proxy", Outcome: "success", Calls: 100, CreditsBilled: 400}}
	for limit, want := range map[int]string{1400: "1s", 1300: "12h 00m", 400: "2d 12h"} {
		o.CreditsPerDay = limit
		if got := build(o, true, noon).Jobs.ETA; got != want {
			t.Errorf("ETA under a cap of %d = %q, want %q", limit, got, want)
		}
	}
}

func TestBatchETAFollowsItsShareOfThePool(t *testing.T) {
	o := singlePool(50000, report.PoolReading{Concurrency: 50})
	o.Paces = append(o.Paces, report.CallPace{Endpoint: "single", Batch: "half", Calls: 10, DurationMS: 1000})
	for _, name := range []string{"half", "behind"} {
		o.Batches = append(o.Batches, report.BatchReading{
			Batch: name, Queued: 500, Pools: []report.QueuedJobs{{Endpoint: "single", Backlog: 500}},
		})
	}
	if b := build(o, true, noon).Batches; b[0].ETA != "2s" || b[1].ETA != "1m 40s" {
		t.Errorf("ETAs = %q and %q, want 2s and the whole pool's 1m 40s", b[0].ETA, b[1].ETA)
	}
}

func TestSummaryTrustsLiveFiguresOnlyBesideADaemon(t *testing.T) {
	o := singlePool(5000, report.PoolReading{Concurrency: 50, InFlight: 50, BoundBy: "slots"})
	if got, want := Summary(build(o, true, noon)), "5,000 to do (ETA 10s), 0 done, 0 failed; single bound by slots"; got != want {
		t.Errorf("with a daemon: %q, want %q", got, want)
	}
	s := build(o, false, noon)
	if got, want := Summary(s), "5,000 to do, 0 done, 0 failed"; got != want || s.Pools[0].InFlight != 0 {
		t.Errorf("without: %q with %d in flight, want %q", got, s.Pools[0].InFlight, want)
	}
}

func TestFilterReadsDurationsAndTimes(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": -90 * time.Minute, "2d": -48 * time.Hour, "2027-01-02": -12 * time.Hour, "2027-01-02 11:30": -30 * time.Minute,
		"2027-01-02 11:59:59.500": -time.Second / 2, "2027-01-02T13:00:00+02:00": -time.Hour, "2027-01-02T11:00Z": -time.Hour,
	} {
		if got, err := (Filter{Since: text}).Parse(noon); err != nil || got.Since.Sub(noon) != want {
			t.Errorf("since %q = %v, %v; want noon %v", text, got.Since, err, want)
		}
	}
	for _, bad := range []Filter{{Since: "11:00"}, {Until: "-5m"}, {Since: "1h", Until: "2h"}, {Outcome: "failed"}, {Endpoint: "x"}} {
		if _, err := bad.Parse(noon); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestJSONKeepsTextButNoControlCharacter(t *testing.T) {
	const text = "é\x1b\u009b\u202e"
	var line strings.Builder
	var read report.LoggedCall
	if err := PrintJSON(&line, report.LoggedCall{Error: text}); err != nil {
		t.Fatal(err)
	}
	err := json.Unmarshal([]byte(line.String()), &read)
	if err != nil || read.Error != text || strings.ContainsAny(line.String(), text[len("é"):]) {
		t.Errorf("%q reads back as %q, %v", line.String(), read.Error, err)
	}
}
