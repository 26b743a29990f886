package simulation

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing/synctest"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/client"
	"crawld/scheduler"
	"crawld/scheduler/dispatch"
	"crawld/scheduler/limit"
	"crawld/store"
	"crawld/store/queue"
)

// daemon is one life of crawld, from its start to its stop or crash.
type daemon struct {
	scheduler *scheduler.Scheduler
	writer    *queue.Writer
	client    *client.Client
	cable     *cable
	askStop   context.CancelFunc
	ended     chan error
}

func (r *run) config() scheduler.Config {
	s, plan := r.settings, limit.Plan{Concurrency: r.plan.slots, PerMinute: r.plan.perMinute}
	// A rare poll makes idle minutes cheap, and cannot cover up a missing timer.
	cfg := scheduler.Config{Robots: true, UserAgent: "crawld", Seed: r.seed<<8 + uint64(r.lives), IdlePoll: 20 * time.Second}
	cfg.HasKey, cfg.DirectHost = true, dispatch.HostLimit{Concurrency: s.hostSlots, Delay: s.hostDelay}
	cfg.Limits = limit.Config{CreditsPerDay: s.cap, Plans: map[fetcher.Endpoint]limit.Plan{
		fetcher.Direct: {Concurrency: s.directSlots}, fetcher.Single: plan, fetcher.Proxy: plan, fetcher.Browser: {Concurrency: plan.Concurrency},
	}}
	if s.limited != nil {
		cfg.Hosts = map[string]dispatch.HostOverride{s.limited.name: {Concurrency: &s.hostSlots, Delay: &s.hostDelay}}
	}
	return cfg
}

func (r *run) start() {
	if r.daemon != nil {
		return
	}
	r.lives++
	r.stopped.end()
	ctx, cancel := context.WithCancel(context.Background())
	d := &daemon{cable: r.net.connect(r.lives), askStop: cancel, ended: make(chan error, 1)}
	var err error
	d.client, err = client.New(fetcher.Config{
		Dial: d.cable.dial, BaseURL: "http://" + fourAHost + "/api", APIKey: "sandbox", AllowPrivate: true,
		Proxy: either(r.settings.outboundProxy, "http://proxy.example", ""),
	})
	r.must(err)
	d.writer, err = queue.OpenWriter(r.path)
	r.must(err)
	log := slog.New(slog.NewTextHandler(daemonLog{r}, &slog.HandlerOptions{Level: either(*withLog, slog.LevelDebug, slog.LevelError)}))
	d.scheduler = scheduler.New(d.writer, d.client, r.config(), log)
	go func() { d.ended <- d.scheduler.Run(ctx, func() {}) }()
	r.daemon = d
	synctest.Wait()
}

// stop is a SIGTERM.
func (r *run) stop() {
	if r.daemon == nil {
		return
	}
	asked := clock()
	r.stopped = r.stopped.begin()
	r.end()
	r.stops = append(r.stops, span{asked, clock()})
}

// crash goes on with the files as they are now, as kill -9 would leave them.
func (r *run) crash() {
	if r.daemon == nil {
		return
	}
	r.stopped, r.crashes = r.stopped.begin(), append(r.crashes, clock())
	old := r.path
	survivor := r.copyOf(old)
	r.must(r.daemon.cable.server.Close())
	r.end()
	r.must(errors.Join(r.user.Close(), os.RemoveAll(filepath.Dir(old))))
	r.open(survivor)
}

func (r *run) end() {
	d := r.daemon
	r.daemon = nil
	d.askStop()
	r.must(errors.Join(<-d.ended, d.writer.Close(), d.cable.server.Close()))
	d.client.Close()
}

func (r *run) reload(fresh *settings) {
	r.net.update(func() { r.settings = fresh })
	r.reloads = append(r.reloads, fresh)
	if r.daemon != nil {
		r.daemon.scheduler.Reload(r.config())
	}
}

// copyOf copies a database as it is on disk into a new folder.
func (r *run) copyOf(path string) string {
	dir, err := os.MkdirTemp(filepath.Dir(emptyDB), "")
	r.must(err)
	for _, name := range []string{path, store.WALPath(path), store.InboxPath(path), store.WALPath(store.InboxPath(path))} {
		if data, err := os.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
			r.must(errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(name)), data, 0o600)))
		}
	}
	return filepath.Join(dir, filepath.Base(path))
}

// daemonLog keeps the daemon's errors, for which no story gives cause, and with -log all that it says.
type daemonLog struct{ r *run }

func (l daemonLog) Write(line []byte) (int, error) {
	_, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	l.r.net.update(func() {
		l.r.say("    " + text)
		if strings.HasPrefix(text, "level=ERROR") {
			l.r.errors = append(l.r.errors, text)
		}
	})
	return len(line), nil
}
