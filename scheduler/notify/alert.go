package notify

import (
	"time"

	"crawld/fetcher"
	"crawld/scheduler/limit"
	"crawld/scheduler/reading"
	"crawld/store/queue"
)

// Alert is the start or the end of a stop that needs a person.
type Alert struct {
	// Reason names the stop, and Text explains it.
	Reason, Text string
	// Until is when it ends by itself, or zero.
	Until time.Time
	Over  bool
	// Repeats means that the daemon may announce the same stop again: for each pool, or after a restart.
	Repeats bool
}

// The reasons that are not those of a pool's stop.
const (
	reasonDisk = "low_disk"
	reasonHold = "jobs_held"
)

var stops = map[string]string{
	limit.ReasonKeyRejected:          "FourA has rejected the API key",
	limit.ReasonCreditsPerDay:        "the day's spending cap is reached",
	limit.ReasonPerDay:               "the day's browser calls are used up",
	string(fetcher.PlanBrowserDaily): "the plan's browser calls for the day are used up",
	string(fetcher.PlanCredits):      "the plan's credits are used up",
	string(fetcher.PlanBandwidth):    "the plan's bandwidth is used up",
}

// AlertFor returns the alert that an event is, and whether it is one.
func AlertFor(e queue.Event) (Alert, bool) {
	switch text := stops[e.Reason]; {
	case e.Kind == limit.EventStop && e.Reason == limit.ReasonKeyRejected: // its time is only that of the next probe
		return Alert{Reason: e.Reason, Text: text, Repeats: true}, true
	case e.Kind == limit.EventStop && text != "":
		return Alert{Reason: e.Reason, Text: text, Until: e.Until, Repeats: true}, true
	case e.Kind == limit.EventResume && text != "":
		return Alert{Reason: e.Reason, Over: true}, true
	case e.Hold == queue.BatchHold, e.Hold == queue.FeatureHold:
		return Alert{Reason: reasonHold, Text: e.Reason}, true
	}
	return Alert{}, false
}

// ForDisk is the alert for a disk that is nearly full, or for its end if fault is nil.
func ForDisk(fault error) Alert {
	if fault == nil {
		return Alert{Reason: reasonDisk, Over: true}
	}
	return Alert{Reason: reasonDisk, Text: fault.Error(), Repeats: true}
}

// Message is what the hook is told.
func (a Alert) Message(id string) []byte {
	m := struct {
		ID     string     `json:"id"`
		Text   string     `json:"text"`
		State  string     `json:"state"`
		Reason string     `json:"reason"`
		Until  *time.Time `json:"until"`
	}{ID: id, Text: "crawld has stopped some work: " + inert(a.Text), State: "stopped", Reason: a.Reason}
	if !a.Until.IsZero() {
		m.Until = new(a.Until.UTC())
	}
	return reading.JSON(m)
}
