package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"golang.org/x/term"

	"crawld/cmd/internal/config"
	"crawld/store"
)

// globals are the flags that every command takes.
type globals struct {
	DB     string `env:"CRAWLD_DB" placeholder:"FILE" help:"The database. Default: db in the config, else ./crawl.db."`
	Config string `env:"CRAWLD_CONFIG" placeholder:"FILE" help:"The config. Default: /etc/crawld/crawld.toml if it exists."`
}

// app is what a command's Run method works with. Data goes to stdout, all else to stderr.
type app struct {
	ctx            context.Context
	flags          globals
	stdin          io.Reader
	stdout, stderr io.Writer
}

func newApp(ctx context.Context, flags globals, stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{ctx: ctx, flags: flags, stdin: stdin, stdout: stdout, stderr: stderr}
}

// config reads the config file and applies --db to it.
func (a *app) config() (config.Config, error) {
	cfg, err := config.Load(a.flags.Config, version())
	if err != nil {
		return cfg, usageError(err)
	}
	cfg.DB = cmp.Or(a.flags.DB, cfg.DB)
	return cfg, nil
}

// withDB runs work on the database, which must exist.
func (a *app) withDB(work func(*store.DB) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	db, err := store.Open(cfg.DB)
	if err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
