package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"crawld/store"
)

// Notice is something beside the pools that keeps work from being done.
type Notice struct {
	// Kind is hold, resting_host, broken_schedule or cut_crawl.
	Kind string `json:"kind"`
	// Subject is the hold's key, the host, the schedule's name or the crawl's URL.
	Subject string `json:"subject"`
	// Text names no session and no option.
	Text string `json:"text"`
}

// NoticeKinds lists every Notice.Kind.
var NoticeKinds = []string{KindHold, kindRestingHost, kindBrokenSchedule, kindCutCrawl}

// KindHold is the kind of Notice whose Subject may name a session or an option.
const KindHold = "hold"

const (
	kindRestingHost    = "resting_host"
	kindBrokenSchedule = "broken_schedule"
	kindCutCrawl       = "cut_crawl"
)

func notices(notes store.OverviewNotes, now time.Time) []Notice {
	all := []Notice{}
	add := func(kind, subject, format string, args ...any) {
		all = append(all, Notice{kind, subject, hidePasswords(fmt.Sprintf(format, args...))})
	}
	for _, hold := range notes.Holds {
		add(KindHold, hold.Key, "%s", describeHold(hold))
	}
	for _, host := range notes.RestingHosts {
		add(kindRestingHost, host.Host, "%s is left alone on %s %s: %s.",
			host.Host, host.Endpoint, until(host.Until.Time, now), cmp.Or(host.Reason, "its delay"))
	}
	for _, schedule := range notes.BrokenSchedules {
		add(kindBrokenSchedule, schedule.Name, "The schedule %s does not run: %s.", schedule.Name, schedule.Error)
	}
	for _, crawl := range notes.CutCrawls {
		url := HideLogin(crawl.URL)
		add(kindCutCrawl, url, "The crawl from %s (job %d) left pages out at max_pages = %d.", url, crawl.JobID, crawl.MaxPages)
	}
	return all
}

func describeHold(hold store.HoldNote) string {
	jobs := plural(hold.Jobs, "job")
	if hold.More {
		jobs = "at least " + jobs
	}
	switch kind, name, _ := strings.Cut(hold.Key, ":"); kind {
	case "endpoint":
		return fmt.Sprintf("Holding %s with no endpoint: with an API key, a guess would spend credits or "+
			"show your address. Set default_endpoint in the config.", jobs)
	case "batch":
		return fmt.Sprintf("Holding %s of %s: %s.", jobs, cmp.Or(name, noBatch), hold.Reason)
	case "feature":
		endpoint, _, _ := strings.Cut(name, ":")
		return fmt.Sprintf("Holding %s on %s whose options the plan does not allow. "+
			"After an upgrade, run crawld resume %[2]s.", jobs, endpoint)
	case "session":
		return fmt.Sprintf("Holding %s until their session is ready; the table holds says why.", jobs)
	}
	return fmt.Sprintf("Holding %s: %s.", jobs, hold.Reason)
}
