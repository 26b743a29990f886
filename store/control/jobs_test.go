package control

import (
	"testing"

	"crawld/store"
	"crawld/store/internal/storetest"
)

func TestCancelAndRetryReachEveryJobOnce(t *testing.T) {
	db := storetest.Open(t)
	const jobs = controlStep + 50
	db.Main.MustExec(`INSERT INTO jobs (url, batch) WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		SELECT 'https://a.example/' || i, iif(i = 500, 'other', 'b') FROM n`, jobs)
	selection := JobSelection{Batch: new("b")}
	if cancelled, _, err := Cancel(t.Context(), db, selection); err != nil || cancelled != jobs {
		t.Errorf("cancelled %d, %v; want %d", cancelled, err, jobs)
	}
	if queued, err := Retry(t.Context(), db, JobSelection{}, []store.State{store.Cancelled}, ""); err != nil || queued != jobs {
		t.Errorf("queued %d again, %v; want %d", queued, err, jobs)
	}
}
