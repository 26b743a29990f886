package compare

import (
	"encoding/json"
	"maps"

	"crawld/scheduler/reading"
	"crawld/store/watch"
)

// compareRecords goes on with a page's edits, and reports whether it has come to their end.
// Reading a large page uses up a step, so it always takes a good number of them.
func (s *step) compareRecords(page *watch.Page, edits []reading.RecordEdit) (finished bool) {
	for least := s.Edits + 3*chunk; s.Edits < len(edits); s.Edits++ {
		if s.work <= 0 && s.Edits >= least {
			return false
		}
		s.compareRecord(page, edits[s.Edits])
	}
	return true
}

// compareRecord compares with what was last said of the record, on whichever page.
func (s *step) compareRecord(page *watch.Page, edit reading.RecordEdit) {
	record := s.run.FindRecord(edit.List, edit.Key)
	s.spend(4)
	redefined := edit.Redefined && page.State == watch.Present
	if edit.New == nil {
		why := watch.Vanished
		if redefined {
			why = watch.Unwatched
		}
		s.run.DropRecord(record.ID, page.ID, why)
		return
	}
	told, values := valuesOf(record), maps.Clone(edit.New)
	maps.Copy(values, s.emptiedOf(edit.List, told, values))
	for name, was := range edit.Old {
		// Another page may show the record otherwise. Only what changed on this one is news.
		if is := edit.New[name]; is.Rule == was.Rule && !is.Differs(was) && is.Differs(told[name]) {
			values[name] = told[name]
		}
	}
	change := watch.Change{URL: page.URL, Key: edit.Key}
	switch {
	case page.Baseline:
	case record.ID != 0:
		for _, d := range values.Since(told) {
			change.Kind, change.Field, change.Old, change.New = watch.Changed, d.Field, d.Old, d.New
			s.report(change)
		}
	case !redefined:
		change.Kind, change.New = watch.New, values.Summary()
		s.report(change)
	}
	if !page.Baseline || record.ID == 0 {
		record.Data = string(reading.JSON(values))
	}
	record.URL = page.URL
	s.run.PlaceRecord(record, page.ID)
}

func valuesOf(record watch.Record) (values reading.Values) {
	_ = json.Unmarshal([]byte(record.Data), &values) // nothing, for a new record
	return values
}

// dropRecords takes the next records off a page, and reports whether none is left.
func (s *step) dropRecords(page *watch.Page, why watch.Drop) (finished bool) {
	ids := s.run.RecordsOn(page.ID, chunk)
	for _, id := range ids {
		s.run.DropRecord(id, page.ID, why)
	}
	s.spend(1 + 2*len(ids))
	return len(ids) < chunk
}

// findGoneRecords reports, after a complete run, the records that no page shows any more.
func (s *step) findGoneRecords() bool {
	if s.Trouble.reason() != "" {
		return true
	}
	dropped, found := s.run.NextDropped()
	if !found {
		return true
	}
	if !dropped.Shown && dropped.Why == watch.Vanished {
		s.report(watch.Change{URL: dropped.URL, Key: dropped.Key, Kind: watch.Gone, Old: valuesOf(dropped.Record).Summary()})
	}
	s.run.Settle(dropped)
	s.spend(2)
	return false
}
