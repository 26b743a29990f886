package main

import (
	"fmt"
	"log/slog"

	"crawld/store"
	"crawld/store/inbox"
)

type initCmd struct{}

func (initCmd) Run(a *app) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	if err := upgrade(a.ctx, cfg.DB, newLogger(a.stderr, slog.LevelInfo)); err != nil {
		return err
	}
	if err := store.Init(cfg.DB); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Ready. Insert jobs into %s and read results from %s.\n", store.InboxPath(cfg.DB), cfg.DB)
	return a.withDB(inbox.Prune)
}
