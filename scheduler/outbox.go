package scheduler

import (
	"context"
	"log/slog"
	"time"

	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// outbox holds what the next commit must store.
type outbox struct {
	reports []*queue.Report
	// started holds the leases whose calls have started, and awaited a channel to close
	// after the commit for each of those that waits for it.
	started []*queue.Lease
	awaited []chan struct{}
	holds   []holdEdit
	writes  []func(*queue.Tx)
	// answered is the part of the backlog that the reports free, and releases
	// return large bodies' memory.
	answered backlog
	releases []func()
}

func (o *outbox) empty() bool {
	return len(o.reports)+len(o.started)+len(o.holds)+len(o.writes) == 0
}

// takeFrom moves everything out of other, to come after what o holds.
func (o *outbox) takeFrom(other *outbox) {
	o.reports = append(o.reports, other.reports...)
	o.started = append(o.started, other.started...)
	o.awaited = append(o.awaited, other.awaited...)
	o.holds = append(o.holds, other.holds...)
	o.writes = append(o.writes, other.writes...)
	o.releases = append(o.releases, other.releases...)
	o.answered.calls += other.answered.calls
	o.answered.bytes += other.answered.bytes
	*other = outbox{}
}

// backlog measures answers that are not stored yet.
type backlog struct{ calls, bytes int }

// full is whether new calls must wait for the disk.
func (b backlog) full() bool { return b.calls >= 8192 || b.bytes >= 32<<20 }

// write queues a change for the next commit. It may run more than once, if a
// commit fails, and runs without the mutex.
func (s *Scheduler) write(change func(*queue.Tx)) {
	s.outbox.writes = append(s.outbox.writes, change)
	signal(s.kicked)
}

func (s *Scheduler) report(report *queue.Report) {
	s.outbox.reports = append(s.outbox.reports, report)
	signal(s.kicked)
}

// The kinds of event beside the governor's and the store's.
const (
	eventStart      = "start"
	eventStop       = limit.EventStop
	eventRecovered  = "recovered"
	eventHold       = "hold"
	eventHostPaused = "host_paused"
	eventCrawl      = "crawl"
	eventSchedule   = "schedule"
	eventStorage    = "storage"
)

func (s *Scheduler) event(e queue.Event) {
	s.write(func(tx *queue.Tx) { tx.Log(e) })
}

// logEvent gives a stored event its line in the log.
func (s *Scheduler) logEvent(e queue.Event) {
	level := slog.LevelInfo
	switch e.Kind {
	case eventStorage, eventStart:
		return // said already
	case eventHostPaused:
		level = slog.LevelDebug
	case eventHold, eventRecovered, eventCrawl, queue.EventCrawlLimit:
		level = slog.LevelWarn
	case eventStop:
		// A daemon that only fetches directly has no use for a key; admit warns of that.
		if e.Endpoint == "" || e.Reason == limit.ReasonNoKey {
			return
		}
		level = slog.LevelWarn
	}
	var attrs []slog.Attr
	if e.Endpoint != "" {
		attrs = append(attrs, slog.String("endpoint", e.Endpoint))
	}
	if e.Reason != "" {
		attrs = append(attrs, slog.String("reason", e.Reason))
	}
	if !e.Until.IsZero() {
		attrs = append(attrs, slog.String("until", e.Until.UTC().Format(time.RFC3339)))
	}
	s.log.LogAttrs(context.Background(), level, e.Kind, attrs...)
}
