package queue

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"crawld/store"
	"crawld/store/internal/storetest"
)

// BenchmarkJob takes jobs from the inbox to their results, without fetching, and
// reports the time of each step.
func BenchmarkJob(b *testing.B) {
	const group = 2000
	path := filepath.Join(b.TempDir(), "crawl.db")
	w := openWriter(b, path)
	inbox, err := store.Connect(store.InboxPath(path), "rw")
	storetest.Require(b, err)
	defer inbox.Close()
	inbox.MustExec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO jobs (url) SELECT 'https://a.example/product/' || i FROM n`, b.N)
	page := []byte(strings.Repeat("<p>", 340))
	headers := `{"server":"` + strings.Repeat("x", 220) + `"}`

	spent := map[string]time.Duration{}
	last := time.Now()
	lap := func(step string) { spent[step], last = spent[step]+time.Since(last), time.Now() }
	var reports []*Report
	b.ResetTimer()
	for ended := 0; ended < b.N; {
		var leases []*Lease
		storetest.Require(b, write(w, time.Now(), func(tx *Tx) {
			tx.recorder.record(reports)
			lap("record")
			tx.Advance()
			lap("intake")
			leases = leaseAny(tx, group)
			lap("lease")
		}))
		lap("commit")
		ended, reports = ended+len(reports), nil
		for i, lease := range leases {
			now := last.Add(time.Duration(i) * 30 * time.Microsecond)
			body := NewBody(page, page, true, true)
			body.ETag, body.LastModified = fmt.Sprintf(`"%x"`, lease.ID), "Sat, 02 Jan 2027 09:00:00 GMT"
			reports = append(reports, &Report{
				Lease: lease, Progress: Progress{Calls: 1},
				Attempt: &Attempt{Endpoint: "direct", StartedAt: now, Outcome: "success", Status: 200, Bytes: len(page)},
				Ending: &Ending{State: store.Done, Outcome: "success", Status: 200, FetchedAt: store.At(now), FinalURL: lease.URL,
					Headers: headers, ContentType: "text/html", Body: body},
			})
		}
		last = time.Now()
	}
	for step, took := range spent {
		b.ReportMetric(float64(took)/float64(b.N), step+"-ns/op")
	}
}
