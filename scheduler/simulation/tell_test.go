package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// shortStory is the most calls that a failure prints, unless all are asked for.
const shortStory = 12

func seconds(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// tell writes the faults, the cast, and then the events with the calls for the first fault's page.
func (h *history) tell(faults []fault, allCalls bool) string {
	var out strings.Builder
	for _, f := range faults[:min(len(faults), 3)] {
		fmt.Fprintf(&out, "\nFAULT %s: %s", f.check, f.text)
	}
	fmt.Fprintf(&out, "\n%v; plan %+v", h.reloads[0], h.plan)
	for _, s := range h.sites {
		fmt.Fprintf(&out, "\n%s: answers in %v%s%s%s", s.name, s.latency, either(s.needs != "", ", needs "+s.needs, ""),
			either(s.crawlDelay > 0, ", Crawl-delay "+s.crawlDelay.String(), ""), either(s.dead, ", dead", ""))
	}
	for _, w := range h.works {
		fmt.Fprintf(&out, "\n%s: %s of %d pages on %s%s", w.name, w.kind, len(w.pages), strings.Join(w.ladder, ","),
			either(w.depth > 0, fmt.Sprintf(", depth %d", w.depth), "")+either(w.paged, ", paged", ""))
	}
	calls := h.calls
	if !allCalls {
		calls = h.callsFor(faults[0].page)
		calls = calls[:min(len(calls), shortStory)]
	}
	lines := slices.Clone(h.lines)
	for _, c := range calls {
		lines = append(lines, event{at: c.from, text: "  " + c.String()})
	}
	slices.SortStableFunc(lines, func(a, b event) int { return int(a.at - b.at) })
	for _, line := range lines {
		fmt.Fprintf(&out, "\n%9s %s", seconds(line.at), line.text)
	}
	return out.String()
}

func (s *settings) String() string {
	text := fmt.Sprintf("%d direct slots, %d a host and %v apart", s.directSlots, s.hostSlots, s.hostDelay)
	if s.limited != nil {
		text += " (on every endpoint for " + s.limited.name + ")"
	}
	return text + either(s.cap > 0, fmt.Sprintf(", cap %d", s.cap), "") + either(s.outboundProxy, ", outbound proxy", "")
}

func (c *call) String() string {
	got := strings.ReplaceAll(fmt.Sprint(slices.Compact(slices.Clone(c.answers))), fmt.Sprint(silence), "silence")
	if c.lost() {
		got = either(c.refused, "refused "+c.limit, "did not arrive")
	}
	return fmt.Sprintf("%s %s%s: %s until %s", c.endpoint, either(c.page.posts, "POST ", ""), c.url, got, seconds(c.to))
}
