package dispatch

import (
	"crawld/fetcher"
	"crawld/scheduler/rules"
)

// When a host's jobs stop trying an endpoint, and how often they try it again.
const (
	// ruledOutAfter different URLs turned away in a row rule out an endpoint that never
	// worked for the host, and ruledOutAfterWorking one that did: some pages fail anywhere.
	ruledOutAfter        = 2
	ruledOutAfterWorking = 10
	firstProbeAfter      = 4
	rarestProbe          = 100
)

// track is how one endpoint has fared with one host, for jobs that can fall back.
type track struct {
	trial
	worked     bool
	turnedAway streak
	// Once it is ruled out, a job tries it after every probeAfter that skipped it.
	skipped, probeAfter int
}

// trackOf returns the track of a job's host; nil if the job cannot fall back.
func (p *pool) trackOf(job *Job) *track {
	if job.track == nil && job.NextEndpoint() != "" {
		job.track = entry(p.tracks, job.URL.Host)
	}
	return job.track
}

func (t *track) ruledOut() bool {
	return len(t.turnedAway) >= ruledOutAfterWorking || !t.worked && len(t.turnedAway) >= ruledOutAfter
}

// width is how many calls may be under way. While the endpoint is ruled out that is
// one, so no job moves to a dearer endpoint on evidence that a call in flight may undo.
func (t *track) width() int {
	switch {
	case t.ruledOut():
		return 1
	case t.worked:
		return 0
	}
	return ruledOutAfter - len(t.turnedAway)
}

// skipsEndpoint reports whether a job whose turn has come moves on without a call.
func (j *Job) skipsEndpoint() bool {
	t := j.track
	if t == nil || j.probes || !t.ruledOut() {
		return false
	}
	patience := max(t.probeAfter, firstProbeAfter)
	if t.skipped < patience {
		t.skipped++
		return true
	}
	t.skipped, t.probeAfter, j.probes = 0, min(2*patience, rarestProbe), true
	return false
}

// keepProbing is for a redirect, which does not yet show whether the endpoint works: a
// probe stays in its trial until its lease ends.
func (j *Job) keepProbing() {
	if j.probes && j.probe == nil {
		j.probe = &j.track.trial
		j.probe.calls++
	}
}

// observe takes in a result. It does nothing on a nil track.
func (t *track) observe(url string, r *fetcher.Result) {
	switch {
	case t == nil:
	case rules.TurnedAway(r):
		t.turnedAway.add(url)
	case r.Cause == fetcher.NoFault:
		*t = track{trial: t.trial, worked: true}
	case r.Status != 0 && !t.ruledOut():
		t.worked = true // it got through, if only to a 404
	}
}
