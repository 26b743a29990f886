package main

import (
	"errors"
	"fmt"
	"strings"

	"crawld/store"
	"crawld/store/control"
)

type resumeCmd struct {
	Target  pauseTarget `embed:""`
	Session *string     `placeholder:"NAME" help:"Start this session afresh, and let its held jobs go."`
}

func (c resumeCmd) Run(a *app) error {
	if c.Session != nil && c.Target != (pauseTarget{}) {
		return usageError(errors.New("give --session without an endpoint or --batch"))
	}
	return a.withDB(func(db *store.DB) error {
		name, err := c.resume(db)
		if err != nil {
			return err
		}
		a.tell("Resumed %s. %s", name, daemonNote(db))
		held, err := control.StillHeld(db)
		if len(held) > 0 {
			a.tell("Still paused: %s.", strings.Join(held, ", "))
		}
		return err
	})
}

func (c resumeCmd) resume(db *store.DB) (name string, err error) {
	if c.Session == nil {
		return c.Target.set(db, false)
	}
	return fmt.Sprintf("session %q without its old exit and cookies", *c.Session), control.ForgetSession(db, *c.Session)
}
