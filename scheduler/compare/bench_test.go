package compare

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"crawld/scheduler/reading"
	"crawld/store"
	"crawld/store/queue"
	"crawld/store/watch"
)

// BenchmarkLargeRuns compares three runs of 200,000 pages: the baseline, one in which
// every page has changed, and one from which every page is gone. It reports the
// longest transaction and the largest heap. Run it with -benchtime 1x.
func BenchmarkLargeRuns(b *testing.B) {
	const pages, scope = 200_000, 7
	plan := reading.NewPlan(`{"name": "h1", "price": ".price"}`)
	for b.Loop() {
		writer, err := queue.OpenWriter(filepath.Join(b.TempDir(), "crawl.db"))
		if err != nil {
			b.Fatal(err)
		}
		write := func(work func(watch.Runs)) {
			if _, err := writer.Write(time.Now(), nil, func(tx *queue.Tx) { work(tx.Runs()) }); err != nil {
				b.Fatal(err)
			}
		}
		var longest time.Duration
		var heap uint64
		for night, want := range []watch.Counts{{}, {Changed: pages}, {Changed: 1, Gone: pages - 1}} {
			writer.DB.Main.MustExec(`DELETE FROM sqlite_sequence WHERE name = 'jobs'; INSERT INTO sqlite_sequence VALUES ('jobs', ?)`, night*pages)
			write(func(runs watch.Runs) {
				runs.Start(1, "shop", "batch", store.Time{})
				for i := range pages - want.Gone {
					page := plan.Read(fmt.Sprintf(`{"name": "Product %d", "price": %d}`, i, night))
					runs.Record([]watch.Sighting{{
						JobID: int64(night*pages + i + 1), ScheduleID: 1, ParentID: int64(min(i, 1)), URL: fmt.Sprint("https://shop.test/", i), Scope: scope,
						Sight: watch.Sight{Outcome: watch.Read, Digest: 1, Filled: string(reading.JSON(page.Filled())), Reading: page.Pack()},
					}})
				}
			})
			var (
				comparer Comparer
				ended    []Ended
				memory   runtime.MemStats
			)
			for len(ended) == 0 {
				began := time.Now()
				write(func(runs watch.Runs) { ended, _ = comparer.Step(runs) })
				longest = max(longest, time.Since(began))
				runtime.ReadMemStats(&memory)
				heap = max(heap, memory.HeapAlloc)
			}
			if ended[0].Counts != want {
				b.Fatalf("run %d: %s", night, ended[0].Describe())
			}
		}
		b.ReportMetric(float64(longest.Milliseconds()), "longest-ms")
		b.ReportMetric(float64(heap>>20), "heap-MiB")
		if err := writer.Close(); err != nil {
			b.Fatal(err)
		}
	}
}
