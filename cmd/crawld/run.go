package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"crawld/cmd/internal/config"
	"crawld/store"
)

type runCmd struct {
	URLs         []string   `arg:"" optional:"" name:"url" help:"URLs or lists to queue first, as crawld add would."`
	Drain        bool       `help:"Show progress, and exit once only future-dated or stopped work is left. Exit status 3: work is left behind a stop; 4: a job failed."`
	AllowPrivate bool       `help:"Let direct fetch loopback, private and link-local addresses."`
	LogLevel     slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. Debug logs every call."`
}

// settings reads everything that a start or a reload depends on.
func (c runCmd) settings(a *app) (cfg config.Config, key config.Secret, err error) {
	if cfg, err = a.config(); err != nil {
		return cfg, key, err
	}
	cfg.Direct.AllowPrivate = cfg.Direct.AllowPrivate || c.AllowPrivate
	if key, err = config.APIKey(); err == nil {
		err = cfg.Fetcher(key.Value).Validate()
	}
	if err != nil {
		return cfg, key, usageError(err)
	}
	return cfg, key, nil
}

func (c runCmd) Run(a *app) (err error) {
	log := newLogger(a.stderr, c.LogLevel)
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	ctx, release := untilSignal(a.ctx, log)
	defer release()

	cfg, key, err := c.settings(a)
	if err != nil {
		return err
	}
	err = upgrade(ctx, cfg.DB, log)
	if err != nil && ctx.Err() != nil {
		log.Info("stopped; the next start goes on with the migration")
		return nil
	}
	if err != nil {
		return err
	}
	d, err := openDaemon(cfg, key.Value, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if len(c.URLs) > 0 {
		err := a.withDB(func(db *store.DB) error {
			_, err := addCmd{Sources: c.URLs}.queue(a, db)
			return err
		})
		if err != nil {
			return err
		}
	}
	log.Info("started", "version", version(), "db", cfg.DB, "inbox", store.InboxPath(cfg.DB), "foura_key", key.Value != "")
	stopServing := d.serveSystemd(ctx, reloads, func() { c.reload(a, d, cfg) })
	defer stopServing()

	if !c.Drain {
		defer log.Info("stopped")
		return d.run(ctx)
	}
	progress, err := newProgress(a, d.db.DB)
	if err != nil {
		return err
	}
	progress.idle = d.scheduler.Idle()
	if err := d.drain(ctx, progress.follow); err != nil {
		return err
	}
	return progress.summarize()
}

// reload applies the config and key as they are now, or keeps the old ones.
func (c runCmd) reload(a *app, d *daemon, atStart config.Config) {
	cfg, key, err := c.settings(a)
	if err != nil {
		d.log.Error("not reloaded, so the old settings stay", "cause", err)
		return
	}
	was, now := atStart.Fetcher(""), cfg.Fetcher("")
	was.Concurrency = now.Concurrency
	if !reflect.DeepEqual(was, now) || cfg.DB != atStart.DB || cfg.Listen != atStart.Listen {
		d.log.Warn("db, listen, base_url, auto's path, and direct's user_agent, allow_private, max_body, timeout and proxy " +
			"change only at a restart")
	}
	cfg.Direct.UserAgent = atStart.Direct.UserAgent
	if cfg.FourA.BaseURL == atStart.FourA.BaseURL { // a key goes only to the address that it came with
		d.client.SetKey(key.Value)
	}
	d.scheduler.Reload(cfg.Scheduler(key.Value != ""))
	d.log.Info("reloaded", "foura_key", key.Value != "")
}

// The same signal within signalEcho is the first one over again: timeout and its like
// send it to the process and then to the process group.
const signalEcho = time.Second

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The
// second ends the process, which loses no more than a crash does.
func untilSignal(parent context.Context, log *slog.Logger) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		first := <-signals
		firstAt := time.Now()
		cancel()
		for next := range signals {
			if next != first || time.Since(firstAt) > signalEcho {
				log.Warn("ending at once; the calls in flight will be made again")
				os.Exit(1)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
