package main

import (
	"crawld/store"
	"crawld/store/control"
)

type backupCmd struct {
	File string `arg:"" help:"The new file to write."`
}

func (c backupCmd) Run(a *app) error {
	return a.withDB(func(db *store.DB) error {
		if err := control.Backup(db, c.File); err != nil {
			return err
		}
		a.tell("Wrote %s.", c.File)
		return nil
	})
}
