package main

import (
	"errors"

	"crawld/store"
	"crawld/store/control"
)

type cancelCmd struct {
	Jobs selectionFlags `embed:""`
	All  bool           `help:"Cancel every job that has not ended."`
}

func (c cancelCmd) Run(a *app) error {
	selection, err := c.Jobs.selection()
	if err != nil {
		return err
	}
	if c.Jobs.Batch == nil && c.Jobs.ID == nil && c.Jobs.Host == nil && c.Jobs.Outcome == nil && c.Jobs.Status == nil && !c.All {
		return usageError(errors.New("say which jobs to cancel: --batch, --id, --host, --outcome, --status or --all"))
	}
	return a.withDB(func(db *store.DB) error {
		cancelled, deleted, err := control.Cancel(a.ctx, db, selection)
		switch {
		case deleted > 0:
			a.tell("Cancelled %s, and deleted %s still in the inbox.", counted(cancelled, "job"), counted(deleted, "row"))
		case cancelled > 0 || err == nil:
			a.tell("Cancelled %s.", counted(cancelled, "job"))
		}
		return err
	})
}
