package queue

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"crawld/store"
	"crawld/store/watch"
)

// Watched reports whether a schedule compares the job's page from run to run.
func (j *Job) Watched() bool { return j.ScheduleID != 0 && j.Role == PageRole }

// StartsCrawl reports whether a job with these columns leads to others.
func StartsCrawl(in *store.Input) bool {
	return in.Depth > 0 || in.Sitemap || in.Assets || in.Next != "" || in.Follow != ""
}

// HashOf gives a short hash of the body that the lease brought, or 0 if that is nil.
func (l *Lease) HashOf(body *Body) int64 {
	switch {
	case body == nil:
		return 0
	case body.NotModified:
		return int64(binary.LittleEndian.Uint64(l.Previous.hash[:]))
	}
	return int64(binary.LittleEndian.Uint64(body.hash[:]))
}

// blockedOutcome is the outcome of a job that robots.txt, its crawl's scope or the address guard refused.
const blockedOutcome = "blocked"

// The statuses by which a page says that it has moved for good.
const movedPermanently, permanentRedirect = 301, 308

// recordSightings tells the schedules what their jobs among ends have seen. It makes each
// of those compare its body with the schedule's last, whatever was fetched in between.
func (e *endings) recordSightings(ends []ended) {
	var (
		sightings []watch.Sighting
		scopes    map[int64]watch.Scope
	)
	for i := range ends {
		end, job := &ends[i], ends[i].job
		if !job.Watched() {
			continue
		}
		if scopes == nil {
			scopes = map[int64]watch.Scope{}
		}
		if _, known := scopes[job.Crawl()]; !known {
			scopes[job.Crawl()] = scopeOf(e.starts.of(job))
		}
		s := watch.Sighting{
			JobID: job.ID, ScheduleID: job.ScheduleID, ParentID: job.ParentID, URL: job.URL, Ask: watch.AskOf(&job.Input),
			Scope: scopes[job.Crawl()], Sight: end.sight(), Why: end.Error,
		}
		if end.FinalURL != job.URL {
			s.FinalURL = end.FinalURL
		}
		if end.lease != nil {
			s.Last = end.lease.Last
		}
		if end.lease != nil && end.State == store.Done {
			s.BodyHash = end.lease.HashOf(end.Body)
		}
		if s.BodyHash != 0 && s.Last.BodyHash != 0 {
			end.body.compared, end.body.changed = true, s.BodyHash != s.Last.BodyHash
		}
		sightings = append(sightings, s)
	}
	if len(sightings) > 0 {
		e.Runs().Record(sightings)
	}
}

// sight is what the job saw, also where no worker has said.
func (e *Ending) sight() watch.Sight {
	switch {
	case e.SameAs != 0:
		return watch.Sight{Outcome: watch.Redirected}
	case e.Outcome == blockedOutcome && (e.Status == movedPermanently || e.Status == permanentRedirect):
		return watch.Sight{Outcome: watch.Left}
	case e.Sight.Outcome == "" && e.Outcome == blockedOutcome:
		return watch.Sight{Outcome: watch.Refused}
	}
	sight := e.Sight
	sight.Outcome = cmp.Or(sight.Outcome, watch.Failed)
	return sight
}

func scopeOf(start *store.Input) watch.Scope {
	if !StartsCrawl(start) {
		return watch.Listed
	}
	return watch.Scope(watch.Hash(start.URL, start.Include, start.Exclude, start.Next, start.Follow,
		fmt.Sprint(start.Depth, start.Sitemap, start.MaxPages)))
}
