// Package notify says what a hook is told, how it is asked, and when it is asked again.
// Its functions depend on nothing but their arguments.
package notify

import (
	"encoding/json"
	"fmt"
	"strings"

	"crawld/fetcher/weburl"
	"crawld/scheduler/compare"
	"crawld/scheduler/reading"
	"crawld/store/watch"
)

// MostChanges is how many changes a message holds. Its text shows mostLines of them.
const MostChanges, mostLines = 100, 10

// A value in a message is cut to valueLength characters, and to lineLength in its text.
const valueLength, lineLength = 2000, 120

type runMessage struct {
	ID       string      `json:"id"`
	Text     string      `json:"text"`
	Schedule string      `json:"schedule"`
	Batch    string      `json:"batch"`
	State    watch.State `json:"state"`
	Reason   *string     `json:"reason"`
	watch.Counts
	Changes []change `json:"changes"`
}

type change struct {
	Seq   int64           `json:"seq"`
	URL   string          `json:"url"`
	Key   *string         `json:"key"`
	Kind  watch.Kind      `json:"kind"`
	Field *string         `json:"field"`
	Old   json.RawMessage `json:"old"`
	New   json.RawMessage `json:"new"`
}

// Worth reports whether a run has changes or trouble.
func Worth(run compare.Ended) bool {
	return run.State != watch.Complete || run.Counts != watch.Counts{}
}

// ForRun is the message about a run, given its first changes. It removes the logins from their URLs.
func ForRun(id string, run compare.Ended, changes []watch.Change) []byte {
	for i, c := range changes {
		changes[i].Key, changes[i].Old, changes[i].New = weburl.RedactText(c.Key), weburl.RedactText(c.Old), weburl.RedactText(c.New)
	}
	m := runMessage{
		ID: id, Text: summary(run, changes), Schedule: run.Schedule, Batch: run.Batch, State: run.State, Reason: orNull(run.Reason),
		Counts: run.Counts, Changes: []change{},
	}
	for _, c := range changes {
		m.Changes = append(m.Changes, change{
			c.Seq, reading.Clip(c.URL, valueLength), orNull(c.Key), c.Kind, orNull(c.Field), shortValue(c.Old), shortValue(c.New),
		})
	}
	return reading.JSON(m)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return new(reading.Clip(text, valueLength))
}

// shortValue gives the start of a long value as a string.
func shortValue(value string) json.RawMessage {
	switch {
	case value == "":
		return nil
	case reading.Clip(value, valueLength) != value:
		return reading.JSON(reading.Clip(plainValue(value), valueLength))
	}
	return json.RawMessage(value)
}

func plainValue(value string) string { return reading.Value{JSON: json.RawMessage(value)}.String() }

func summary(run compare.Ended, changes []watch.Change) string {
	var counts []string
	total := run.New + run.Changed + run.Moved + run.Gone
	for i, count := range [...]int{run.New, run.Changed, run.Moved, run.Gone} {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", [...]watch.Kind{watch.New, watch.Changed, watch.Moved, watch.Gone}[i]))
		}
	}
	if total == 0 {
		counts = []string{"no changes"}
	}
	lines := []string{inert(run.Schedule) + ": " + strings.Join(counts, ", ")}
	if run.Reason != "" {
		lines = append(lines, "The run is incomplete: "+inert(run.Reason))
	}
	for _, c := range changes[:min(len(changes), mostLines)] {
		lines = append(lines, line(c))
	}
	if total > mostLines {
		lines = append(lines, fmt.Sprintf("and %d more", total-mostLines))
	}
	return strings.Join(lines, "\n")
}

func line(c watch.Change) string {
	show := func(value string) string {
		if value == "" {
			return "(none)"
		}
		return inert(reading.Clip(plainValue(value), lineLength))
	}
	text := string(c.Kind) + " " + inertURL(reading.Clip(c.URL, valueLength))
	if c.Key != "" {
		text += " (" + inert(reading.Clip(c.Key, lineLength)) + ")"
	}
	switch c.Kind {
	case watch.Changed:
		text += " " + inert(c.Field) + ": " + show(c.Old) + " → " + show(c.New)
	case watch.Moved:
		text += " → " + inertURL(reading.Clip(plainValue(c.New), valueLength))
	case watch.New, watch.Gone:
	}
	return text
}
