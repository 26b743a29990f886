package report

import (
	"slices"
	"testing"
	"time"

	"crawld/store"
)

func TestASearchSaysWhereItStoppedAndMissesNothing(t *testing.T) {
	db := overviewDB(t, `INSERT INTO jobs (id, url, batch, state) VALUES
		(1, 'a.test/x_1', 'b', 'failed'), (2, 'a.test/xx1', 'b', 'failed'), (20001, 'a.test/X_2', 'b', 'leased'),
		(20002, 'a.test/x_3', NULL, 'queued'), (60001, 'a.test/x_4', 'b', 'failed')`)
	for name, c := range map[string]struct {
		filter JobFilter
		want   []int64
	}{
		"text":   {JobFilter{Text: "x_"}, []int64{60001, 20002, 20001, 1}},
		"failed": {JobFilter{State: store.Failed}, []int64{60001, 2, 1}},
		"queued": {JobFilter{State: store.Queued, Batch: "b"}, []int64{20001}},
	} {
		for _, patience := range []time.Duration{0, time.Hour} {
			var ids []int64
			filter, searches := c.filter, 0
			for ; searches == 0 || filter.Before != 0; searches++ {
				found, err := FindJobs(t.Context(), db, filter, 2, patience)
				if err != nil {
					t.Fatal(err)
				}
				for _, job := range found.Jobs {
					ids = append(ids, job.ID)
				}
				filter.Before = found.Before
			}
			if !slices.Equal(ids, c.want) || patience == 0 && searches < 3 {
				t.Errorf("%s with a patience of %v: %v in %d searches, want %v", name, patience, ids, searches, c.want)
			}
		}
	}
}

func TestOverviewListsOpenBatchesInPlacesThatCallsDoNotChange(t *testing.T) {
	db := overviewDB(t, forEach(30, `INSERT INTO jobs (url, batch) SELECT 'x', printf('b%02d', i) FROM n`)+
		forEach(30, `INSERT INTO batch_calls SELECT printf('b%02d', i), 1, 0, 0, 0, 0, '2027-01-02', datetime(i, 'unixepoch') FROM n`)+
		`INSERT INTO jobs (url, batch, state) VALUES ('x', 'dropped', 'cancelled');
		INSERT INTO endings (job_id, ended_at, attempts, credits_billed) VALUES (31, '2027-01-02', 0, 0)`)
	list := func() (names []string) {
		o, err := ReadOverview(t.Context(), db, time.Now())
		if err != nil || o.Queue.OpenBatches != 30 {
			t.Fatalf("%d open batches, %v", o.Queue.OpenBatches, err)
		}
		for _, batch := range o.Batches {
			names = append(names, batch.Batch)
		}
		return names
	}
	before := list()
	db.Main.MustExec(`UPDATE batch_calls SET last_call_at = datetime(100 - substr(batch, 2), 'unixepoch')`)
	if after := list(); len(before) != 21 || before[20] != "dropped" || !slices.Equal(before, after) {
		t.Errorf("listed %v, then %v", before, after)
	}
}
