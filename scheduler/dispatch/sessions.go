package dispatch

import (
	"cmp"
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/queue"
	"crawld/store/sitestate"
)

const (
	// staleAfter different URLs turned away in a row make a session count as stale.
	staleAfter = 5
	// firstPatience is how long a session waits for a first job that is due but does
	// not start: it may have been cancelled, or its pool stopped.
	firstPatience = 2 * time.Minute
)

// Session is what the jobs with one session name share. Once a call has it, only
// the dispatcher may touch more than Name and Shared.
type Session struct {
	Name   string
	Shared *fetcher.Session
	sitestate.SessionState

	deleted bool
	// filling lets the jobs of an empty session go one at a time. They are not held
	// again once a first job has failed, since each hold costs as much as all its jobs,
	// unless they show that it was their login.
	filling trial
	// failure says how First has failed, if it has.
	failure    string
	turnedAway streak
	exit       health
}

func (s *Session) holdKey() queue.HoldKey {
	return queue.HoldKey{Kind: queue.SessionHold, Name: s.Name}
}

// Expect takes note of a login that is first in line when an empty session is loaded, leased
// or not. It does not displace a login with another URL. login may be nil.
func (s *Session) Expect(login *queue.Job) {
	if login != nil && (!s.First.IsLogin || login.URL == s.First.URL) {
		s.setFirst(login, true)
	}
}

func (s *Session) setFirst(job *queue.Job, isLogin bool) {
	s.First = sitestate.FirstJob{ID: job.ID, URL: job.URL, Priority: job.Priority, IsLogin: isLogin}
	s.failure = ""
}

// hold is what the session's other jobs wait behind until First has succeeded or, unless it is a login, ended.
func (s *Session) hold() queue.Hold {
	if !s.First.IsLogin {
		return queue.Hold{HoldKey: s.holdKey(), Awaits: queue.AwaitsFirstJob, JobID: s.First.ID,
			Reason: "waiting for the session's first job"}
	}
	return queue.Hold{HoldKey: s.holdKey(), Awaits: queue.AwaitsLogin, JobID: s.First.ID, URL: s.First.URL,
		Reason: fmt.Sprintf("the login of session %q, job %d, %s; its pages go once it has succeeded, "+
			"or without it after crawld resume --session NAME", s.Name, s.First.ID, cmp.Or(s.failure, "has not succeeded yet"))}
}

// firstJob is a session's First while it is under way, through its retries and fallbacks.
type firstJob struct {
	*Job
	// settled is whether it has made a call or was waited for; no other job then takes its place.
	settled bool
	// giveUpAt is zero while its call is under way.
	giveUpAt time.Time
}

// sessions holds back the jobs of a session that is empty or stale.
type sessions struct {
	// first holds, by name, the first job of each empty session that has one.
	first map[string]*firstJob
	holds *holds
	out   *outbox
}

// offer makes a job its empty session's first, or else holds it for the one that is. Pools
// start in their own order, so the first to start may not be the first in line.
func (ss *sessions) offer(job *Job, now time.Time) {
	s := job.Session
	if s == nil || s.Filled || s.deleted {
		return
	}
	first, lease := ss.first[s.Name], job.Lease
	hold, held := ss.holds.Get(s.holdKey())
	switch {
	case first == nil && held && !hold.Admits(lease.Job):
		return
	case first == nil && !held && s.First.HasHold: // a person has let the jobs go without their login
		s.First, s.failure = sitestate.FirstJob{}, ""
	}
	if s.First.URL != "" && s.First.URL != lease.URL && lease.Priority < s.First.Priority {
		s.First.IsLogin = true
	}
	switch {
	case first == nil && s.First.IsLogin && !s.hold().Admits(lease.Job): // it waits for the login
	case first == nil && !s.First.IsLogin && s.failure != "" && !job.SendsData():
		return
	case first == nil:
		first = &firstJob{Job: job, settled: s.First.IsLogin}
		s.setFirst(lease.Job, s.First.IsLogin || job.SendsData())
	case !first.settled && job.at(rankJob).before(first.at(rankJob)):
		s.setFirst(lease.Job, job.SendsData() || lease.Priority > first.Lease.Priority)
		first = &firstJob{Job: job}
	}
	if first != nil && first.Lease.ID == lease.ID {
		first.Job, first.giveUpAt = job, now.Add(firstPatience)
		ss.first[s.Name] = first
	}
	ss.holdForFirst(job, now)
}

