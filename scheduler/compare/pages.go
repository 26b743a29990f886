package compare

import (
	"cmp"
	"maps"

	"crawld/fetcher/weburl"
	"crawld/scheduler/reading"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/watch"
)

func (s *step) compareSightings() bool {
	finished := s.eachSighting(s.compareSighting)
	if finished {
		s.Trouble.Cut = s.run.CutCrawl()
	}
	return finished
}

// repeatsOwnPage is whether a job was sent on to another spelling of its URL, which another job has read.
func repeatsOwnPage(seen *watch.Sighting) bool {
	return seen.Outcome == watch.Redirected && samePage(seen.URL, seen.URL, seen.FinalURL)
}

// hasLeft is whether a job was redirected to a different page than its own. A page that
// the user named is the one to which its URL first led.
func hasLeft(page *watch.Page, seen *watch.Sighting) bool {
	switch {
	case seen.FinalURL == "", seen.Outcome != watch.Read && seen.Outcome != watch.Redirected && seen.Outcome != watch.Left:
		return false
	case seen.ParentID == 0 && (page.State == watch.Unseen || page.ReadAt != "" && samePage(seen.URL, page.ReadAt, seen.FinalURL)):
		return false
	}
	return !samePage(seen.URL, seen.URL, seen.FinalURL)
}

// asksForLogin is whether a page that could be read now redirects to a sign-in form. It is blocked, and has not moved.
func asksForLogin(page *watch.Page, seen *watch.Sighting) bool {
	return page.State == watch.Present && rules.SignsIn(weburl.URL{Text: seen.FinalURL}) && !rules.SignsIn(weburl.URL{Text: seen.URL})
}

// compareSighting returns false if a page has more records than one step takes. It
// has then changed only those, and is called again.
func (s *step) compareSighting(seen *watch.Sighting) (finished bool) {
	if seen.Outcome == watch.Withdrawn {
		s.Trouble.unread(seen.URL, seen.Why)
		return true
	}
	if repeatsOwnPage(seen) {
		return true
	}
	page := s.visit(seen, seen.URL)
	isStart := seen.ParentID == 0 && seen.Scope != watch.Listed
	var doubt string
	if seen.Outcome == watch.Read {
		doubt = s.standsIn(page, seen)
	}
	finished = true
	brokeOff := breaksOff(page, seen)
	switch left := hasLeft(page, seen); {
	case doubt != "":
		s.fail(page, seen, doubt)
	case seen.Outcome == watch.Failed, seen.Outcome == watch.Refused, seen.Outcome == watch.Left && !left, seen.Outcome == watch.Missing && isStart:
		s.fail(page, seen, seen.Why)
	case left && (isStart || asksForLogin(page, seen) || s.Trouble.emptied(reading.WholePage)):
		s.fail(page, seen, "it now redirects to "+weburl.RedactText(seen.FinalURL))
	case left:
		finished = s.move(page, seen)
	case seen.Outcome == watch.Missing:
		finished = s.lose(page, seen)
	default:
		finished = s.read(page, seen)
	}
	if !finished {
		return false
	}
	if brokeOff && page.Failures == 0 {
		s.Trouble.unread(page.URL, "the listing now breaks off there, which the next run has to confirm")
	}
	s.save(page)
	return true
}

// visit returns the saved row of a sighting's page. One that the schedule first meets while
// it takes its baseline, or behind a page that it could not read then, is not new.
func (s *step) visit(seen *watch.Sighting, address string) *watch.Page {
	page := s.pageOf(seen, address)
	first := s.coverageOf(seen.Scope).first
	if page.ID == 0 {
		page.Baseline = first || s.run.IsBaseline(seen.ParentID)
		s.save(page)
	}
	if page.Baseline && page.State == watch.Unseen && !first {
		s.run.MarkBaseline(seen.JobID)
	}
	page.BodyHash = cmp.Or(seen.BodyHash, page.BodyHash)
	return page
}

func (s *step) save(page *watch.Page) {
	s.run.SavePage(page)
	s.spend(2)
}

func (s *step) unpack(stored store.Blob) reading.Reading {
	s.spend(1 + stored.Size/bytesPerUnit)
	return reading.Unpack(stored)
}

// lastReading returns what the page last showed, without the records if it no longer does.
func (s *step) lastReading(page *watch.Page) reading.Reading {
	if page.State == watch.Unseen {
		return reading.Reading{}
	}
	last := s.unpack(s.run.Reading(page.ID))
	if page.State != watch.Present {
		last.Lists = nil
	}
	return last
}

func quoted(address string) string { return string(reading.JSON(weburl.RedactText(address))) }

// move takes in a page that redirects to a different one. In a crawl, that is then watched in its own right.
func (s *step) move(page *watch.Page, seen *watch.Sighting) (finished bool) {
	if !s.dropRecords(page, watch.Vanished) {
		return false
	}
	if seen.ParentID != 0 && seen.Outcome == watch.Read {
		there := *seen
		there.URL, there.FinalURL = seen.FinalURL, ""
		if !s.compareSighting(&there) {
			return false
		}
	}
	page.Failures, page.Baseline = 0, false
	if page.State == watch.Unseen || page.State == watch.Away && samePage(page.URL, page.MovedTo, seen.FinalURL) {
		return true
	}
	if seen.ParentID == 0 || len(s.lastReading(page).Values) > 0 {
		s.report(watch.Change{URL: page.URL, Kind: watch.Moved, Old: quoted(cmp.Or(page.MovedTo, page.ReadAt, page.URL)), New: quoted(seen.FinalURL)})
	}
	page.State, page.MovedTo = watch.Away, seen.FinalURL
	return true
}

