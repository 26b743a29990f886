package scheduler

import (
	"testing"
	"time"

	"crawld/fetcher"
)

func TestEditsReachJobsThatAreLeasedAhead(t *testing.T) {
	for name, c := range map[string]struct{ edit, states, pages string }{
		"run_at":     {`UPDATE jobs SET run_at = '2091-01-01' WHERE id > 2`, "done|2 queued|4", "2"},
		"expires_at": {`UPDATE jobs SET expires_at = '2020-01-01' WHERE id > 2`, "cancelled|4 done|2", "2"},
		"keep":       {`UPDATE jobs SET keep = 'none' WHERE id > 2`, "done|6", "2"},
		"priority":   {`UPDATE jobs SET priority = 1`, "done|6", "6"},
		"batch": {`UPDATE jobs SET batch = 'later' WHERE id > 2; UPDATE batches SET state = 'paused' WHERE batch = 'later'`,
			"done|2 queued|4", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.answer = taking(10 * time.Second)
				w.add(6, "url", `'a.test/' || i`)
				w.start()
				w.pass(time.Second)
				w.expect(countLeases, "4")
				w.exec(c.edit)
				w.drain()
				w.expectStates(c.states)
				w.expect(`SELECT count(*) FROM stored_pages`, c.pages)
				w.expect(`SELECT count(*) FROM jobs WHERE state = 'done'`, w.ask(`SELECT count(*) FROM attempts`))
			})
		})
	}
}

func TestALongEditOfQueuedJobsWastesNoPaidCall(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(100 * time.Millisecond)
		w.slots(fetcher.Single, 2)
		w.add(8, "url, endpoint", `'a.test/' || i, 'single'`)
		w.start()
		w.pass(90 * time.Millisecond)
		w.exec(`BEGIN IMMEDIATE`)
		w.pass(120 * time.Millisecond) // calls start from the buffer meanwhile
		w.exec(`UPDATE jobs SET headers = '{"X":"1"}' WHERE state = 'queued'; COMMIT`)
		w.drain()
		w.expectCalls("", 8)
	})
}

func TestOpenLeasesCannotBeLostByHand(t *testing.T) {
	simulate(t, func(w *world) {
		w.answer = taking(10 * time.Second)
		w.add(6, "url", `'a.test/' || i`)
		w.start()
		w.pass(time.Second)
		w.crash()
		for _, edit := range []string{`DELETE FROM leases`, `UPDATE leases SET jobs = '[]'`} {
			_, err := w.user.Exec(edit)
			w.check(err != nil, "%s was accepted", edit)
		}
		w.drain()
		w.expectStates("done|6")
	})
}
