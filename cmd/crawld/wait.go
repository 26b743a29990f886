package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"crawld/store"
	"crawld/store/report"
)

type waitCmd struct {
	Batch   string        `placeholder:"NAME" help:"The batch to wait for. Default: all jobs."`
	Timeout time.Duration `placeholder:"DURATION" help:"Give up after this long, such as 30m, with exit status 1."`
}

func (c waitCmd) Run(a *app) error {
	return a.withDB(func(db *store.DB) error {
		progress, err := newProgress(a, db)
		if err != nil {
			return err
		}
		return progress.await(c.Batch, c.Timeout)
	})
}

// daemonGrace is how long a wait outlasts the daemon, which may be restarting.
const daemonGrace = 15 * time.Second

var errNoDaemon = errors.New("no daemon is running, so the work cannot end: start one with crawld run")

// await blocks until a batch, or all work if batch is empty, can go no further.
// A timeout of 0 is none.
func (p *progress) await(batch string, timeout time.Duration) error {
	if batch != "" {
		p.wait.ForBatch(batch)
	}
	ctx := p.a.ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// One that was started just before this command may not hold its lock yet.
	giveUpAt := time.Now().Add(2 * time.Second)
	p.check = func() error {
		if store.DaemonRunning(p.db.Path()) {
			giveUpAt = time.Now().Add(daemonGrace)
		} else if time.Now().After(giveUpAt) {
			return errNoDaemon
		}
		return nil
	}
	if err := p.follow(ctx); err != nil {
		return err
	}
	if p.now.Moving {
		return fmt.Errorf("timed out after %s with %s left", timeout, counted(int64(p.now.Queued), "job"))
	}
	if batch != "" && p.now == (report.Outlook{}) {
		return fmt.Errorf("no job is in the batch %q", batch)
	}
	return p.summarize()
}
