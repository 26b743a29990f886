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
	"crawld/store/report"
)

// Print writes the snapshot for a terminal.
func Print(w io.Writer, s Snapshot) error {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	daemon := "running"
	if !s.DaemonRunning {
		daemon = "not running; start it with crawld run"
	}
	t.row("Database", s.DB+" at "+s.At.Format(time.DateTime)+" UTC")
	t.row("Daemon", daemon)
	t.row("Jobs", s.progress())
	if s.Inbox > 0 {
		t.row("Inbox", "about "+plural(s.Inbox, "row")+" waiting")
	}
	t.row("Credits", against(s.CreditsToday, s.CreditsPerDay)+" today")

	t.heading("POOL", "STATE", "TO DO", "SLOTS", "MINUTE", "TODAY", "REFUSED", "CREDITS", "ETA")
	for _, p := range s.Pools {
		state := string(p.State)
		if p.State == limit.Running && (p.Backlog == 0 || !s.DaemonRunning) {
			state = "idle"
		}
		t.row(string(p.Endpoint), state, p.backlog(), against(p.InFlight, p.Concurrency),
			against(p.UsedThisMinute, p.PerMinute), against(p.UsedToday, p.PerDay),
			number(p.RefusalsToday), number(p.CreditsToday), cmp.Or(p.ETA, "-"))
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
func Summary(s Snapshot) string {
	parts := []string{s.progress()}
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

func (s Snapshot) progress() string {
	text := s.Jobs.backlog() + " to do"
	if s.Jobs.ETA != "" {
		text += " (ETA " + s.Jobs.ETA + ")"
	}
	if parked := s.Jobs.Queued - s.Jobs.Backlog; parked > 0 {
		text += ", " + number(parked) + " held or dated later"
	}
	text += ", " + number(s.Jobs.Done) + " done, " + number(s.Jobs.Failed) + " failed"
	if s.Jobs.Cancelled > 0 {
		text += ", " + number(s.Jobs.Cancelled) + " cancelled"
	}
	return text
}

func (w Work) backlog() string {
	if w.AtMost {
		return "up to " + number(w.Backlog)
	}
	return number(w.Backlog)
}

func against(used, ceiling int) string {
	if ceiling == 0 {
		return number(used)
	}
	return number(used) + " of " + number(ceiling)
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

// whys gives each reason once, with the pools that share it.
func (t table) whys(pools []Pool) {
	var whys []string
	names := map[string][]string{}
	for _, p := range pools {
		if p.State == limit.Running && p.Queued+p.InFlight == 0 {
			continue
		}
		if !slices.Contains(whys, p.Why) {
			whys = append(whys, p.Why)
		}
		names[p.Why] = append(names[p.Why], string(p.Endpoint))
	}
	if len(whys) > 0 {
		t.heading("Why not faster?")
	}
	for _, why := range whys {
		t.row("  "+strings.Join(names[why], ", "), why)
	}
}

func (t table) batches(s Snapshot) {
	if len(s.Batches) > 0 {
		t.heading("BATCH", "STATE", "ENDED", "LEFT", "DONE", "FAILED", "CREDITS", "ETA")
	}
	unlisted := s.OpenBatches
	for _, b := range s.Batches {
		ended := b.Done + b.Failed + b.Cancelled
		t.row(cmp.Or(b.Batch, noBatch), b.State, fmt.Sprintf("%d%%", 100*ended/max(1, ended+b.Queued)),
			number(b.Queued), number(b.Done), number(b.Failed), number(b.CreditsBilled), cmp.Or(b.ETA, "-"))
		if b.Queued > 0 {
			unlisted--
		}
	}
	if unlisted > 0 {
		t.row("and " + number(unlisted) + " more open: see the view batches")
	}
}

// PrintJSON writes a snapshot or a call as one line of JSON. It escapes what a
// terminal would act on, of which encoding/json leaves some.
func PrintJSON[T Snapshot | report.LoggedCall](w io.Writer, value T) error {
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
