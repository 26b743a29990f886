package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"crawld/fetcher/foura/sandbox"
)

var soak = flag.Duration("soak", 0, "run the soak for this long")

// TestSoak keeps one daemon at 100 jobs a second through a round of faults, over
// and over, and compares the last quarter of its life with the second.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak 20m")
	}
	r := newRig(t, settings{"foura.single.concurrency": "50", "retention.attempts_days": "30"})
	var resets atomic.Int64
	r.site.routes.HandleFunc("/reset/", func(http.ResponseWriter, *http.Request) {
		if resets.Add(1)%3 != 0 {
			panic(http.ErrAbortHandler)
		}
	})
	r.site.routes.Handle("/moved/", http.RedirectHandler("/page/target", http.StatusFound))
	daemon := r.start()

	fed := 0
	stopFeeding := repeat(t, time.Second, func(n int) {
		// Each second brings hosts, and each minute a batch and a session, never seen before.
		_, err := patiently(r.inbox, fmt.Sprintf(`INSERT INTO jobs (url, endpoint, method, max_attempts, session, batch)
			SELECT CASE WHEN value <= 25 THEN 'https://shop%[2]d-' || (value %% 5) || '.example/product/' || value
					WHEN value = 26 THEN '%[1]s/reset/%[2]d' WHEN value = 27 THEN '%[1]s/missing/%[2]d'
					WHEN value = 28 THEN '%[1]s/moved/%[2]d' WHEN value = 29 THEN '%[1]s/noise/300/%[2]d'
					ELSE '%[1]s/page/slow/%[2]d-' || value END,
				iif(value <= 25, 'single', 'direct'), iif(value = 30, 'POST', NULL), iif(value = 26, 2, NULL),
				iif(value = 31, 'session%[3]d', NULL), 'minute%[3]d'
			FROM generate_series(1, 100)`, r.site.URL, n, n/60))
		if fed += 100; err != nil {
			t.Error(err)
		}
	})

	faults := r.soakFaults(daemon)
	var samples []map[string]float64
	rounds := 0
	for start := time.Now(); time.Since(start) < *soak; rounds++ {
		end := faults[rounds%len(faults)]()
		for second := range 20 {
			if time.Sleep(time.Second); second == 12 && end != nil {
				end()
			}
			samples = append(samples, daemon.metrics())
		}
	}
	stopFeeding()
	r.await(`SELECT count(*), total(state IN ('queued', 'leased')) FROM jobs`, fmt.Sprint(fed, "|0.0"))
	daemon.stop()
	r.audit()

	t.Logf("%d jobs, %d faults; by state: %s", fed, rounds, r.sql(`SELECT state, count(*) FROM jobs GROUP BY 1`))
	for name, slack := range map[string]float64{
		"process_resident_memory_bytes": 16 << 20, "go_memstats_next_gc_bytes": 16 << 20, "go_goroutines": 20, "process_open_fds": 10,
	} {
		medians := quarterMedians(samples, name)
		t.Logf("%s, the median of each quarter: %.0f", name, medians)
		if medians[3] == 0 || medians[3] > medians[1]+slack {
			t.Errorf("%s is not flat", name)
		}
	}
}

// soakFaults returns functions that begin a fault and, if it lasts, say how to end it.
func (r *rig) soakFaults(daemon *process) []func() (end func()) {
	reload := func(changes settings) {
		r.configure(changes)
		daemon.signal(syscall.SIGHUP)
	}
	return []func() func(){
		func() func() { return r.hold(r.db, "BEGIN IMMEDIATE") },
		func() func() {
			r.site.foura.SetMode(sandbox.BadGateway)
			return func() { r.site.foura.SetMode(sandbox.Up) }
		},
		func() func() { return r.hold(r.db, "BEGIN") },
		func() func() {
			reload(settings{"min_free_disk": `"1EiB"`})
			return func() { reload(settings{"min_free_disk": `"0"`}) }
		},
		func() func() {
			r.site.CloseClientConnections()
			r.sql(`UPDATE jobs SET state = iif(id % 2, 'queued', 'cancelled')
				WHERE id > (SELECT max(id) - 200 FROM jobs) AND method IS NULL`)
			backup := filepath.Join(r.dir, "backup.db")
			r.crawld("backup", backup)
			must(r.t, os.Remove(backup))
			return nil
		},
	}
}

func quarterMedians(samples []map[string]float64, name string) (medians [4]float64) {
	for quarter := range medians {
		var values []float64
		for _, sample := range samples[quarter*len(samples)/4 : (quarter+1)*len(samples)/4] {
			values = append(values, sample[name])
		}
		slices.Sort(values)
		medians[quarter] = values[len(values)/2]
	}
	return medians
}
