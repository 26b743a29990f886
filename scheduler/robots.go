package scheduler

import (
	"time"

	"crawld/scheduler/dispatch"
	"crawld/scheduler/rules"
	"crawld/store/queue"
)

// robotsReader applies the known robots.txt files to one transaction's leases.
type robotsReader struct {
	tx         *queue.Tx
	dispatcher *lockedDispatcher
	userAgent  string
	// last is the file for origin, or nil if there is none. Leases come host by host.
	origin string
	last   *rules.Robots
}

func (r *robotsReader) permit(task *rules.Task, now time.Time) rules.Permit {
	if !task.ObeysRobots {
		return rules.Permit{}
	}
	if origin := task.URL.Origin(); origin != r.origin {
		r.origin, r.last = origin, r.find(task, now)
	}
	return r.last.Permit(task.URL)
}

func (r *robotsReader) find(task *rules.Task, now time.Time) (file *rules.Robots) {
	r.dispatcher.ask(func(d *dispatch.Dispatcher, now time.Time) { file = d.Robots(task.URL, now) })
	if file != nil {
		return file
	}
	row, found := r.tx.Sites.Robots(rules.RobotsURL(task.URL))
	if !found {
		return nil
	}
	file = rules.ParseRobots(task.URL, &row, r.userAgent)
	if !file.Fresh(now) {
		return nil
	}
	r.dispatcher.tell(func(d *dispatch.Dispatcher, _ time.Time) { d.LearnRobots(file, nil) })
	return file
}
