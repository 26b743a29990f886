package queue

import (
	"strconv"
	"strings"

	"crawld/store"
	"crawld/store/internal/tables"
)

// A message is a job that POSTs to a hook. It has a pool and a batch of its own, and its
// URL only says whose hook, since that is a secret.
const (
	MessagePool   = "notify"
	messagePrefix = "notify:schedule/"
)

// QueueMessage queues a message for a schedule's hook, or for the config's if schedule is 0.
func (tx *Tx) QueueMessage(schedule int64, body []byte) {
	tx.admission.insert([]*Job{{Input: store.Input{
		URL: messagePrefix + strconv.FormatInt(schedule, 10), Endpoint: "direct", Method: "POST", Body: string(body), Batch: tables.MessageBatch,
	}}})
}

// MessageFor returns the schedule that a message was queued for, and whether the job is a message.
func (j *Job) MessageFor() (schedule int64, isMessage bool) {
	id, isMessage := strings.CutPrefix(j.URL, messagePrefix)
	if !isMessage || j.Batch != tables.MessageBatch {
		return 0, false
	}
	schedule, err := strconv.ParseInt(id, 10, 64)
	return schedule, err == nil
}

// ClearMessages deletes the messages that have ended, so that they are nobody's results.
func (tx *Tx) ClearMessages() {
	tx.counts.save()
	tx.conn.Exec(`DELETE FROM jobs WHERE batch = ? AND state NOT IN ('queued', 'leased')`, tables.MessageBatch)
	tx.conn.Exec(`DELETE FROM job_counts WHERE batch = ? AND jobs = 0`, tables.MessageBatch)
}

// admitMessage gives each hook a lane.
func admitMessage(job *Job) (*Hold, error) {
	job.Pool, job.Host = MessagePool, job.URL
	return nil, nil
}
