package store

import (
	"time"

	"github.com/jmoiron/sqlx"
)

// lastingIDs names the tables whose ids people keep outside the database.
var lastingIDs = []string{"jobs", "endings", "attempts", "run_changes"}

// idEpoch keeps ids within the 15 digits that a spreadsheet holds, for thirty years.
var idEpoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// skipLostIDs moves a restored file's next ids past all that were given out after its
// backup. Nothing records those, so it goes by the clock: no table gains a row every
// microsecond. A new file has no such tables yet, and is left alone.
func skipLostIDs(db *sqlx.DB, now time.Time) error {
	for _, table := range lastingIDs {
		var exists bool
		if err := db.Get(&exists, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)`, table); err != nil {
			return err
		}
		if !exists {
			continue
		}
		_, err := db.Exec(`
			INSERT INTO sqlite_sequence SELECT ?1, 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = ?1);
			UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1`, table, now.Sub(idEpoch).Microseconds())
		if err != nil {
			return err
		}
	}
	return nil
}
