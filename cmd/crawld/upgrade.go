package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"crawld/store"
)

const (
	// A migration is reported again this often.
	migrationReportEvery = 10 * time.Second
	// Each report asks systemd to wait at least this much longer.
	startExtension = 5 * time.Minute
)

// upgrade migrates a database of an earlier release, and keeps the log and systemd informed.
func upgrade(ctx context.Context, path string, log *slog.Logger) error {
	progress := &migrationLog{log: log}
	defer progress.stop()
	return store.Upgrade(ctx, path, progress)
}

// migrationLog reports each migration from its start to its end.
type migrationLog struct {
	log      *slog.Logger
	cancel   context.CancelFunc
	reporter sync.WaitGroup
}

func (m *migrationLog) Began(step store.Migration) {
	began := time.Now()
	report := func() {
		place := fmt.Sprintf("%d of %d", step.N, step.Of)
		m.log.Info("migrating", "db", step.Path, "step", place, "for", time.Since(began).Round(time.Second))
		tellSystemd(m.log, fmt.Sprint("EXTEND_TIMEOUT_USEC=", startExtension.Microseconds()), "migrating "+step.Path+", step "+place)
	}
	report()
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	m.reporter.Go(func() {
		for ticks := time.Tick(migrationReportEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				report()
			}
		}
	})
}

func (m *migrationLog) Ended(step store.Migration, took time.Duration) {
	m.stop()
	m.log.Info("migrated", "db", step.Path, "migration", step.Name, "took", took.Round(time.Millisecond))
}

func (m *migrationLog) Renamed(path, from, to string) {
	m.log.Warn("renamed a table or view of yours, since this release needs its name", "db", path, "from", from, "to", to)
}

func (m *migrationLog) stop() {
	if m.cancel != nil {
		m.cancel()
	}
	m.reporter.Wait()
}
