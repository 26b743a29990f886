package status

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"crawld/scheduler/snapshot"
	"crawld/store/report"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func TestSummaryTrustsLiveFiguresOnlyBesideADaemon(t *testing.T) {
	o := report.Overview{
		Pools: []report.PoolReading{{Endpoint: "single", State: "running", Concurrency: 50, PerMinute: 60_000, InFlight: 50, BoundBy: "slots"}},
		Paces: map[string]report.Pace{"single": {Calls: slices.Repeat([]report.RecentCall{{DurationMS: 125, Final: true}}, 10)}},
		Queue: report.QueueReading{Pools: []report.QueuedJobs{{Endpoint: "single", Queued: 4000, Backlog: 4000}}},
	}
	if got, want := Summary(snapshot.Build(o, true, noon)), "4,000 to do (ETA 10s), 0 done, 0 failed; single bound by slots"; got != want {
		t.Errorf("with a daemon: %q, want %q", got, want)
	}
	s := snapshot.Build(o, false, noon)
	if got, want := Summary(s), "4,000 to do, 0 done, 0 failed"; got != want || s.Pools[0].InFlight != 0 {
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
	if err := PrintJSON(&line, Call{LoggedCall: report.LoggedCall{Error: text}}); err != nil {
		t.Fatal(err)
	}
	err := json.Unmarshal([]byte(line.String()), &read)
	if err != nil || read.Error != text || strings.ContainsAny(line.String(), text[len("é"):]) {
		t.Errorf("%q reads back as %q, %v", line.String(), read.Error, err)
	}
}
