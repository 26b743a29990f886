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
}

// EventCrawlLimit is the kind of the event for a crawl that reached max_pages.
const EventCrawlLimit = "crawl_limit"

// Log records an event.
func (tx *Tx) Log(e Event) {
	tx.conn.Exec(`INSERT INTO events (at, endpoint, kind, reason, until) VALUES (?, ?, ?, ?, ?)`,
		store.At(e.At), sqlconn.OrNull(e.Endpoint), e.Kind, sqlconn.OrNull(e.Reason), store.At(e.Until))
	tx.Events = append(tx.Events, e)
}
