package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"crawld/cmd/internal/config"
	"crawld/cmd/internal/web"
	"crawld/fetcher/client"
	"crawld/scheduler"
	"crawld/store/queue"
)

// daemon is the running parts, wired together.
type daemon struct {
	log           *slog.Logger
	db            *queue.Writer
	client, hooks *client.Client
	scheduler     *scheduler.Scheduler
	page          *http.Server
	// ready is closed once the scheduler has taken up its work.
	ready chan struct{}
}

// openDaemon takes the database and the status page's address, and starts nothing else.
func openDaemon(cfg config.Config, key string, log *slog.Logger) (*daemon, error) {
	hooks, err := client.New(cfg.Hooks())
	if err != nil {
		return nil, usageError(err)
	}
	client, err := client.New(cfg.Fetcher(key))
	if err != nil {
		return nil, usageError(err)
	}
	db, err := queue.OpenWriter(cfg.DB)
	if err != nil {
		return nil, err
	}
	d := &daemon{log: log, db: db, client: client, hooks: hooks, ready: make(chan struct{})}
	d.scheduler = scheduler.New(db, client, cfg.Scheduler(key != ""), log)
	d.scheduler.SendMessagesWith(hooks)
	if cfg.Listen != "" {
		if err := d.servePage(cfg.Listen); err != nil {
			return nil, errors.Join(err, d.close())
		}
	}
	return d, nil
}

func (d *daemon) servePage(address string) error {
	token, err := config.PageToken()
	if err != nil {
		return usageError(err)
	}
	handler, err := web.New(d.db.DB, web.Options{Listen: address, Token: token.Value, Health: d.scheduler.Health})
	if err != nil {
		return usageError(err)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serve the status page: %w", err)
	}
	d.page = &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(d.log.Handler(), slog.LevelDebug),
	}
	go d.page.Serve(listener) //nolint:errcheck // close ends it
	d.log.Info("serving the status page", "url", "http://"+listener.Addr().String())
	return nil
}

// run works until ctx ends, then finishes the calls in flight.
func (d *daemon) run(ctx context.Context) error {
	limitMemory()
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stopWatching()
	watcher.Go(func() {
		if err := d.db.Watch(watching, d.scheduler.Nudge); err != nil {
			d.log.Warn("new rows will be noticed only twice a second", "cause", err)
		}
	})
	return d.scheduler.Run(ctx, func() { close(d.ready) })
}

// drain runs the daemon for as long as wait, which starts once it is ready.
func (d *daemon) drain(ctx context.Context, wait func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.scheduler.StartNoLaterRuns()
	waited := make(chan error, 1)
	go func() {
		defer stop()
		select {
		case <-d.ready:
			waited <- wait(ctx)
		case <-ctx.Done():
			waited <- nil
		}
	}()
	err := d.run(ctx)
	stop()
	return errors.Join(err, <-waited)
}

func (d *daemon) close() error {
	if d.page != nil {
		_ = d.page.Close()
	}
	d.client.Close()
	d.hooks.Close()
	return d.db.Close()
}

// limitMemory has the collector work harder once large pages are in flight, where
// it would otherwise let the heap double.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(700 << 20)
	}
}
