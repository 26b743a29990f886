package scheduler

import (
	"context"
	"log/slog"
	"time"

	"crawld/scheduler/limit"
	"crawld/store/queue"
)

// logEvents gives stored events their lines in the log.
func logEvents(log *slog.Logger, events []queue.Event) {
	for _, e := range events {
		level := slog.LevelInfo
		switch e.Kind {
		case queue.EventStorage, queue.EventStart:
			continue // said already
		case queue.EventHostPaused:
			level = slog.LevelDebug
		case queue.EventHold, queue.EventRecovered, queue.EventCrawl, queue.EventCrawlLimit, queue.EventNotify:
			level = slog.LevelWarn
		case queue.EventStop:
			// A daemon that only fetches directly has no use for a key; admission warns of that.
			if e.Endpoint == "" || e.Reason == limit.ReasonNoKey {
				continue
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
		log.LogAttrs(context.Background(), level, e.Kind, attrs...)
	}
}
