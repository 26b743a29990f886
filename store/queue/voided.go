package queue

// chargeVoided adds the calls of void leases to their jobs' totals, wherever those are
// kept now: in the result of a job that has ended, or else in its progress.
func (rec *recorder) chargeVoided(reports []*Report) {
	for _, report := range reports {
		if report.Lease == nil || !report.Lease.Void() || report.Attempt == nil {
			continue
		}
		id, credits := report.Lease.ID, report.Attempt.CreditsBilled
		results := rec.conn.Exec(`UPDATE endings SET attempts = attempts + 1, credits_billed = credits_billed + ? WHERE job_id = ?`, credits, id)
		if results > 0 {
			continue
		}
		progress := rec.storedProgress(id)
		progress.Calls++
		progress.Credits += credits
		rec.conn.Exec(`UPDATE jobs SET progress = ? WHERE id = ?`, progress.stored(), id)
		if newer := rec.ledger.current[id]; newer != nil {
			newer.recharged = true
		}
	}
}

// progressAfter is a report's progress, with any calls that its lease did not know of.
func (rec *recorder) progressAfter(report *Report) Progress {
	progress, lease := report.Progress, report.Lease
	if lease.recharged {
		stored := rec.storedProgress(lease.ID)
		progress.Calls += stored.Calls - lease.Progress.Calls
		progress.Credits += stored.Credits - lease.Progress.Credits
	}
	return progress
}

func (rec *recorder) storedProgress(id int64) (progress Progress) {
	rec.conn.Row(`SELECT progress FROM jobs WHERE id = ?`, []any{id}, &progress)
	return progress
}
