package report

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"

	"golang.org/x/sync/errgroup"
)

// An export reads this many rows, or bytes, from one snapshot. It holds none
// while it writes, so a slow reader does not make the WAL grow.
const (
	exportPageRows  = 1000
	exportPageBytes = 1 << 20
)

// ExportRow is a row of the view results.
type ExportRow struct {
	Seq, JobID, Attempts, CreditsBilled int64
	// Status, ParentID, CrawlID and SameAs are 0 for NULL.
	Status, ParentID, CrawlID, SameAs            int64
	URL, Endpoint, Batch, DedupeKey, Meta, State string
	Outcome, FinalURL, ContentType, Headers      string
	FetchedAt, Error, Extracted, Host, EndedAt   string
	Redirects                                    string
	Changed                                      sql.NullBool
	// InSession means that the job shares its cookies with others.
	InSession bool
	// IsUTF8 means that the stored body is UTF-8 text as it stands. Only ExportBody reads it.
	IsUTF8 bool
	// Content is the body or its text, as asked for; nil if none is stored.
	Content []byte
}

// ExportPart says how much of each result to read.
type ExportPart int

// The parts of a result. Each but ExportFields includes all the columns.
const (
	ExportFields ExportPart = iota // only Seq, Meta and Extracted, of results that have either
	ExportColumns
	ExportBody
	ExportText
)

// ExportRange is the results that had ended when it was made.
type ExportRange struct {
	db             *store.DB
	batch          *string
	after, through int64
	unfinished     int64
}

// NewExportRange picks the results after a seq, of one batch unless batch is nil.
func NewExportRange(db *store.DB, batch *string, after int64) (ExportRange, error) {
	r := ExportRange{db: db, batch: batch}
	query, args := "SELECT 0, max(seq) FROM endings", []any(nil)
	if batch != nil {
		if err := tables.RequireBatch(db, *batch); err != nil {
			return r, err
		}
		// Before the range, so that a job which ends meanwhile is not missing from both.
		var err error
		if r.unfinished, err = countUnfinished(db, *batch); err != nil {
			return r, store.Explain(db.Path(), err)
		}
		if *batch != "" {
			query, args = "SELECT min(seq) - 1, max(seq) FROM results WHERE batch = ?", []any{*batch}
		}
	}
	err := db.Main.QueryRow(query, args...).Scan(sqlconn.Integer(&r.after), sqlconn.Integer(&r.through))
	r.after, r.through = max(r.after, after), max(r.through, after)
	return r, store.Explain(db.Path(), err)
}

// countUnfinished counts a batch's rows in the inbox, and its jobs that have not ended.
func countUnfinished(db *store.DB, batch string) (int64, error) {
	tx, err := db.Main.BeginTxx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it only reads
	taken, err := tables.TakenThrough(tx, db.Inbox)
	if err != nil {
		return 0, err
	}
	var rows, jobs int64
	err = errors.Join(
		db.Inbox.Get(&rows, `SELECT count(*) FROM jobs WHERE id > ? AND ifnull(batch, '') = ?`, taken, batch),
		tx.Get(&jobs, `SELECT ifnull(sum(jobs), 0) FROM job_counts WHERE batch = ? AND state = 'queued'`, batch))
	return rows + jobs, err
}

// Unfinished is how many jobs of the range's batch had yet to end; 0 if it is not of one batch.
func (r ExportRange) Unfinished() int64 { return r.unfinished }

// Through is the seq after which the next export goes on.
func (r ExportRange) Through() int64 { return r.through }

