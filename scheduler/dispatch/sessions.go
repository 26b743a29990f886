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
	// again once firstFailed, since each hold costs as much as all its jobs.
	filling     trial
	firstFailed bool
	turnedAway  streak
	exit        health
}

func (s *Session) holdKey() queue.HoldKey {
	return queue.HoldKey{Kind: queue.SessionHold, Name: s.Name}
}

func (s *Session) save(out *outbox) {
	batch := out.write()
	if batch.Sessions == nil {
		batch.Sessions = map[*Session]SessionState{}
	}
	batch.Sessions[s] = s.SessionState
}

// observe takes in how one of the session's calls went. It does nothing on a nil session.
func (s *Session) observe(job *Job, r *fetcher.Result, report *queue.Report, now time.Time, holds *holds, out *outbox) {
	if s == nil || s.deleted {
		return
	}
	switch {
	case report.Ending == nil, job.Lease.Void():
	case report.Ending.State == store.Done:
		s.turnedAway = nil
		if !s.Filled {
			s.SessionState = SessionState{true, job.Lease.URL}
			s.liftWait(holds, out)
		}
	case s.Filled && rules.TurnedAway(r):
		if turnedAway := s.turnedAway.add(job.URL.Text); turnedAway >= staleAfter {
			s.holdAsStale(fmt.Sprintf("its last %d jobs were turned away", turnedAway), job.Endpoint, now, holds, out)
		}
	}
	s.save(out)
}

// liftWait lifts the session's hold, unless that waits for a person.
func (s *Session) liftWait(holds *holds, out *outbox) {
	if hold, _ := holds.Get(s.holdKey()); hold.Awaits != queue.AwaitsPerson {
		holds.lift(s.holdKey(), out)
	}
}

// holdAsStale holds the session's jobs, and returns the hold's key.
func (s *Session) holdAsStale(why string, endpoint fetcher.Endpoint, now time.Time, holds *holds, out *outbox) queue.HoldKey {
	if s.deleted {
		return queue.HoldKey{}
	}
	s.turnedAway, s.exit.failed = nil, nil
	holds.announce(queue.Hold{
		HoldKey: s.holdKey(),
		Reason:  fmt.Sprintf("session %q is stale: %s; crawld resume --session NAME starts it afresh", s.Name, why),
	}, endpoint, now, out)
	return s.holdKey()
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
}

func (f *firstJob) hold() queue.Hold {
	if f.isLogin {
		return f.Session.loginHold(f.Lease.Job, loginPending)
	}
	return queue.Hold{HoldKey: f.Session.holdKey(), Awaits: queue.AwaitsFirstJob, JobID: f.Lease.ID,
		Reason: "waiting for the session's first job"}
}

const loginPending = "has not succeeded yet"

func (s *Session) loginHold(login *queue.Job, state string) queue.Hold {
	return queue.Hold{HoldKey: s.holdKey(), Awaits: queue.AwaitsLogin, JobID: login.ID, URL: login.URL,
		Reason: fmt.Sprintf("the login of session %q, job %d, %s; its pages go once it has succeeded, "+
			"or without it after crawld resume --session NAME", s.Name, login.ID, state)}
}

// sessions holds the first job of each empty session that has one.
type sessions map[string]*firstJob

// offer makes a job its empty session's first, unless a better one is. Pools start in
// their own order, so the first to start may not be the first in line.
func (ss sessions) offer(job *Job, now time.Time, holds *holds, out *outbox) {
	s := job.Session
	if s == nil || s.Filled || s.deleted {
		return
	}
	if _, held := holds.Get(s.holdKey()); !held && s.Login != nil {
		holds.place(s.loginHold(s.Login, loginPending), out)
		s.save(out)
	}
	s.Login = nil
	first, lease := ss[s.Name], job.Lease
	hold, held := holds.Get(s.holdKey())
	switch {
	case first == nil && held && !hold.Admits(lease.Job), first == nil && s.firstFailed && !job.SendsData():
		return
	case first == nil:
		awaited := hold.Awaits == queue.AwaitsLogin
		first = &firstJob{Job: job, isLogin: job.SendsData() || awaited, settled: awaited}
		s.save(out) // deleting its row is how a person lifts the hold
	case !first.settled && (&Call{Job: job}).before(&Call{Job: first.Job}):
		first = &firstJob{Job: job, isLogin: job.SendsData() || lease.Priority > first.Lease.Priority}
	case lease.Priority < first.Lease.Priority:
		first.isLogin = true
	}
	if first.Lease.ID == lease.ID {
		first.Job, first.giveUpAt = job, now.Add(firstPatience)
	}
	ss[s.Name] = first
	holds.place(first.hold(), out)
}

// firstOf returns the record of a job that is its session's first, or nil.
func (ss sessions) firstOf(job *Job) *firstJob {
	if job.Session != nil {
		if first := ss[job.Session.Name]; first != nil && first.Job == job {
			return first
		}
	}
	return nil
}

// begin takes note of a job whose call is starting.
func (ss sessions) begin(job *Job, now time.Time, holds *holds, out *outbox) {
	ss.offer(job, now, holds, out) // the job that was first when it was leased may have failed since
	if first := ss.firstOf(job); first != nil {
		first.settled, first.giveUpAt = true, time.Time{}
	}
}

// release takes note of the end of a job's lease.
func (ss sessions) release(job *Job, report *queue.Report, now time.Time, holds *holds, out *outbox) {
	first := ss.firstOf(job)
	switch {
	case first == nil:
	case first.isLogin && report.Ending != nil && !job.Session.Filled:
		holds.announce(job.Session.loginHold(job.Lease.Job, "failed ("+report.Ending.Error+")"), job.Endpoint, now, out)
		ss.drop(first, holds, out)
	case report.Ending != nil, job.Lease.Void(), job.Lease.Expired(now), report.Hold != queue.HoldKey{},
		report.WakeAt.Sub(now) > longestPause:
		job.Session.firstFailed = report.Ending != nil
		ss.drop(first, holds, out)
	default:
		first.giveUpAt = times.Latest(report.WakeAt, now).Add(firstPatience)
	}
}

// giveUp stops waiting for the first jobs that should have started by a time.
func (ss sessions) giveUp(by time.Time, holds *holds, out *outbox) {
	for _, first := range ss {
		if !first.giveUpAt.IsZero() && by.After(first.giveUpAt) {
			ss.drop(first, holds, out)
		}
	}
}

// drop forgets a first job. The session's other jobs go on, unless it is a login.
func (ss sessions) drop(first *firstJob, holds *holds, out *outbox) {
	delete(ss, first.Session.Name)
	if !first.isLogin {
		first.Session.liftWait(holds, out)
	}
}

// SessionDeleted says that a session's row is gone, and its hold with it. Its name
// starts afresh, and nothing more of it is saved.
func (d *Dispatcher) SessionDeleted(s *Session) {
	s.deleted = true
	delete(d.outbox.batch.Sessions, s)
	delete(d.sessions, s.Name)
	d.holds.lift(s.holdKey(), &d.outbox)
}
