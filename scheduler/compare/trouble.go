package compare

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"crawld/fetcher/weburl"
	"crawld/scheduler/reading"
	"crawld/store/watch"
)

// trouble is all that keeps a run from being complete.
type trouble struct {
	// Emptied holds the entries of reading.Filled that nearly every page has lost.
	Emptied []string
	// Alike is the hash of a text to which nearly every page has changed, or 0.
	Alike int64
	// Unread counts the pages that were not read, and FirstUnread says which was the first and why.
	Unread      int
	FirstUnread string
	Cut         string
}

func (t *trouble) unread(address, why string) {
	if t.Unread == 0 {
		t.FirstUnread = reading.Clip(weburl.RedactText(address), 300) + ": " + reading.Clip(why, 300)
	}
	t.Unread++
}

func (t *trouble) emptied(entry string) bool { return slices.Contains(t.Emptied, entry) }

// reason is empty for a complete run.
func (t *trouble) reason() string {
	var parts []string
	for _, entry := range t.Emptied {
		if entry == reading.WholePage {
			parts = append(parts, "nearly every page now redirects to another")
		} else {
			parts = append(parts, fmt.Sprintf("the field %s is now empty on nearly every page", reading.FieldOf(entry)))
		}
	}
	if t.Cut != "" {
		parts = append(parts, "the crawl was cut short: "+t.Cut)
	}
	if t.Unread == 1 {
		parts = append(parts, "1 page was not read, "+t.FirstUnread)
	} else if t.Unread > 1 {
		parts = append(parts, fmt.Sprintf("%d pages were not read, such as %s", t.Unread, t.FirstUnread))
	}
	return strings.Join(parts, "; ")
}

// fewestLost is how many pages or values it takes to rule out chance.
const fewestLost = 3

func nearlyAll(some, all int) bool { return some >= fewestLost && 10*some >= 9*all }

// countLost matches sightings with pages, and counts what each page no longer has.
func (s *step) countLost() bool {
	if s.run.PagesThrough(0, 1) == 0 {
		return true
	}
	if s.Lost == nil {
		s.Lost = reading.Filled{}
	}
	return s.eachSighting(func(seen *watch.Sighting) bool {
		if seen.Outcome == watch.Withdrawn || repeatsOwnPage(seen) {
			return true
		}
		page := s.pageOf(seen, seen.URL)
		if page.ID == 0 {
			return true
		}
		s.run.SavePage(page)
		s.spend(2)
		switch {
		case page.State != watch.Present:
		case hasLeft(page, seen):
			s.Lost[reading.WholePage]++
		case seen.Outcome == watch.Read:
			filled := reading.ParseFilled(seen.Filled)
			for entry, had := range reading.ParseFilled(page.Filled) {
				if has, isAsked := filled[entry]; isAsked && has == 0 {
					s.Lost[entry] += had
				}
			}
			s.voteForText(page, seen)
		}
		return true
	})
}

// leader is the text that most of the changed pages now show, if any does. Each
// such page adds one to Lead, and each other takes one off.
type leader struct {
	Hash int64
	Lead int
}

var textEntry = reading.Entry("", reading.TextField, reading.TextRule)

// newText gives a hash of the text to which a page has changed, or 0.
func (s *step) newText(page *watch.Page, seen *watch.Sighting) int64 {
	if reading.ParseFilled(seen.Filled)[textEntry] == 0 {
		return 0
	}
	last, now := s.run.Reading(page.ID), s.run.ReadingOfJob(seen.JobID)
	s.spend(2 + (len(last.Data)+len(now.Data))/bytesPerUnit)
	if bytes.Equal(last.Data, now.Data) {
		return 0
	}
	return watch.Hash(string(now.Data))
}

func (s *step) voteForText(page *watch.Page, seen *watch.Sighting) {
	switch hash := s.newText(page, seen); {
	case hash == 0:
	case hash == s.Text.Hash || s.Text.Lead == 0:
		s.Text = leader{hash, s.Text.Lead + 1}
	default:
		s.Text.Lead--
	}
}