// lose takes in a 404 or 410.
func (s *step) lose(page *watch.Page, seen *watch.Sighting) (finished bool) {
	if !s.dropRecords(page, watch.Vanished) {
		return false
	}
	page.Failures, page.Baseline = 0, false
	if page.State == watch.Unseen || page.State == watch.Absent {
		return true
	}
	if last := s.lastReading(page); seen.ParentID == 0 || len(last.Values) > 0 {
		s.report(watch.Change{URL: page.URL, Kind: watch.Gone, Old: last.Values.Summary()})
	}
	page.State, page.MovedTo = watch.Absent, ""
	return true
}

// read takes in a page that was read.
func (s *step) read(page *watch.Page, seen *watch.Sighting) (finished bool) {
	stored := s.run.ReadingOfJob(seen.JobID)
	last, now := s.lastReading(page), s.unpack(stored)
	if !s.compareRecords(page, now.RecordEdits(last)) {
		return false
	}
	page.Digest = seen.Digest
	filled := reading.ParseFilled(seen.Filled)
	if s.keepEmptied(page, last.Values, now.Values, filled) {
		stored, page.Digest = now.Pack(), 0 // so that the next run finds the trouble again
	}
	isOwn := len(now.Values) > 0
	switch page.State {
	case watch.Unseen, watch.Absent:
		if isOwn && !page.Baseline {
			s.report(watch.Change{URL: page.URL, Kind: watch.New, New: now.Values.Summary()})
		}
		last.Values = nil
	case watch.Away:
		if isOwn || seen.ParentID == 0 {
			s.report(watch.Change{URL: page.URL, Kind: watch.Moved, Old: quoted(page.MovedTo), New: quoted(cmp.Or(seen.FinalURL, page.URL))})
		}
	case watch.Present:
	}
	for _, d := range now.Values.Since(last.Values) {
		s.report(watch.Change{URL: page.URL, Kind: watch.Changed, Field: d.Field, Old: d.Old, New: d.New})
		if now.Values[d.Field].Rule == reading.TextRule {
			s.spend(unitsPerDiff)
		}
	}
	s.run.SaveReading(page.ID, stored)
	s.spend(1)
	page.State, page.Baseline, page.Failures, page.MovedTo = watch.Present, false, 0, ""
	page.ReadAt, page.Links, page.Filled = seen.FinalURL, seen.Links, string(reading.JSON(filled))
	return true
}

// keepEmptied puts back into values and filled what the page had of the fields that have
// emptied nearly everywhere, and reports whether it had any.
func (s *step) keepEmptied(page *watch.Page, last, values reading.Values, filled reading.Filled) (kept bool) {
	if len(s.Trouble.Emptied) == 0 {
		return false
	}
	for entry, had := range reading.ParseFilled(page.Filled) {
		if had > 0 && filled[entry] == 0 && s.Trouble.emptied(entry) {
			filled[entry], kept = had, true
		}
	}
	emptied := s.emptiedOf("", last, values)
	maps.Copy(values, emptied)
	return kept || len(emptied) > 0
}

// emptiedOf returns the last values of those fields that are now empty here and nearly
// everywhere. One that has no last value is not known.
func (s *step) emptiedOf(list string, last, values reading.Values) reading.Values {
	emptied := reading.Values{}
	if len(s.Trouble.Emptied) == 0 {
		return emptied
	}
	for name, is := range values {
		was, isKnown := last[name]
		switch {
		case !is.Empty() || !s.Trouble.emptied(reading.Entry(list, name, is.Rule)):
		case !isKnown || was.Rule != is.Rule:
			emptied[name] = reading.Unknown
		case !was.Empty():
			emptied[name] = was
		}
	}
	return emptied
}

// findGonePages goes through the pages to which a complete run did not come. One is gone
// if the same crawl used to find it. Any other was taken out of the schedule.
func (s *step) findGonePages() bool {
	if s.Trouble.reason() != "" {
		return true
	}
	through := s.run.PagesThrough(s.After, chunk*rowsPerUnit)
	if through == 0 {
		s.run.ForgetScopes()
		return true
	}
	pages := s.run.Unvisited(s.After, through, chunk)
	s.spend(chunk)
	for _, page := range pages {
		why := watch.Unwatched
		if page.Scope != watch.Listed && s.coverageOf(page.Scope).covered {
			why = watch.Vanished
		}
		if s.work <= 0 || !s.dropRecords(page, why) {
			return false
		}
		if why == watch.Vanished && page.State == watch.Present {
			if last := s.lastReading(page); len(last.Values) > 0 {
				s.report(watch.Change{URL: page.URL, Kind: watch.Gone, Old: last.Values.Summary()})
			}
		}
		s.run.ForgetPage(page.ID)
		s.spend(3)
		s.After = page.ID
	}
	if len(pages) < chunk {
		s.After = through
	}
	return false
}