// Each calls visit for the results in order of seq. It reads and unpacks the next
// ones meanwhile.
func (r ExportRange) Each(ctx context.Context, part ExportPart, visit func(*ExportRow) error) error {
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan []ExportRow)
	group.Go(func() error {
		defer close(pages)
		for after := r.after; ctx.Err() == nil; {
			page, err := r.page(part, after)
			if err != nil || len(page) == 0 {
				return store.Explain(r.db.Path(), err)
			}
			after = page[len(page)-1].Seq
			select {
			case pages <- page:
			case <-ctx.Done():
			}
		}
		return context.Cause(ctx)
	})
	group.Go(func() error {
		for page := range pages {
			for i := range page {
				if err := visit(&page[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

// query never uses the index on batch, which would sort the batch for each page.
func (p ExportPart) query() string {
	const among = ` FROM results r WHERE seq > ? AND seq <= ? AND ifnull(batch, '') = coalesce(?, batch, '')`
	if p == ExportFields {
		return `SELECT seq, meta, extracted` + among + ` AND (meta <> '' OR extracted <> '') ORDER BY seq`
	}
	// Subqueries, since SQLite would copy the whole view for a LEFT JOIN.
	stored := func(column string) string {
		return "(SELECT " + column + " FROM stored_pages p WHERE p.job_id = r.job_id)"
	}
	content := "NULL, NULL, NULL"
	switch p {
	case ExportBody:
		content = stored("size") + ", " + stored("data") + `, (SELECT is_text AND text_data IS NULL
			FROM endings e CROSS JOIN bodies b ON b.id = e.body_id WHERE e.job_id = r.job_id)`
	case ExportText:
		content = stored("text_size") + ", " + stored("text_data") + ", NULL"
	}
	return `SELECT seq, meta, extracted, job_id, url, endpoint, batch, dedupe_key, state, outcome, status,
		final_url, content_type, headers, fetched_at, attempts, credits_billed, error, changed, host, parent_id,
		crawl_id, ended_at, redirects, same_as, (SELECT session <> '' FROM jobs WHERE id = r.job_id), ` + content + among + ` ORDER BY seq`
}

func (r ExportRange) page(part ExportPart, after int64) (page []ExportRow, err error) {
	rows, err := r.db.Main.Query(part.query(), after, r.through, r.batch)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var (
		row  ExportRow
		size sql.NullInt64
		data sql.RawBytes
	)
	targets := []any{
		&row.Seq, (*sqlconn.Text)(&row.Meta), (*sqlconn.Text)(&row.Extracted), &row.JobID, (*sqlconn.Text)(&row.URL), (*sqlconn.Text)(&row.Endpoint),
		(*sqlconn.Text)(&row.Batch), (*sqlconn.Text)(&row.DedupeKey), (*sqlconn.Text)(&row.State), (*sqlconn.Text)(&row.Outcome), sqlconn.Integer(&row.Status),
		(*sqlconn.Text)(&row.FinalURL), (*sqlconn.Text)(&row.ContentType), (*sqlconn.Text)(&row.Headers), (*sqlconn.Text)(&row.FetchedAt),
		sqlconn.Integer(&row.Attempts), sqlconn.Integer(&row.CreditsBilled), (*sqlconn.Text)(&row.Error), &row.Changed, (*sqlconn.Text)(&row.Host),
		sqlconn.Integer(&row.ParentID), sqlconn.Integer(&row.CrawlID), (*sqlconn.Text)(&row.EndedAt), (*sqlconn.Text)(&row.Redirects),
		sqlconn.Integer(&row.SameAs), (*sqlconn.Flag)(&row.InSession), &size, &data,
		(*sqlconn.Flag)(&row.IsUTF8),
	}
	if part == ExportFields {
		targets = targets[:3]
	}
	for held := 0; len(page) < exportPageRows && held < exportPageBytes && rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row.Content = nil
		if size.Valid && (len(data) > 0 || size.Int64 == 0) {
			// Never nil, even for an empty body.
			if row.Content, err = (store.Blob{Size: int(size.Int64), Data: append([]byte{}, data...)}).Unpack(); err != nil {
				return nil, fmt.Errorf("job %d: %w", row.JobID, err)
			}
		}
		row.IsUTF8 = row.IsUTF8 || bytes.HasPrefix(row.Content, []byte("\uFEFF"))
		page = append(page, row)
		held += len(row.Content) + len(row.Meta) + len(row.Extracted) + len(row.Headers) + len(row.URL)
	}
	return page, rows.Err()
}
