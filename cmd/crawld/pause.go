package main

import (
	"errors"
	"fmt"
	"strings"

	"crawld/fetcher"
	"crawld/store"
	"crawld/store/control"
)

// pauseTarget is what pause and resume act on.
type pauseTarget struct {
	Endpoint *string `arg:"" optional:"" help:"direct, single, proxy, browser, auto, or all (the default)."`
	Batch    *string `placeholder:"NAME" help:"A batch, in place of an endpoint."`
}

// set pauses or resumes the target, and returns its name.
func (t pauseTarget) set(db *store.DB, paused bool) (string, error) {
	switch {
	case t.Batch != nil && t.Endpoint != nil:
		return "", usageError(errors.New("give an endpoint or --batch, not both"))
	case t.Batch != nil:
		return fmt.Sprintf("batch %q", *t.Batch), control.SetBatchPaused(db, *t.Batch, paused)
	case t.Endpoint == nil || strings.EqualFold(*t.Endpoint, "all"):
		return "all endpoints", control.SetPoolPaused(db, "", paused)
	}
	endpoint, err := fetcher.ParseEndpoint(*t.Endpoint)
	if err != nil {
		return "", usageError(fmt.Errorf("%w; for a batch, give --batch", err))
	}
	return string(endpoint), control.SetPoolPaused(db, string(endpoint), paused)
}

type pauseCmd struct {
	Target pauseTarget `embed:""`
}

func (c pauseCmd) Run(a *app) error {
	return a.withDB(func(db *store.DB) error {
		name, err := c.Target.set(db, true)
		if err == nil {
			a.tell("Paused %s until crawld resume. Calls under way will finish.", name)
		}
		return err
	})
}
