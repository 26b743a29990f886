package control

import (
	"context"
	"errors"
	"strings"
	"time"

	"crawld/store"
	"crawld/store/internal/tables"
)

// takesFields is false for a row of jobs that a crawl made for an asset. Until it
// has ended, that looks like a page of the last level in a crawl without an extract.
const takesFields = `NOT (ifnull(assets, 0) AND parent_id IS NOT NULL AND ifnull(extract, '') = '' AND ifnull(depth, 0) = 0
	AND NOT ifnull(sitemap, 0) AND NOT EXISTS (SELECT 1 FROM endings WHERE job_id = jobs.id AND content_type LIKE '%html%'))`

var allStates = []store.State{store.Queued, store.Leased, store.Done, store.Failed, store.Cancelled}

// SetExtract gives the jobs of a batch a new extract, those in the inbox too. A
// call under way still uses the old one and hands it to the links that it finds,
// so SetExtract returns only once those calls have ended and their jobs are set.
func SetExtract(ctx context.Context, db *store.DB, batch, extract string) error {
	if err := tables.RequireBatch(db, batch); err != nil {
		return err
	}
	if err := setExtractInInbox(ctx, db, batch, extract); err != nil {
		return store.Explain(store.InboxPath(db.Path()), err)
	}
	stale := JobSelection{Batch: &batch, also: "extract IS NOT ? AND " + takesFields, alsoArg: extract}
	for {
		changed, err := editJobs(ctx, db, stale, allStates, []jobEdit{{set: "extract = ?", args: []any{extract}}})
		if err == nil && changed > 0 {
			err = awaitCalls(ctx, db, batch)
		}
		if err != nil || changed == 0 {
			return store.Explain(db.Path(), err)
		}
	}
}

// awaitCalls waits until each job of the batch that is leased now has been seen without its lease.
func awaitCalls(ctx context.Context, db *store.DB, batch string) error {
	const leased = `SELECT json_group_array(j.id) FROM leases l, json_each(l.jobs) k CROSS JOIN jobs j ON j.id = k.value
		WHERE ifnull(j.batch, '') = ?1 AND (?2 = '' OR j.id IN (SELECT value FROM json_each(?2)))`
	ids := ""
	return whileDaemonRuns(ctx, db, func() (bool, error) {
		err := db.Main.Get(&ids, leased, batch, ids)
		return ids == "[]", err
	})
}

// whileDaemonRuns asks until the answer is yes, or no daemon is left to bring that about.
func whileDaemonRuns(ctx context.Context, db *store.DB, finished func() (bool, error)) error {
	for store.DaemonRunning(db.Path()) {
		done, err := finished()
		if done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(controlRest):
		}
	}
	return nil
}

// setExtractInInbox lets a daemon take the batch's rows. Without one it replaces
// them, since a row of the inbox cannot be changed.
func setExtractInInbox(ctx context.Context, db *store.DB, batch, extract string) error {
	const stale = ` FROM jobs WHERE id > ?1 AND ifnull(batch, '') = ?2 AND extract IS NOT ?3`
	var taken, last int64
	if err := db.Inbox.Get(&last, `SELECT ifnull(max(id), 0)`+stale, 0, batch, extract); err != nil {
		return err
	}
	allTaken := func() (done bool, err error) {
		taken, err = tables.TakenThrough(db.Main, db.Inbox)
		return taken >= last, err
	}
	if err := whileDaemonRuns(ctx, db, allTaken); err != nil {
		return err
	}
	if done, err := allTaken(); done || err != nil {
		return err
	}

	lock, err := store.LockAndPrepare(db.Path())
	if errors.Is(err, store.ErrLocked) {
		return setExtractInInbox(ctx, db, batch, extract) // one has just started
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := allTaken(); err != nil {
		return err
	}
	tx, err := db.Inbox.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	columns := "token, " + strings.Join(store.InputColumns, ", ")
	_, err = tx.Exec(`INSERT INTO jobs (`+columns+`) SELECT `+strings.Replace(columns, "extract", "?3", 1)+stale+` ORDER BY id;
		DELETE`+stale, taken, batch, extract)
	if err != nil {
		return err
	}
	return tx.Commit()
}
