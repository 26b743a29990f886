package queue

import (
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Event is a row of events.
type Event struct {
	At                     time.Time
	Endpoint, Kind, Reason string
	Until                  time.Time
	// Hold is the kind of hold that an EventHold announces. It is not stored.
	Hold HoldKind
}

// The kinds of event, beside those of the pools' limits.
const (
	EventStart      = "start"
	EventStop       = "stop"
	EventRecovered  = "recovered"
	EventHold       = "hold"
	EventHostPaused = "host_paused"
	EventCrawl      = "crawl"
	EventCrawlLimit = "crawl_limit"
	EventSchedule   = "schedule"
	EventNotify     = "notify"
	EventStorage    = "storage"
)

// Log records an event.
func (b *base) Log(e Event) {
	b.conn.Exec(`INSERT INTO events (at, endpoint, kind, reason, until) VALUES (?, ?, ?, ?, ?)`,
		store.At(e.At), sqlconn.OrNull(e.Endpoint), e.Kind, sqlconn.OrNull(e.Reason), store.At(e.Until))
	b.Events = append(b.Events, e)
}
