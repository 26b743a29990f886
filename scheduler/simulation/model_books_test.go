package simulation

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
)

const timeFormat = "2006-01-02 15:04:05.000"

// selectURL gives a job's URL as its page has it.
const selectURL = `replace(jobs.url, '` + trackingTag + `', '') AS url`

// books is what the database says at the end.
type books struct {
	jobs     []job
	attempts []attempt
	// miscounts holds the counters that differ from a recount.
	miscounts []string
}

type job struct {
	ID                int
	URL, Batch, State string
	// Error is why it failed or waits.
	Error, Endpoint, Created, Ended string
	// Found means that a page led to it, and Merged that another job has its page.
	Found, Merged bool
	Size          int
	Data          []byte
}

func (j job) open() bool { return j.State == "queued" || j.State == "leased" }

func (j job) createdAt() time.Duration {
	at, _ := time.Parse(timeFormat, j.Created)
	return at.Sub(epoch)
}

func (j job) endedAt() time.Duration {
	at, err := time.Parse(timeFormat, j.Ended)
	return either(err == nil, at.Sub(epoch), never)
}

func (j job) body() string {
	text, err := zlib.NewReader(bytes.NewReader(j.Data))
	if len(j.Data) == j.Size || err != nil {
		return string(j.Data)
	}
	body, _ := io.ReadAll(text)
	return string(body)
}

type attempt struct {
	Endpoint, Outcome string
	Billed            int
}

// recounts pairs each counter with the query that counts it afresh.
var recounts = map[string][2]string{
	"batches": {`SELECT batch, queued, done, failed, cancelled FROM batches WHERE jobs <> 0`,
		`SELECT batch, sum(state IN ('queued', 'leased')), sum(state = 'done'), sum(state = 'failed'), sum(state = 'cancelled') FROM jobs GROUP BY 1`},
	"the batches' calls": {`SELECT total(calls), total(credits_billed) FROM batch_calls`, `SELECT total(1), total(credits_billed) FROM attempts`},
	"usage": {`SELECT endpoint, sum(calls), sum(credits_billed), sum(bytes) FROM usage GROUP BY 1 HAVING sum(calls)`,
		`SELECT endpoint, count(*), sum(credits_billed), sum(bytes) FROM attempts GROUP BY 1`},
	"pools": {`SELECT total(queued), total(in_flight) FROM pools`, `SELECT total(state = 'queued'), total(state = 'leased') FROM jobs`},
	"results": {`SELECT job_id, state, attempts, credits_billed + 0.0 FROM results`,
		`SELECT j.id, state, count(a.id), total(credits_billed) FROM jobs j LEFT JOIN attempts a ON a.job_id = j.id
			WHERE state <> 'queued' GROUP BY 1`},
}

func (h *history) readBooks(db *sqlx.DB) error {
	err := errors.Join(
		db.Select(&h.jobs, `SELECT id, `+selectURL+`, jobs.batch, jobs.state, coalesce(r.error, w.reason, '') AS error, ifnull(r.endpoint, '') AS endpoint,
				created_at AS created, ifnull(ended_at, '') AS ended, jobs.parent_id IS NOT NULL AS found, same_as IS NOT NULL AS merged, ifnull(size, 0) AS size, data
			FROM jobs LEFT JOIN results r ON r.job_id = id LEFT JOIN stored_pages p ON p.job_id = id LEFT JOIN waiting w ON w.job_id = id`),
		db.Select(&h.attempts, `SELECT endpoint, outcome, ifnull(credits_billed, 0) AS billed FROM attempts`))
	for name, pair := range recounts {
		kept, errKept := rowsOf(db, pair[0])
		recounted, errRecounted := rowsOf(db, pair[1])
		if err = errors.Join(err, errKept, errRecounted); !slices.Equal(kept, recounted) {
			h.miscounts = append(h.miscounts, fmt.Sprintf("%s has %v, but a recount gives %v", name, without(kept, recounted), without(recounted, kept)))
		}
	}
	return err
}

func without(rows, others []string) []string {
	return filter(rows, func(row string) bool { return !slices.Contains(others, row) })
}

func rowsOf(db *sqlx.DB, query string) (lines []string, err error) {
	rows, err := db.Queryx(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprint(values))
	}
	slices.Sort(lines)
	return lines, rows.Err()
}

func (h *history) checkCounters() (faults []fault) {
	for _, text := range h.miscounts {
		faults = append(faults, fault{"counters", text, nil})
	}
	for _, endpoint := range []string{"direct", "single", "proxy", "browser", "auto"} {
		seen := count(h.calls, func(c *call) bool { return c.endpoint == endpoint && h.hasOwnRow(c) })
		if logged := count(h.attempts, func(a attempt) bool { return a.Endpoint == endpoint }); logged < seen {
			faults = append(faults, fault{"counters", fmt.Sprintf("%d calls were made on %s, and %d logged", seen, endpoint, logged), nil})
		}
	}
	return faults
}

// hasOwnRow is whether a call is logged by itself. A hop is not, and robots.txt only if it was
// paid for and no crash has left just its job's row.
func (h *history) hasOwnRow(c *call) bool {
	if c.page.work == nil {
		return c.paid() && !h.cutOff(c)
	}
	return !c.isHop() && (c.paid() || len(c.page.aliases) == 0)
}

// checkWaits has each wait end when nothing can move, and with the right status.
func (h *history) checkWaits() (faults []fault) {
	if h.waits[len(h.waits)-1].status == stillWaiting {
		faults = append(faults, fault{"exit", "the last wait does not end", nil})
	}
	for _, w := range filter(h.waits, func(w wait) bool { return w.status != stillWaiting }) {
		want := 0
		for _, j := range w.jobs {
			p := h.pages[j.URL]
			switch {
			case j.open() && p.runAt > 0 && w.at < p.work.addedAt+p.runAt:
			case j.open():
				want = 3
				if !h.mayBeLeft(p, j, w.at) {
					faults = append(faults, fault{"exit", fmt.Sprintf("at %s a wait gave up on %s (%s)", seconds(w.at), j.URL, j.Error), p})
				}
			case j.State != "done" && want == 0:
				want = 4
			}
		}
		if w.status != want {
			faults = append(faults, fault{"exit", fmt.Sprintf("at %s a wait ended with status %d, not %d", seconds(w.at), w.status, want), nil})
		}
	}
	for _, stop := range h.stops {
		busyUntil := stop.from
		for _, c := range filter(h.calls, func(c *call) bool { return c.from < stop.to }) {
			busyUntil = max(busyUntil, c.to)
		}
		if stop.to > busyUntil+3*time.Second {
			faults = append(faults, fault{"exit", fmt.Sprintf("the stop at %s took until %s", seconds(stop.from), seconds(stop.to)), nil})
		}
	}
	return faults
}

// mayBeLeft is whether a job is behind something that a wait does not sit out.
func (h *history) mayBeLeft(p *page, j job, at time.Duration) bool {
	return h.pauses(p.work.ladder, j.Batch).has(at) || h.outOfCredits(p.work).has(at) || h.mayBeStuck(p) ||
		slices.ContainsFunc(p.work.ladder, func(endpoint string) bool {
			return slices.ContainsFunc(p.sites(), func(s *site) bool { return h.hostResting(s, endpoint, spans{{0, never}}).has(at + 2*time.Minute) })
		})
}
