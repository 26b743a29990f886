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
	wait  *report.Wait
	began time.Time
	// now is how far the work has come since then.
	now report.Outlook
	// check, if set, may end the wait with an error.
	check func() error
	// idle, if set, says when the work may have ended.
	idle <-chan struct{}
}

// longestPause is the most time between two looks at the database.
const longestPause = 250 * time.Millisecond

func newProgress(a *app, db *store.DB) (*progress, error) {
	now := time.Now()
	wait, err := report.NewWait(db, now)
	return &progress{a: a, db: db, wait: wait, began: now}, err
}

// follow shows progress until nothing moves any more, or ctx ends.
func (p *progress) follow(ctx context.Context) (err error) {
	meter := newMeter(p.a)
	defer meter.clear()
	for {
		asked := time.Now()
		if p.now, err = p.wait.Look(asked); err != nil || !p.now.Moving {
			return err
		}
		if p.check != nil {
			if err := p.check(); err != nil {
				return err
			}
		}
		ended := p.now.Done + p.now.Failed
		meter.show(ended, ended+max(p.now.Queued, 1), "%d done, %d failed, %d left", p.now.Done, p.now.Failed, p.now.Queued)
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
func (p *progress) summarize() error {
	summary, err := p.wait.Summarize(time.Now())
	if err != nil {
		return err
	}
	line := fmt.Sprintf("%d done, %d failed", summary.Done, summary.Failed)
	if summary.Cancelled > 0 {
		line += fmt.Sprintf(", %d cancelled", summary.Cancelled)
	}
	if summary.CreditsBilled > 0 {
		line += ", " + counted(int64(summary.CreditsBilled), "credit")
	}
	p.a.tell("%s in %s. Results are in %s.", line, time.Since(p.began).Round(10*time.Millisecond), p.db.Path())
	for _, failure := range summary.Failures {
		p.a.tell("  %s: %s: %s", failure.State, weburl.Redact(failure.URL), failure.Error)
	}
	tellCrawls(p.a, summary.Crawls)
	if err := tellEmptyFields(p.a, p.wait.Fields()); err != nil {
		return err
	}
	const shown = 8
	for _, group := range summary.Left[:min(len(summary.Left), shown)] {
		p.tellLeft(group)
	}
	switch summary.Verdict() {
	case report.WorkLeft:
		return exitError{status: exitWorkLeft}
	case report.NotFetched:
		return exitError{status: exitJobsFailed}
	}
	return nil
}

func (p *progress) tellLeft(group report.Standstill) {
	line := "  left: " + counted(int64(group.Jobs), "job")
	if group.Endpoint != "" {
		line += " on " + group.Endpoint
	}
	line += ": " + group.Reason
	if !group.Until.IsZero() {
		line += ", until " + group.Until.Format(time.DateTime) + " UTC"
	}
	p.a.tell("%s", line)
}
