package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"crawld/cmd/internal/status"
	"crawld/scheduler/snapshot"
	"crawld/store"
)

type statusCmd struct {
	JSON  bool `help:"Print one JSON object; with --watch, one a line."`
	Watch bool `help:"Refresh every second until interrupted."`
}

func (c statusCmd) Run(a *app) error {
	return a.withDB(func(db *store.DB) error {
		for {
			if err := c.show(a, db); err != nil || !c.Watch || !sleptThrough(a.ctx, time.Second) {
				return err
			}
		}
	})
}

func (c statusCmd) show(a *app, db *store.DB) error {
	current, err := snapshot.Read(a.ctx, db)
	if err != nil {
		return err
	}
	if c.JSON {
		return status.PrintJSON(a.stdout, current)
	}
	var frame bytes.Buffer
	if err := status.Print(&frame, current); err != nil {
		return err
	}
	switch {
	case c.Watch && isTerminal(a.stdout):
		// Drawing over the last frame flickers less than clearing the screen first.
		const home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
		lines := bytes.ReplaceAll(frame.Bytes(), []byte("\n"), []byte(clearLine+"\n"))
		_, err = fmt.Fprintf(a.stdout, "%s%s%s", home, lines, clearBelow)
	case c.Watch:
		_, err = fmt.Fprintln(a.stdout, &frame)
	default:
		_, err = frame.WriteTo(a.stdout)
	}
	return err
}

// sleptThrough waits for d, and reports false if ctx ended first.
func sleptThrough(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
