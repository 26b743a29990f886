package dispatch

import (
	"fmt"
	"time"

	"crawld/fetcher"
	"crawld/scheduler/internal/times"
	"crawld/scheduler/rules"
	"crawld/store"
	"crawld/store/queue"
)

const (
	// staleAfter different URLs turned away in a row make a session count as stale.
	staleAfter = 5
	// firstPatience is how long a session waits for a first job that is due but does
	// not start: it may have been cancelled, or its pool stopped.
	firstPatience = 2 * time.Minute
)

// SessionState is what is stored of a session beside its cookies.
type SessionState struct {
	// Filled is whether a job of the session has succeeded, and FilledBy that job's URL.
	Filled   bool
	FilledBy string
}

// Session is what the jobs with one session name share. Once a call has it, only
// the dispatcher may touch more than Name and Shared.
type Session struct {
	Name   string
	Shared *fetcher.Session
	SessionState
	// Login is the job, leased or not, that was first in line when the empty session was
	// loaded, if that is a login. It is nil once the session's other jobs are held for it.
	Login *queue.Job

	deleted bool
	// filling lets the jobs of an empty session go one at a time. They are not held
	// again once a first job has failed, since each hold costs as much as all its jobs,
	// unless they show that it was their login.
	filling    trial
	failed     *firstJob
	turnedAway streak
	exit       health
}

func (s *Session) holdKey() queue.HoldKey {
	return queue.HoldKey{Kind: queue.SessionHold, Name: s.Name}
}

// firstJob is the job that is to fill a session. The session's other jobs are held
// until it ends, through its retries and fallbacks.
type firstJob struct {
	*Job
	// isLogin means that the others are no use without it: it sends data, or has a
	// higher priority than they. They then stay held if it fails.
	isLogin bool
	// settled is whether it has made a call or was waited for; no other job then takes its place.
	settled bool
	// giveUpAt is zero while its call is under way.
	giveUpAt time.Time
	// failure is its error, once it has failed.
	failure string
}

func (f *firstJob) hold() queue.Hold {
	if f.isLogin {
		return f.Session.loginHold(f.Lease.Job, loginPending)
	}
	return queue.Hold{HoldKey: f.Session.holdKey(), Awaits: queue.AwaitsFirstJob, JobID: f.Lease.ID,
		Reason: "waiting for the session's first job"}
}

func (f *firstJob) failedHold() queue.Hold {
	return f.Session.loginHold(f.Lease.Job, "failed ("+f.failure+")")
}

const loginPending = "has not succeeded yet"

func (s *Session) loginHold(login *queue.Job, state string) queue.Hold {
	return queue.Hold{HoldKey: s.holdKey(), Awaits: queue.AwaitsLogin, JobID: login.ID, URL: login.URL,
		Reason: fmt.Sprintf("the login of session %q, job %d, %s; its pages go once it has succeeded, "+
			"or without it after crawld resume --session NAME", s.Name, login.ID, state)}
}

// sessions holds back the jobs of a session that is empty or stale.
type sessions struct {
	// first holds, by name, the first job of each empty session that has one.
	first map[string]*firstJob
	holds *holds
	out   *outbox
}

// offer makes a job its empty session's first, unless a better one is. Pools start in
// their own order, so the first to start may not be the first in line.
func (ss *sessions) offer(job *Job, now time.Time) {
	s := job.Session
	if s == nil || s.Filled || s.deleted {
		return
	}
	if _, held := ss.holds.Get(s.holdKey()); !held && s.Login != nil {
		ss.holds.place(s.loginHold(s.Login, loginPending))
		ss.out.saveSession(s)
	}
	s.Login = nil
	first, lease := ss.first[s.Name], job.Lease
	hold, held := ss.holds.Get(s.holdKey())
	switch {
	case first == nil && !held && s.failed != nil && lease.Priority < s.failed.Lease.Priority:
		ss.holds.announce(s.failed.failedHold(), s.failed.Endpoint, now)
		return
	case first == nil && held && !hold.Admits(lease.Job), first == nil && s.failed != nil && !job.SendsData():
		return
	case first == nil:
		awaited := hold.Awaits == queue.AwaitsLogin
		first = &firstJob{Job: job, isLogin: job.SendsData() || awaited, settled: awaited}
		ss.out.saveSession(s) // deleting its row is how a person lifts the hold
	case !first.settled && job.before(first.Job):
		first = &firstJob{Job: job, isLogin: job.SendsData() || lease.Priority > first.Lease.Priority}
	case lease.Priority < first.Lease.Priority:
		first.isLogin = true
	}
	if first.Lease.ID == lease.ID {
		first.Job, first.giveUpAt = job, now.Add(firstPatience)
	}
	ss.first[s.Name] = first
	ss.holds.place(first.hold())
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
		first.failure = report.Ending.Error
		if first.isLogin {
			ss.holds.announce(first.failedHold(), job.Endpoint, now)
		} else {
			job.Session.failed = first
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
	if !first.isLogin {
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
			s.SessionState = SessionState{true, job.Lease.URL}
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

// SessionDeleted says that a session's row is gone, and its hold with it. Its name
// starts afresh, and nothing more of it is saved.
func (d *Dispatcher) SessionDeleted(s *Session) {
	s.deleted = true
	delete(d.outbox.changes.Sessions, s)
	delete(d.sessions.first, s.Name)
	d.holds.lift(s.holdKey())
}