// countHad finds which of the lost values were nearly all that there were.
func (s *step) countHad() bool {
	maps.DeleteFunc(s.Lost, func(_ string, lost int) bool { return lost < fewestLost })
	if len(s.Lost) == 0 && s.Text.Lead < fewestLost {
		return true
	}
	if s.Had == nil {
		s.Had = reading.Filled{}
	}
	through := s.run.PagesThrough(s.After, chunk*rowsPerUnit)
	for filled, pages := range s.run.CountFilled(s.After, through) {
		for entry, had := range reading.ParseFilled(filled) {
			s.Had[entry] += had * pages
		}
		s.spend(1)
	}
	s.spend(2 * chunk)
	s.After = through
	if through != 0 {
		return false
	}
	for _, entry := range slices.Sorted(maps.Keys(s.Lost)) {
		if nearlyAll(s.Lost[entry], s.Had[entry]) {
			s.Trouble.Emptied = append(s.Trouble.Emptied, entry)
		}
	}
	if nearlyAll(s.Text.Lead, s.Had[textEntry]) {
		s.Trouble.Alike = s.Text.Hash
	}
	return true
}

// emptiedValues counts the values that a page had, if it is read where it was and now has none.
func emptiedValues(page *watch.Page, seen *watch.Sighting) (had int) {
	filled := reading.ParseFilled(seen.Filled)
	mayBeEmpty := filled[reading.IsJSON] > 0 && seen.ParentID != 0 // as the last page of an API may
	if filled.Values() > 0 || hasLeft(page, seen) || mayBeEmpty {
		return 0
	}
	for entry, values := range reading.ParseFilled(page.Filled) {
		if _, isAsked := filled[entry]; isAsked && reading.IsField(entry) {
			had += values
		}
	}
	return had
}

// standsIn says why what a job has read looks like a challenge or an error page in the
// place of the page that it knows, or returns "".
func (s *step) standsIn(page *watch.Page, seen *watch.Sighting) string {
	last, filled, emptied := reading.ParseFilled(page.Filled), reading.ParseFilled(seen.Filled), emptiedValues(page, seen)
	lostLinks := page.State == watch.Present && page.Links > 0 && 10*seen.Links <= page.Links
	stayed := page.State == watch.Present && !hasLeft(page, seen)
	lostAnchors := stayed && last[reading.Anchors] == reading.ManyAnchors && filled[reading.Anchors] == 0
	lostNext := last[reading.HasNext] > filled[reading.HasNext] && last[reading.Follows] == 0
	switch {
	case filled[reading.Notice] > 0:
		return "its text is that of a challenge or an error page"
	case s.Trouble.Alike != 0 && s.newText(page, seen) == s.Trouble.Alike:
		return "nearly every page now has this same text, so it may be a challenge or an error page"
	case stayed && filled[reading.Unclosed] > last[reading.Unclosed] && page.Failures < patience:
		return "it has lost its end, so it may be cut short"
	case lostAnchors, lostLinks && (page.Links >= fewestLost || seen.ParentID == 0 || emptied > 0):
		return "it has lost its links, so it may be a challenge or an error page"
	case emptied > 0 && lostNext, emptied > 1 && seen.Links == 0 && filled[reading.Anchors] < reading.ManyAnchors:
		return "it has lost all of its fields, so it may be a challenge or an error page"
	}
	return ""
}

// breaksOff reports whether a listing still leads to one of its pages, which has ceased to go on with it.
// That is a fault or a shorter listing. The page is taken in as it is, so the next run can confirm it.
func breaksOff(page *watch.Page, seen *watch.Sighting) bool {
	last := reading.ParseFilled(page.Filled)
	if page.State != watch.Present || last[reading.Follows] == 0 {
		return false
	}
	loops := reading.ParseFilled(seen.Filled)[reading.Loops] > last[reading.Loops]
	return seen.Outcome == watch.Missing || hasLeft(page, seen) || emptiedValues(page, seen) > 0 || loops
}

// patience is for how many runs a link that has never worked, or a page without its end, counts as trouble.
const patience = 2

// fail takes in a page that was not read. Its schedule keeps what it last saw there.
func (s *step) fail(page *watch.Page, seen *watch.Sighting, why string) {
	page.Failures++
	isBrokenLink := seen.ParentID != 0 && page.State != watch.Present && (seen.Outcome == watch.Refused || page.Failures > patience)
	if !isBrokenLink {
		s.Trouble.unread(page.URL, why)
	}
}
