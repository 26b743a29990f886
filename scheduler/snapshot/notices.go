package snapshot

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"crawld/fetcher/weburl"
	"crawld/scheduler/snapshot/words"
	"crawld/store/report"
)

// Notice is something beside the pools that keeps work from being done.
type Notice struct {
	// Kind is hold, resting_host, broken_schedule, skipped_tick or cut_crawl.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Detail is the part that may name a session or a request's option.
	Detail string `json:"detail"`
}

// NoticeKinds lists every Notice.Kind.
var NoticeKinds = []string{kindHold, kindRestingHost, kindBrokenSchedule, kindSkippedTick, kindCutCrawl}

const (
	kindHold           = "hold"
	kindRestingHost    = "resting_host"
	kindBrokenSchedule = "broken_schedule"
	kindSkippedTick    = "skipped_tick"
	kindCutCrawl       = "cut_crawl"
)

// Conceal drops the texts that may name a session or a request's option.
func (s *Snapshot) Conceal() {
	for i := range s.Notices {
		s.Notices[i].Detail = ""
	}
	for i := range s.Events {
		if s.Events[i].Kind == kindHold {
			s.Events[i].Reason = ""
		}
	}
}

// Event is a row of events.
type Event struct {
	report.EventNote
	// Cause is Reason in words, where that is a code.
	Cause string `json:"cause"`
}

func events(notes []report.EventNote) []Event {
	all := make([]Event, len(notes))
	for i, note := range notes {
		note.Reason = weburl.RedactText(note.Reason)
		all[i] = Event{note, causes[note.Reason].cause}
	}
	return all
}

func notices(notes report.OverviewNotes, now time.Time) []Notice {
	all := []Notice{}
	add := func(kind, format string, args ...any) {
		all = append(all, Notice{Kind: kind, Text: weburl.RedactText(fmt.Sprintf(format, args...))})
	}
	for _, hold := range notes.Holds {
		if hold.Jobs > 0 {
			all = append(all, holdNotice(hold))
		} else if batch, found := strings.CutPrefix(hold.Key, "batch:"); found {
			add(kindHold, "The batch %s is paused and has no jobs left. Any that are added to it will wait for crawld resume --batch.", cmp.Or(batch, words.NoBatch))
		}
	}
	for _, host := range notes.RestingHosts {
		add(kindRestingHost, "%s is left alone on %s %s: %s.", host.Host, host.Endpoint, words.Until(host.Until.Time, now), host.Reason)
	}
	for _, schedule := range notes.BrokenSchedules {
		add(kindBrokenSchedule, "The schedule %s does not run: %s.", schedule.Name, schedule.Error)
	}
	for _, tick := range notes.SkippedTicks {
		add(kindSkippedTick, "The schedule %s skipped its run at %s UTC: %s.", tick.Name, tick.At.Format(time.DateTime), tick.Reason)
	}
	for _, crawl := range notes.CutCrawls {
		add(kindCutCrawl, "The crawl from %s (job %d) left pages out at max_pages = %d.", weburl.Redact(crawl.URL), crawl.JobID, crawl.MaxPages)
	}
	return all
}

func holdNotice(hold report.HoldNote) Notice {
	jobs := words.Plural(hold.Jobs, "job")
	if hold.More {
		jobs = "at least " + jobs
	}
	notice, reason := Notice{Kind: kindHold, Text: "Holding " + jobs}, weburl.RedactText(hold.Reason)
	switch kind, name, _ := strings.Cut(hold.Key, ":"); kind {
	case "batch":
		notice.Text += fmt.Sprintf(" of %s: %s.", cmp.Or(name, words.NoBatch), reason)
	case "feature":
		endpoint, _, _ := strings.Cut(name, ":")
		notice.Text += " on " + endpoint + " that the plan does not allow."
		notice.Detail = reason
	case "session":
		notice.Text += " until their session is ready."
		notice.Detail = name + ": " + reason
	default:
		notice.Text += ": " + reason + "."
	}
	return notice
}