// holdForFirst holds the others of a job's session, and stores with the hold what they wait for.
func (ss *sessions) holdForFirst(job *Job, now time.Time) {
	s := job.Session
	s.First.HasHold = s.First.IsLogin
	if s.failure == "" {
		ss.holds.place(s.hold())
	} else {
		ss.holds.announce(s.hold(), job.Endpoint, now)
	}
	ss.out.saveSession(s)
}

// firstOf returns the record of a job that is its session's first, or nil.
func (ss *sessions) firstOf(job *Job) *firstJob {
	if job.Session != nil {
		if first := ss.first[job.Session.Name]; first != nil && first.Job == job {
			return first
		}
	}
	return nil
}

// begin takes note of a job whose call is starting.
func (ss *sessions) begin(job *Job, now time.Time) {
	ss.offer(job, now) // the job that was first when it was leased may have failed since
	if first := ss.firstOf(job); first != nil {
		first.settled, first.giveUpAt = true, time.Time{}
	}
}

// release takes note of the end of a job's lease.
func (ss *sessions) release(job *Job, report *queue.Report, now time.Time) {
	first := ss.firstOf(job)
	switch {
	case first == nil:
	case report.Ending != nil && !job.Session.Filled:
		job.Session.failure = "failed (" + report.Ending.Error + ")"
		if job.Session.First.IsLogin {
			ss.holdForFirst(job, now)
		}
		ss.drop(first)
	case report.Ending != nil, job.Lease.Void(), job.Lease.Expired(now), report.Hold != queue.HoldKey{},
		report.WakeAt.Sub(now) > longestPause:
		ss.drop(first)
	default:
		first.giveUpAt = times.Latest(report.WakeAt, now).Add(firstPatience)
	}
}

// giveUp stops waiting for the first jobs that should have started by a time.
func (ss *sessions) giveUp(by time.Time) {
	for _, first := range ss.first {
		if !first.giveUpAt.IsZero() && by.After(first.giveUpAt) {
			ss.drop(first)
		}
	}
}

// drop forgets a first job. The session's other jobs go on, unless it is a login.
func (ss *sessions) drop(first *firstJob) {
	delete(ss.first, first.Session.Name)
	if !first.Session.First.IsLogin {
		ss.liftWait(first.Session)
	}
}

// observe takes in how a job's call went.
func (ss *sessions) observe(job *Job, r *fetcher.Result, report *queue.Report, now time.Time) {
	s := job.Session
	if s == nil || s.deleted {
		return
	}
	switch {
	case report.Ending == nil, job.Lease.Void():
	case report.Ending.State == store.Done:
		s.turnedAway = nil
		if !s.Filled {
			s.Filled = true
			s.setFirst(job.Lease.Job, job.SendsData() || s.First.IsLogin && s.hold().Admits(job.Lease.Job))
			ss.liftWait(s)
		}
	case s.Filled && rules.TurnedAway(r):
		if turnedAway := s.turnedAway.add(job.URL.Text); turnedAway >= staleAfter {
			ss.holdAsStale(s, fmt.Sprintf("its last %d jobs were turned away", turnedAway), job.Endpoint, now)
		}
	}
	ss.out.saveSession(s)
}

// liftWait lifts the session's hold, unless that waits for a person.
func (ss *sessions) liftWait(s *Session) {
	if hold, _ := ss.holds.Get(s.holdKey()); hold.Awaits != queue.AwaitsPerson {
		ss.holds.lift(s.holdKey())
	}
}

// holdAsStale holds the session's jobs, and returns the hold's key.
func (ss *sessions) holdAsStale(s *Session, why string, endpoint fetcher.Endpoint, now time.Time) queue.HoldKey {
	if s.deleted {
		return queue.HoldKey{}
	}
	s.turnedAway, s.exit.failed = nil, nil
	ss.holds.announce(queue.Hold{
		HoldKey: s.holdKey(),
		Reason:  fmt.Sprintf("session %q is stale: %s; crawld resume --session NAME starts it afresh", s.Name, why),
	}, endpoint, now)
	return s.holdKey()
}

// SessionDeleted says that a session's row is gone or emptied, and its hold deleted. Its name
// starts afresh, and nothing more of it is saved.
func (d *Dispatcher) SessionDeleted(s *Session) {
	s.deleted = true
	delete(d.outbox.changes.Sessions, s)
	delete(d.sessions.first, s.Name)
	d.holds.lift(s.holdKey())
}
