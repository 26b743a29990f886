package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"crawld/cmd/internal/reread"
	"crawld/fetcher/extract"
	"crawld/store"
	"crawld/store/control"
	"crawld/store/report"
)

type extractCmd struct {
	Batch   string  `required:"" placeholder:"NAME" help:"The batch whose stored pages to read; '' for jobs without one."`
	Extract *string `placeholder:"JSON" help:"The new extract for all of its jobs, those still queued too. Default: each job's own."`
	DryRun  bool    `help:"Change nothing: show how often each field is found, with samples."`
}

func (c extractCmd) Run(a *app) error {
	run := &reread.Run{DryRun: c.DryRun}
	if c.Extract != nil {
		if _, err := extract.Parse(*c.Extract); err != nil {
			return usageError(err)
		}
		run.Extract = *c.Extract
	}
	ctx, stop := signal.NotifyContext(a.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return a.withDB(func(db *store.DB) error {
		began := time.Now()
		err := c.read(ctx, a, db, run)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("interrupted after %s: run the same command again to do them all", counted(run.Tally.Pages, "page"))
		}
		if err != nil {
			return err
		}
		return c.summarize(a, run, time.Since(began))
	})
}

func (c extractCmd) read(ctx context.Context, a *app, db *store.DB, run *reread.Run) (err error) {
	if c.Extract != nil && !c.DryRun {
		if err := control.SetExtract(ctx, db, c.Batch, *c.Extract); err != nil {
			return err
		}
	}
	run.Pages, err = control.Reread(db, c.Batch, c.Extract != nil)
	if err != nil {
		return err
	}
	defer run.Pages.Close()
	meter := newMeter(a)
	defer meter.clear()
	run.Progress = func() {
		meter.show(int(run.Tally.Pages), int(run.Pages.Stored), "%d of %d pages read", run.Tally.Pages, run.Pages.Stored)
	}
	return run.Do(ctx)
}

func (c extractCmd) summarize(a *app, run *reread.Run, took time.Duration) error {
	tally := &run.Tally
	if tally.Pages == 0 && run.Pages.Unstored == 0 && c.Extract == nil {
		return errors.New("no ended job of this batch has an extract: give --extract")
	}
	stored, fate := "Their fields are stored.", "Failed"
	if c.DryRun {
		stored, fate = "Nothing was changed.", "Would fail"
		if err := tally.WriteTable(a.stdout); err != nil {
			return err
		}
	}
	a.tell("Read %s in %s, with no call. %s", counted(tally.Pages, "page"), took.Round(10*time.Millisecond), stored)
	if run.Pages.Unstored > 0 {
		a.tell("  Left out, as no body is stored: %d. crawld retry --state done,failed fetches the batch again.", run.Pages.Unstored)
	}
	if tally.Lacking > 0 {
		a.tell("  %s, as a required field is empty: %d.", fate, tally.Lacking)
	}
	if tally.Refused > 0 {
		a.tell("  Past a limit, which their field _error names: %d.", tally.Refused)
	}
	tellNeverFound(a, tally)
	return nil
}

func tellNeverFound(a *app, tally *reread.Tally) {
	if never := tally.NeverFound(); len(never) > 0 {
		a.tell("  never found on %s: %s", counted(tally.Pages, "page"), strings.Join(never, ", "))
	}
}

// tellEmptyFields names the fields that none of the results has.
func tellEmptyFields(a *app, results report.FieldResults) error {
	const extractsChecked = 20
	extracts, err := results.Extracts(extractsChecked)
	if err != nil {
		return err
	}
	for _, text := range extracts {
		spec, err := extract.Parse(text)
		if err != nil {
			continue // it was edited since
		}
		var tally reread.Tally
		err = results.Each(text, func(fields string) bool {
			tally.Add(spec, spec.Judge(fields))
			return !tally.AllFound()
		})
		if err != nil {
			return err
		}
		tellNeverFound(a, &tally)
	}
	return nil
}
