package retention

import (
	"encoding/json"
	"math"

	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// litter lists the tables in which a deleted job can leave rows that no index leads to.
var litter = [...]struct{ table, key, unused string }{
	{"stray_bodies", "body_id", `NOT EXISTS (SELECT 1 FROM bodies WHERE id = body_id)`},
	{"bodies", "id", `NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id) AND id NOT IN (SELECT body_id FROM stray_bodies)`},
	{"lookups", "key", tables.LookupUnused},
}

// sweepPlace is the table of litter that a sweep is in, and the first key that it has not passed.
// It is stored, since the daemon may never run for long enough to make a whole sweep.
type sweepPlace struct {
	Table int
	From  int64
}

// sweep goes through those tables whenever a tenth of the jobs have been deleted, so that
// its cost grows in step with the deletions.
func (s step) sweep() bool {
	var (
		stored sqlconn.Text
		due    bool
	)
	s.conn.Row(`SELECT sweep, jobs_deleted > 0 AND 10 * jobs_deleted >= (SELECT total(jobs) FROM job_counts WHERE state <> 'skipped')
		FROM daemon_state`, nil, &stored, &due)
	at := sweepPlace{From: math.MinInt64}
	switch {
	case json.Unmarshal([]byte(stored), &at) == nil && at.Table >= 0 && at.Table < len(litter):
		at = s.sweepFrom(at)
	case due:
		s.writer.FlushLookups()
		s.conn.Exec(`UPDATE daemon_state SET jobs_deleted = 0`)
	default:
		return false
	}
	s.swept = true
	place, _ := json.Marshal(at) // numbers cannot fail
	s.conn.Exec(`UPDATE daemon_state SET sweep = iif(?, ?, NULL)`, at.Table < len(litter), string(place))
	return true
}

func (s step) sweepFrom(at sweepPlace) sweepPlace {
	t := litter[at.Table]
	next := sweepPlace{at.Table, math.MaxInt64}
	more := s.conn.Row(`SELECT `+t.key+` FROM `+t.table+` WHERE `+t.key+` >= ? ORDER BY 1 LIMIT 1 OFFSET ? + 0`, []any{at.From, rowsPerStep}, &next.From)
	s.conn.Exec(`DELETE FROM `+t.table+` WHERE `+t.key+` >= ? AND `+t.key+` < ? AND `+t.unused, at.From, next.From)
	if !more {
		return sweepPlace{at.Table + 1, math.MinInt64}
	}
	return next
}
