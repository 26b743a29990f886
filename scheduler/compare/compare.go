// Package compare finds what a run has changed from what its schedule last saw.
//
// Workers have read the pages, and only those that differ have left a sighting. Once a
// run's jobs have all ended, it is taken through a few stages in short steps. Each step
// commits with its changes and its place, so a crash neither repeats nor loses one.
package compare

import (
	"encoding/json"
	"fmt"

	"crawld/scheduler/reading"
	"crawld/store/watch"
)

// A step ends once it has done stepWork units. One is about a statement, or bytesPerUnit of a reading.
const (
	stepWork     = 1500
	bytesPerUnit = 1 << 10
	unitsPerDiff = 20
	// rowsPerUnit is for rows that one statement goes through.
	rowsPerUnit = 10
	// chunk is how many rows are read at a time.
	chunk = 100
)

// Comparer takes ended runs through their stages. The committer owns it. The zero value is ready.
type Comparer struct{ lastRun int64 }

// Ended is a run that has been compared to its end.
type Ended struct {
	*watch.Run
	State  watch.State
	Reason string
}

// Describe says in a line how the run went.
func (e Ended) Describe() string {
	line := fmt.Sprintf("batch %s is %s, with %d new, %d changed, %d moved and %d gone", e.Batch, e.State, e.New, e.Changed, e.Moved, e.Gone)
	if e.Reason != "" {
		line += ": " + e.Reason
	}
	return line
}

// Step does a bounded amount of work, and reports whether more may be left.
func (c *Comparer) Step(runs watch.Runs) (ended []Ended, more bool) {
	for work := stepWork; work > 0; {
		run := runs.Next(c.lastRun)
		if run == nil {
			return ended, false
		}
		c.lastRun = run.ID
		s := &step{run: run, work: work, scopes: map[watch.Scope]coverage{}}
		_ = json.Unmarshal([]byte(run.Progress), &s.progress) // empty before the first step
		s.advance()
		work = s.work - chunk
		if s.Stage < len(stages) {
			run.Progress = string(reading.JSON(s.progress))
			run.Save()
			continue
		}
		end := Ended{run, watch.Complete, s.Trouble.reason()}
		if end.Reason != "" {
			end.State = watch.Incomplete
		}
		run.End(end.State, end.Reason)
		ended = append(ended, end)
	}
	return ended, true
}

// progress is what one step leaves for the next.
type progress struct {
	Stage int
	// After is the last job or page that the stage has finished, and Edits how many records of the next.
	After int64
	Edits int
	// Lost counts the values that pages have lost, and Had those that they had.
	Lost, Had reading.Filled
	Text      leader
	Trouble   trouble
}

// step is one transaction's work on one run.
type step struct {
	run *watch.Run
	progress
	work   int
	scopes map[watch.Scope]coverage
}

// Each stage does a little, and reports whether it is finished.
var stages = [...]func(*step) bool{
	(*step).countLost,
	(*step).countHad,
	(*step).compareSightings,
	(*step).findGonePages,
	(*step).findGoneRecords,
	(*step).dropSightings,
}

func (s *step) advance() {
	for s.work > 0 && s.Stage < len(stages) {
		s.spend(1)
		finished := stages[s.Stage](s)
		if finished {
			s.Stage, s.After = s.Stage+1, 0
		}
	}
}

func (s *step) spend(units int) { s.work -= units }

func (s *step) report(change watch.Change) {
	s.run.Report(change)
	s.spend(1 + (len(change.Old)+len(change.New))/bytesPerUnit)
}

// eachSighting visits the next sightings while there is work left, and reports whether
// there were none. visit returns false if it has not finished with one.
func (s *step) eachSighting(visit func(*watch.Sighting) bool) (finished bool) {
	sightings := s.run.Sightings(s.After, chunk)
	for i := 0; i < len(sightings) && s.work > 0; i++ {
		s.spend(1)
		done := visit(&sightings[i])
		if !done {
			break
		}
		s.After, s.Edits = sightings[i].JobID, 0
	}
	return len(sightings) == 0
}

func (s *step) dropSightings() bool {
	dropped := s.run.DropSightings(chunk)
	s.spend(dropped)
	return dropped == 0
}

// coverage is whether the run went through a scope, and whether it is the first that did.
type coverage struct{ covered, first bool }

func (s *step) coverageOf(scope watch.Scope) coverage {
	c, known := s.scopes[scope]
	if !known {
		c.covered, c.first = s.run.Covers(scope)
		s.scopes[scope] = c
		s.spend(1)
	}
	return c
}
