package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"time"

	"crawld/cmd/internal/status"
	"crawld/store"
	"crawld/store/report"
)

type activityCmd struct {
	status.Filter
	Job    int64 `placeholder:"ID" help:"Only this job's calls."`
	Limit  int   `short:"n" default:"50" help:"How many calls to show, newest first."`
	Follow bool  `short:"f" help:"Show them oldest first, then each new call until interrupted."`
	JSON   bool  `help:"Print one JSON object a line."`
}

// activityPage is how many calls are read at once, so that no read holds up the daemon's checkpoints.
const activityPage = 1000

func (c activityCmd) Run(a *app) error {
	filter, err := c.Parse(time.Now())
	switch {
	case err != nil:
		return usageError(err)
	case c.Limit < 0 || c.Limit == 0 && !c.Follow:
		return usageError(errors.New("--limit takes 1 or more, or 0 with --follow"))
	case c.Follow && c.Until != "":
		return usageError(errors.New("--follow has no end, so it cannot take --until"))
	}
	filter.JobID = c.Job
	return a.withDB(func(db *store.DB) error {
		log := callLog{app: a, db: db, out: bufio.NewWriter(a.stdout), json: c.JSON}
		if c.Follow {
			return log.follow(filter, c.Limit)
		}
		return log.latest(filter, c.Limit)
	})
}

// callLog prints the log of calls.
type callLog struct {
	app           *app
	db            *store.DB
	out           *bufio.Writer
	json, started bool
}

func (l *callLog) latest(filter report.ActivityFilter, limit int) error {
	for limit > 0 {
		filter.Limit = min(limit, activityPage)
		calls, _, err := status.Activity(l.app.ctx, l.db, filter)
		if err = errors.Join(err, l.print(calls)); err != nil {
			return err
		}
		if len(calls) < filter.Limit {
			break
		}
		limit, filter.Before = limit-len(calls), calls[len(calls)-1].ID
	}
	if !l.started {
		fmt.Fprintln(l.app.stderr, "No calls match.")
	}
	return nil
}

func (l *callLog) follow(filter report.ActivityFilter, limit int) error {
	filter.Limit = limit
	calls, newest, err := status.Activity(l.app.ctx, l.db, filter)
	slices.Reverse(calls)
	filter.OldestFirst, filter.Limit = true, activityPage
	for behind := false; ; behind = len(calls) == activityPage {
		if err = errors.Join(err, l.print(calls)); err != nil {
			return err
		}
		if behind {
			newest = calls[len(calls)-1].ID
		} else if !sleptThrough(l.app.ctx, 250*time.Millisecond) {
			return nil
		}
		filter.After = newest
		calls, newest, err = status.Activity(l.app.ctx, l.db, filter)
	}
}

func (l *callLog) print(calls []status.Call) error {
	for _, call := range calls {
		if l.json {
			if err := status.PrintJSON(l.out, call); err != nil {
				return err
			}
		} else {
			if !l.started {
				fmt.Fprintln(l.out, status.CallHeading())
			}
			fmt.Fprintln(l.out, status.CallLine(call))
		}
		l.started = true
	}
	return l.out.Flush()
}
