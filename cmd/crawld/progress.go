package main

import (
	"context"
	"fmt"
	"time"

	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/report"
)

// progress follows a batch, or all jobs, by reading the database.
type progress struct {
	a     *app
	db    *store.DB
	batch string
	began time.Time
	// before holds the ended jobs that do not count as this run's.
	before, now report.Outlook
	// check, if set, may end the wait with an error.
	check func() error
	// idle, if set, says when the work may have ended.
	idle <-chan struct{}

	// afterSeq is the last result that does not count as this run's.
	afterSeq int64
}

// longestPause is the most time between two looks at the database.
const longestPause = 250 * time.Millisecond

func newProgress(a *app, db *store.DB, batch string) (*progress, error) {
	now := time.Now()
	afterSeq, err := report.LastSeq(db)
	if err != nil {
		return nil, err
	}
	before, err := report.ReadOutlook(db, batch, now)
	return &progress{a: a, db: db, batch: batch, began: now, before: before, afterSeq: afterSeq}, err
}

func (p *progress) done() int   { return max(p.now.Done-p.before.Done, 0) }
func (p *progress) failed() int { return max(p.now.Failed-p.before.Failed, 0) }

// follow shows progress until nothing moves any more, or ctx ends.
func (p *progress) follow(ctx context.Context) (err error) {
	meter := newMeter(p.a)
	defer meter.clear()
	for {
		asked := time.Now()
		if p.now, err = report.ReadOutlook(p.db, p.batch, asked); err != nil || !p.now.Moving {
			return err
		}
		if p.check != nil {
			if err := p.check(); err != nil {
				return err
			}
		}
		ended := p.done() + p.failed()
		meter.show(ended, ended+max(p.now.Queued, 1), "%d done, %d failed, %d left", p.done(), p.failed(), p.now.Queued)
		// A short run ends promptly, and a long or costly one is asked less often.
		if !sleptThrough(ctx, 4*time.Since(asked)) {
			return nil
		}
		pause := longestPause
		if p.idle == nil {
			pause = min(5*time.Millisecond+time.Since(p.began)/100, pause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-p.idle:
		case <-time.After(pause):
		}
	}
}

// summarize says how the run went and what is left, and gives the exit status.
func (p *progress) summarize() (err error) {
	if p.now, err = report.ReadOutlook(p.db, p.batch, time.Now()); err != nil {
		return err
	}
	summary := fmt.Sprintf("%d done, %d failed", p.done(), p.failed())
	if cancelled := p.now.Cancelled - p.before.Cancelled; cancelled > 0 {
		summary += fmt.Sprintf(", %d cancelled", cancelled)
	}
	if credits := p.now.CreditsBilled - p.before.CreditsBilled; credits > 0 {
		summary += ", " + counted(int64(credits), "credit")
	}
	p.a.tell("%s in %s. Results are in %s.", summary, time.Since(p.began).Round(10*time.Millisecond), p.db.Path())

	if p.failed() > 0 {
		failures, err := report.LastFailures(p.db, p.batch, min(p.failed(), 3))
		if err != nil {
			return err
		}
		for _, failure := range failures {
			p.a.tell("  failed: %s: %s", weburl.Redact(failure.URL), failure.Error)
		}
	}
	if err := tellEmptyFields(p.a, report.FieldResults{DB: p.db, Batch: p.batch, After: p.afterSeq}); err != nil {
		return err
	}
	stopped, err := p.tellWhatIsLeft()
	switch {
	case err != nil:
		return err
	case stopped:
		return exitError{status: exitWorkLeft}
	case p.failed() > 0:
		return exitError{status: exitJobsFailed}
	}
	return nil
}

// tellWhatIsLeft reports whether any of it waits for more than its run_at.
func (p *progress) tellWhatIsLeft() (stopped bool, err error) {
	if p.now.Queued == 0 {
		return p.now.Moving, nil
	}
	groups, err := report.Standstills(p.db, p.batch)
	const shown = 8
	for i, group := range groups {
		stopped = stopped || group.Reason != report.FutureDated
		line := fmt.Sprintf("  left: %s", counted(int64(group.Jobs), "job"))
		if group.Endpoint != "" {
			line += " on " + group.Endpoint
		}
		if line += ": " + group.Reason; !group.Until.IsZero() {
			line += ", until " + group.Until.Format(time.DateTime) + " UTC"
		}
		if i < shown {
			p.a.tell("%s", line)
		}
	}
	return stopped, err
}
