// Package status shows a snapshot, and the log of calls, to people and programs.
package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"crawld/cmd/internal/plain"
	"crawld/scheduler/limit"
	"crawld/scheduler/snapshot"
	"crawld/scheduler/snapshot/words"
)

var daemonLines = map[snapshot.Activity]string{
	snapshot.Running:       "running",
	snapshot.Idle:          "running, with nothing to do",
	snapshot.Waiting:       "up, but all of its jobs are waiting",
	snapshot.Paused:        "up, but all work is paused",
	snapshot.Stopped:       "up, but all work has stopped",
	snapshot.PartlyStopped: "running, but some work stands still",
	snapshot.NotRunning:    "not running; start it with crawld run",
}

// Print writes the snapshot for a terminal.
func Print(w io.Writer, s snapshot.Snapshot) error {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.row("Database", s.DB+" at "+s.At.Format(time.DateTime)+" UTC")
	t.row("Daemon", daemonLines[s.Activity])
	t.row("Jobs", progress(s))
	if s.Inbox > 0 {
		t.row("Inbox", "about "+words.Plural(s.Inbox, "row")+" waiting")
	}
	t.row("Credits", against(s.CreditsToday, s.CreditsPerDay)+" today")

	t.heading("POOL", "STATE", "TO DO", "SLOTS", "MINUTE", "TODAY", "REFUSED", "CREDITS", "ETA")
	for _, p := range s.Pools {
		t.row(string(p.Endpoint), string(p.Activity), backlog(p.Work), against(p.InFlight, p.Concurrency),
			against(p.UsedThisMinute, p.PerMinute), against(p.UsedToday, p.PerDay),
			words.Number(p.RefusalsToday), words.Number(p.CreditsToday), cmp.Or(p.ETA, "-"))
	}
	t.whys(s.Pools)
	t.batches(s)
	if len(s.Notices) > 0 {
		t.heading("Also")
	}
	for _, notice := range s.Notices {
		t.row("  " + notice.Text)
		if notice.Detail != "" {
			t.row("    " + notice.Detail)
		}
	}
	return t.Flush()
}

// Summary gives the snapshot in one line.
func Summary(s snapshot.Snapshot) string {
	parts := []string{progress(s)}
	for _, p := range s.Pools {
		switch {
		case p.Backlog == 0:
		case p.State != limit.Running:
			parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Endpoint, p.State, p.Reason))
		case p.BoundBy != limit.BoundNone:
			parts = append(parts, fmt.Sprintf("%s bound by %s", p.Endpoint, p.BoundBy))
		}
	}
	if s.CreditsToday > 0 {
		parts = append(parts, against(s.CreditsToday, s.CreditsPerDay)+" credits today")
	}
	return plain.Line(strings.Join(parts, "; "))
}

func progress(s snapshot.Snapshot) string {
	text := backlog(s.Jobs.Work) + " to do"
	if s.Jobs.ETA != "" {
		text += " (ETA " + s.Jobs.ETA + ")"
	}
	if parked := s.Jobs.Queued - s.Jobs.Backlog; parked > 0 {
		text += ", " + words.Number(parked) + " held or dated later"
	}
	text += ", " + words.Number(s.Jobs.Done) + " done, " + words.Number(s.Jobs.Failed) + " failed"
	if s.Jobs.Cancelled > 0 {
		text += ", " + words.Number(s.Jobs.Cancelled) + " cancelled"
	}
	return text
}

func backlog(w snapshot.Work) string {
	if w.AtMost {
		return "up to " + words.Number(w.Backlog)
	}
	return words.Number(w.Backlog)
}

func against(used, ceiling int) string {
	if ceiling == 0 {
		return words.Number(used)
	}
	return words.Number(used) + " of " + words.Number(ceiling)
}

// table aligns rows whose cells may hold anyone's text. Flush reports a failed write.
type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = plain.Line(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (t table) heading(cells ...string) {
	t.row()
	t.row(cells...)
}

func (t table) whys(pools []snapshot.Pool) {
	whys := snapshot.Whys(slices.DeleteFunc(slices.Clone(pools), func(p snapshot.Pool) bool {
		return p.Activity == snapshot.Idle && p.Queued+p.InFlight == 0
	}))
	if len(whys) > 0 {
		t.heading("Why not faster?")
	}
	for _, why := range whys {
		t.row("  "+why.Endpoints, why.Text)
	}
}

func (t table) batches(s snapshot.Snapshot) {
	if len(s.Batches) > 0 {
		t.heading("BATCH", "STATE", "ENDED", "LEFT", "DONE", "FAILED", "CANCELLED", "CREDITS", "ETA")
	}
	unlisted := s.OpenBatches
	for _, b := range s.Batches {
		ended := b.Done + b.Failed + b.Cancelled
		t.row(cmp.Or(b.Batch, words.NoBatch), string(b.State), fmt.Sprintf("%d%%", 100*ended/max(1, ended+b.Queued)),
			words.Number(b.Queued), words.Number(b.Done), words.Number(b.Failed), words.Number(b.Cancelled),
			words.Number(b.CreditsBilled), cmp.Or(b.ETA, "-"))
		if b.Queued > 0 {
			unlisted--
		}
	}
	if unlisted > 0 {
		t.row("and " + words.Number(unlisted) + " more open: see the view batches")
	}
}

// PrintJSON writes a snapshot or a call as one line of JSON. It escapes what a
// terminal would act on, of which encoding/json leaves some.
func PrintJSON[T snapshot.Snapshot | Call](w io.Writer, value T) error {
	var encoded, line strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r > '~' && plain.Line(string(r)) != string(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, line.String())
	return err
}
