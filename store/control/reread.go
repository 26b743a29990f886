package control

import (
	"errors"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// Rereading takes this many pages at a time, or this many bytes of their text.
const (
	rereadPages = 1000
	rereadBytes = 32 << 20
)

// StoredPage is a result whose fields can be read again.
type StoredPage struct {
	Seq, JobID, bodyID        int64
	URL, ContentType, Extract string
	Text                      store.Blob
}

// NewFields is what came of reading a StoredPage again.
type NewFields struct {
	Page *StoredPage
	// JSON is the fields, and State, Outcome and Error what they make of the job.
	JSON           string
	State          store.State
	Outcome, Error string
}

// Rereading goes through a batch's results as they were when it began: the jobs
// that are done, and those that failed for an empty required field. Next and
// Save may each be used by one goroutine.
type Rereading struct {
	// Stored counts the results that have their text, and Unstored those whose body was not kept.
	Stored, Unstored int64

	db             *store.DB
	batch          string
	anyExtract     bool
	after, through int64
	writer         *sqlconn.Conn
	restUntil      time.Time
}

// rereadable is a condition on jobs and endings e, with the arguments batch and anyExtract.
const rereadable = `(state = 'done' OR state = 'failed' AND e.extract_hash IS NOT NULL)
	AND NOT ifnull(sitemap, 0) AND (?2 OR extract <> '') AND ` + takesFields

// Reread starts on a batch. It leaves out jobs that have no extract, unless anyExtract is set.
func Reread(db *store.DB, batch string, anyExtract bool) (*Rereading, error) {
	if err := tables.RequireBatch(db, batch); err != nil {
		return nil, err
	}
	r := &Rereading{db: db, batch: batch, anyExtract: anyExtract}
	inBatch := "batch = ?1"
	if batch == "" {
		inBatch = "ifnull(batch, '') = ?1"
	}
	err := db.Main.QueryRow(`SELECT ifnull(min(seq) - 1, 0), ifnull(max(seq), 0),
			count(*) FILTER (WHERE e.kept AND b.is_text), count(*) FILTER (WHERE NOT e.kept)
		FROM jobs CROSS JOIN endings e ON e.job_id = jobs.id LEFT JOIN bodies b ON b.id = e.body_id
		WHERE `+inBatch+` AND `+rereadable, batch, anyExtract).Scan(&r.after, &r.through, &r.Stored, &r.Unstored)
	if err != nil {
		return nil, store.Explain(db.Path(), err)
	}
	r.writer, err = sqlconn.New(db.Main, db.Path())
	return r, err
}

// Close ends the Rereading.
func (r *Rereading) Close() error { return r.writer.Close() }

// Next gives some more pages in order of seq, or none at the end.
func (r *Rereading) Next() (pages []StoredPage, err error) {
	defer func() { err = store.Explain(r.db.Path(), err) }()
	rows, err := r.db.Main.Query(`SELECT seq, jobs.id, b.id, ifnull(e.final_url, url), e.content_type, extract,
			ifnull(text_size, size), ifnull(text_data, data)
		FROM endings e CROSS JOIN jobs ON jobs.id = e.job_id CROSS JOIN bodies b ON b.id = e.body_id
		WHERE seq > ?3 AND seq <= ?4 AND ifnull(batch, '') = ?1 AND e.kept AND b.is_text AND `+rereadable+` ORDER BY seq`,
		r.batch, r.anyExtract, r.after, r.through)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for bytes := 0; len(pages) < rereadPages && bytes < rereadBytes && rows.Next(); {
		var p StoredPage
		err := rows.Scan(&p.Seq, &p.JobID, &p.bodyID, (*sqlconn.Text)(&p.URL), (*sqlconn.Text)(&p.ContentType),
			(*sqlconn.Text)(&p.Extract), &p.Text.Size, &p.Text.Data)
		if err != nil {
			return nil, err
		}
		pages, bytes, r.after = append(pages, p), bytes+p.Text.Size, p.Seq
	}
	return pages, rows.Err()
}

// Save stores fields in one transaction, and gives each result a new seq. It
// passes over a job that was queued again or deleted since it was read.
func (r *Rereading) Save(all []NewFields) error {
	if store.DaemonRunning(r.db.Path()) {
		time.Sleep(time.Until(r.restUntil))
	}
	defer func() { r.restUntil = time.Now().Add(controlRest) }()
	c := r.writer
	c.Exec("BEGIN IMMEDIATE")
	if err := c.TakeError(); err != nil {
		return err
	}
	var seq int64
	c.Row(`SELECT seq FROM sqlite_sequence WHERE name = 'endings'`, nil, &seq)
	for _, fields := range all {
		seq++
		r.saveOne(fields, seq)
	}
	c.Exec(`UPDATE sqlite_sequence SET seq = ? WHERE name = 'endings'`, seq)
	c.Exec("COMMIT")
	err := c.TakeError()
	if err != nil {
		c.Exec("ROLLBACK")
		return errors.Join(err, c.TakeError())
	}
	return nil
}

func (r *Rereading) saveOne(fields NewFields, seq int64) {
	c, page, hash := r.writer, fields.Page, tables.ExtractHash(fields.Page.Extract)
	var was store.State
	var holder int64 // another job whose row has these very fields
	found := c.Row(`SELECT state, ifnull((SELECT ifnull(e.fields_job, e.job_id) FROM endings e
				WHERE body_id = ?2 AND extract_hash = ?3 AND `+tables.FieldsOf+` = ?4), 0)
		FROM endings own CROSS JOIN jobs ON jobs.id = own.job_id WHERE own.seq = ?1`,
		[]any{page.Seq, page.bodyID, hash, fields.JSON}, &was, &holder)
	if !found {
		return
	}
	if holder == page.JobID {
		holder = 0
	}
	c.Exec(`UPDATE endings SET seq = ?2, extract_hash = ?3, extracted = iif(?4, NULL, ?5), fields_job = nullif(?4, 0),
		outcome = ?6, error = nullif(?7, '') WHERE seq = ?1`, page.Seq, seq, hash, holder, fields.JSON, fields.Outcome, fields.Error)
	if was != fields.State {
		r.moveJob(page.JobID, was, fields.State)
	}
}

// moveJob does what the triggers on jobs allow the daemon alone to do.
func (r *Rereading) moveJob(id int64, from, to store.State) {
	const count = `INSERT INTO job_counts (batch, endpoint, state, jobs)
		SELECT ifnull(batch, ''), ifnull(pool, ''), ?, ? FROM jobs WHERE id = ? ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs`
	c := r.writer
	c.Exec("INSERT INTO daemon_writing VALUES (1)")
	c.Exec("UPDATE jobs SET state = ? WHERE id = ?", string(to), id)
	c.Exec(count, string(from), -1, id)
	c.Exec(count, string(to), 1, id)
	c.Exec("DELETE FROM daemon_writing")
}
