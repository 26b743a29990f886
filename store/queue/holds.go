package queue

import (
	"strings"

	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// HoldKind says which jobs a hold keeps back.
type HoldKind string

// The kinds of hold, each with what its Name is.
const (
	BatchHold    HoldKind = "batch"    // the batch
	SessionHold  HoldKind = "session"  // the session
	FeatureHold  HoldKind = "feature"  // ENDPOINT:OPTIONS, which the plan has refused
	EndpointHold HoldKind = "endpoint" // "unset", for jobs that name none
	RobotsHold   HoldKind = "robots"   // the endpoint that their robots.txt needs
)

// HoldKey names a hold. The zero value is no hold.
type HoldKey struct {
	Kind HoldKind
	Name string
}

// String is the key as it is stored; empty for no hold.
func (k HoldKey) String() string {
	if k.Kind == "" {
		return ""
	}
	return string(k.Kind) + ":" + k.Name
}

// Awaited is what ends a hold.
type Awaited string

// A person can also end any of the others.
const (
	AwaitsPerson   Awaited = ""
	AwaitsFirstJob Awaited = "first_job" // the end of its session's first job
	AwaitsLogin    Awaited = "login"     // the success of its session's login
	AwaitsPool     Awaited = "pool"      // the pool running again
)

// Hold keeps jobs queued and unsent until its row is deleted.
type Hold struct {
	HoldKey
	Reason string
	Awaits Awaited
	// JobID and URL are those of the job that it waits for, if any.
	JobID int64
	URL   string
}

// Admits is whether job is the one that the hold waits for.
func (h Hold) Admits(job *Job) bool { return job.ID == h.JobID || job.URL == h.URL }

// HoldEdit places a hold, or lifts it.
type HoldEdit struct {
	Hold
	Lift bool
}

// Holds keeps the table holds, and lets jobs go once their hold has.
type Holds struct {
	*base
	lifted map[string]bool
}

// place records a hold, or changes the one with its key.
func (h *Holds) place(hold Hold) {
	h.conn.Exec(`INSERT INTO holds (key, since, reason, awaits, job_id, url) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET (reason, awaits, job_id, url) = (?3, ?4, ?5, ?6) WHERE (reason, awaits, job_id, url) IS NOT (?3, ?4, ?5, ?6)`,
		hold.String(), h.now, hold.Reason, sqlconn.OrNull(string(hold.Awaits)), sqlconn.OrNull(hold.JobID), sqlconn.OrNull(hold.URL))
}

// lift deletes a hold. Its jobs go through admission again.
func (h *Holds) lift(key string) {
	h.conn.Exec(`DELETE FROM holds WHERE key = ?`, key)
	h.lifted[key] = true
}

// All returns every hold whose key has a kind.
func (h *Holds) All() (holds []Hold) {
	var (
		key  sqlconn.Text
		hold Hold
	)
	h.conn.Each(`SELECT key, reason, awaits, job_id, url FROM holds`, nil,
		[]any{&key, (*sqlconn.Text)(&hold.Reason), (*sqlconn.Text)(&hold.Awaits), sqlconn.Integer(&hold.JobID), (*sqlconn.Text)(&hold.URL)},
		func() bool {
			if kind, name, found := strings.Cut(string(key), ":"); found {
				hold.HoldKey = HoldKey{HoldKind(kind), name}
				holds = append(holds, hold)
			}
			return true
		})
	return holds
}

func (h *Holds) findLifted() {
	for _, key := range sqlconn.Column[string](h.conn, tables.SelectLiftedHolds) {
		h.lifted[key] = true
	}
}

func (h *Holds) releaseLifted() {
	budget := int64(chunkJobs)
	for key := range h.lifted {
		released := h.conn.Exec(`UPDATE jobs SET hold = NULL, lane = NULL WHERE id IN (
			SELECT id FROM jobs INDEXED BY jobs_held
			WHERE hold = ?1 AND NOT EXISTS (SELECT 1 FROM holds WHERE key = ?1) LIMIT ?2 + 0)`, key, budget)
		h.unadmitted = h.unadmitted || released > 0
		budget -= released
		if budget == 0 {
			h.More = true
			return
		}
		delete(h.lifted, key)
	}
}

// suspect is for a key that jobs were just made to wait for: its hold may
// have been lifted a moment before.
func (h *Holds) suspect(key string) {
	if !h.conn.Exists(`SELECT 1 FROM holds WHERE key = ?`, key) {
		h.lifted[key], h.More = true, true
	}
}
