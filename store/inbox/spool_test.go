package inbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"crawld/store"
	"crawld/store/internal/storetest"
)

// spoolRows queues n rows of one batch. The row at place has priority(place).
func spoolRows(db *store.DB, n int64, unique bool, priority func(place int64) string) (int64, error) {
	spool, err := NewSpool(db)
	if err != nil {
		return 0, err
	}
	defer spool.Close()
	row := make([]string, len(store.InputColumns))
	row[slices.Index(store.InputColumns, "batch")] = "b"
	for place := range n {
		row[0], row[slices.Index(store.InputColumns, "priority")] = fmt.Sprint("https://a.example/", place), priority(place)
		if err := spool.Add(place, row); err != nil {
			return 0, err
		}
	}
	return spool.Commit(unique)
}

func noPriority(int64) string { return "" }

func TestSpoolNamesARefusedRowAndQueuesNothing(t *testing.T) {
	db := storetest.Open(t)
	const bad = spoolCopyRows + 7
	_, err := spoolRows(db, bad+200, false, func(place int64) string { return map[int64]string{3: "1", bad: "high"}[place] })
	if refused, ok := errors.AsType[*FormError](err); !ok || refused.Place != bad {
		t.Errorf("got %#v, want a FormError at %d", err, bad)
	}
	var rows int
	if err := db.Inbox.Get(&rows, "SELECT count(*) FROM jobs"); err != nil || rows != 0 {
		t.Errorf("the inbox has %d rows, %v", rows, err)
	}
}

func TestUniqueSpoolsAtOnceQueueEachURLOnce(t *testing.T) {
	db := storetest.Open(t)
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
	if err := db.Inbox.QueryRow("SELECT count(*), count(DISTINCT url) FROM jobs").Scan(&rows, &urls); err != nil || rows != 350 || urls != 350 {
		t.Errorf("the inbox has %d rows with %d URLs, want 350; %v", rows, urls, err)
	}
}

func TestUniqueSpoolNeedsNoLockOnTheMainFileAndForgetsDeletedJobs(t *testing.T) {
	db := storetest.Open(t)
	if _, err := spoolRows(db, 3, false, noPriority); err != nil {
		t.Fatal(err)
	}
	// Rows 1 and 2 were taken, and the job of row 1 has since been deleted.
	var token int64
	if err := db.Inbox.Get(&token, "SELECT token FROM jobs WHERE id = 2"); err != nil {
		t.Fatal(err)
	}
	db.Main.MustExec(`INSERT INTO intakes (last_row, last_token, check_through, tokens) VALUES (2, ?, 0, x'');
		INSERT INTO jobs (url, batch) VALUES ('https://a.example/1', 'b')`, token)
	writing := db.Main.MustBegin()
	defer writing.Rollback() //nolint:errcheck // only holds the lock
	if queued, err := spoolRows(db, 3, true, noPriority); err != nil || queued != 1 {
		t.Errorf("queued %d, %v; want only the deleted job", queued, err)
	}
}
