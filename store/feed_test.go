package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func openNew(t testing.TB) *DB {
	t.Helper()
	path := filepath.Join(t.TempDir(), "crawl.db")
	if err := Init(path); err != nil {
		t.Fatal(err)
	}
	db, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// spoolRows queues n rows of one batch. The row at place has priority(place).
func spoolRows(db *DB, n int64, unique bool, priority func(place int64) string) (int64, error) {
	spool, err := db.NewSpool()
	if err != nil {
		return 0, err
	}
	defer spool.Close()
	row := make([]string, len(InputColumns))
	row[slices.Index(InputColumns, "batch")] = "b"
	for place := range n {
		row[0], row[slices.Index(InputColumns, "priority")] = fmt.Sprint("https://a.example/", place), priority(place)
		if err := spool.Add(place, row); err != nil {
			return 0, err
		}
	}
	return spool.Commit(unique)
}

func noPriority(int64) string { return "" }

func TestSpoolNamesARefusedRowAndQueuesNothing(t *testing.T) {
	db := openNew(t)
	const bad = spoolCopyRows + 7
	_, err := spoolRows(db, bad+200, false, func(place int64) string { return map[int64]string{3: "1", bad: "high"}[place] })
	if refused, ok := errors.AsType[*FormError](err); !ok || refused.Place != bad {
		t.Errorf("got %#v, want a FormError at %d", err, bad)
	}
	var rows int
	if err := db.inbox.Get(&rows, "SELECT count(*) FROM jobs"); err != nil || rows != 0 {
		t.Errorf("the inbox has %d rows, %v", rows, err)
	}
}

func TestUniqueSpoolsAtOnceQueueEachURLOnce(t *testing.T) {
	db := openNew(t)
	var feeders sync.WaitGroup
	for i := range int64(4) {
		feeders.Go(func() {
			if _, err := spoolRows(db, 200+i*50, true, noPriority); err != nil {
				t.Error(err)
			}
		})
	}
	feeders.Wait()
	var rows, urls int
	if err := db.inbox.QueryRow("SELECT count(*), count(DISTINCT url) FROM jobs").Scan(&rows, &urls); err != nil || rows != 350 || urls != 350 {
		t.Errorf("the inbox has %d rows with %d URLs, want 350; %v", rows, urls, err)
	}
}

func TestUniqueSpoolNeedsNoLockOnTheMainFileAndForgetsDeletedJobs(t *testing.T) {
	db := openNew(t)
	if _, err := spoolRows(db, 3, false, noPriority); err != nil {
		t.Fatal(err)
	}
	// Rows 1 and 2 were taken, and the job of row 1 has since been deleted.
	var token int64
	if err := db.inbox.Get(&token, "SELECT token FROM jobs WHERE id = 2"); err != nil {
		t.Fatal(err)
	}
	db.main.MustExec(`INSERT INTO intakes (last_row, last_token, check_through, tokens) VALUES (2, ?, 0, x'');
		INSERT INTO jobs (url, batch) VALUES ('https://a.example/1', 'b')`, token)
	writing := db.main.MustBegin()
	defer writing.Rollback() //nolint:errcheck // only holds the lock
	if queued, err := spoolRows(db, 3, true, noPriority); err != nil || queued != 1 {
		t.Errorf("queued %d, %v; want only the deleted job", queued, err)
	}
}

func TestCancelAndRetryReachEveryJobOnce(t *testing.T) {
	db := openNew(t)
	const jobs = controlStep + 50
	db.main.MustExec(`INSERT INTO jobs (url, batch) WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		SELECT 'https://a.example/' || i, iif(i = 500, 'other', 'b') FROM n`, jobs)
	selection := JobSelection{Batch: new("b")}
	if cancelled, _, err := db.Cancel(t.Context(), selection); err != nil || cancelled != jobs {
		t.Errorf("cancelled %d, %v; want %d", cancelled, err, jobs)
	}
	if queued, err := db.Retry(t.Context(), JobSelection{}, []State{Cancelled}, ""); err != nil || queued != jobs {
		t.Errorf("queued %d again, %v; want %d", queued, err, jobs)
	}
}
