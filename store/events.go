package store

import "time"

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
	tx.exec(`INSERT INTO events (at, endpoint, kind, reason, until) VALUES (?, ?, ?, ?, ?)`,
		At(e.At), orNull(e.Endpoint), e.Kind, orNull(e.Reason), At(e.Until))
	tx.Events = append(tx.Events, e)
}
