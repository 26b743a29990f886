package main

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"crawld/cmd/internal/plain"
	"crawld/cmd/internal/status"
	"crawld/scheduler/snapshot"
)

// statusEvery is how often systemd's status line is renewed.
const statusEvery = 10 * time.Second

// serveSystemd reloads on each signal, and keeps systemd informed if it is
// listening, until stop is called. ctx ends when the daemon begins to stop.
func (d *daemon) serveSystemd(ctx context.Context, reloads <-chan os.Signal, reload func()) (stop func()) {
	var ticks <-chan time.Time
	if os.Getenv("NOTIFY_SOCKET") != "" {
		every := statusEvery
		if limit, _ := systemd.SdWatchdogEnabled(false); limit > 0 {
			every = min(every, limit/3)
		}
		ticks = time.Tick(every)
	}
	done := make(chan struct{})
	var serving sync.WaitGroup
	serving.Go(func() {
		ready, stopping := d.ready, ctx.Done()
		var reloadNow <-chan os.Signal // a reload ends with READY, so an early one waits
		for {
			select {
			case <-done:
				return
			case <-ready:
				ready, reloadNow = nil, reloads
				d.notify(systemd.SdNotifyReady)
			case <-stopping:
				stopping = nil
				d.notify(systemd.SdNotifyStopping)
			case <-reloadNow:
				if stopping != nil {
					d.notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
					reload()
					d.notify(systemd.SdNotifyReady)
				}
			case <-ticks:
				if d.scheduler.Alive() {
					d.notify(systemd.SdNotifyWatchdog)
				}
			}
		}
	})
	return func() {
		close(done)
		serving.Wait()
	}
}

// notify sends a state with the current status line.
func (d *daemon) notify(state string) {
	if os.Getenv("NOTIFY_SOCKET") != "" {
		tellSystemd(d.log, state, d.statusLine())
	}
}

// tellSystemd does nothing unless systemd is listening.
func tellSystemd(log *slog.Logger, state, statusLine string) {
	if _, err := systemd.SdNotify(false, state+"\nSTATUS="+plain.Line(statusLine)); err != nil {
		log.Warn("could not notify systemd", "cause", err)
	}
}

func (d *daemon) statusLine() string {
	if err := d.scheduler.Health(); err != nil {
		return err.Error()
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	current, err := snapshot.Read(ctx, d.db.DB)
	if err != nil {
		return err.Error()
	}
	return status.Summary(current)
}
