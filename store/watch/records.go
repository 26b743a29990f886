package watch

import "crawld/store/internal/sqlconn"

// Record is what a schedule last said of a record with a key. ID is 0 until it is saved.
type Record struct {
	ID        int64
	List, Key string
	// URL is the page on which it was last seen to arrive or change. Data is the comparer's own.
	URL, Data string
}

// Drop is why a page no longer shows a record.
type Drop int

// The reasons.
const (
	Vanished  Drop = 1
	Unwatched Drop = 2 // the schedule was edited
)

// FindRecord returns a record of the run's schedule.
func (r *Run) FindRecord(list, key string) Record {
	record := Record{List: list, Key: key}
	r.conn.Row(`SELECT id, data FROM watched_records WHERE schedule_id = ? AND list = ? AND key = ?`, []any{r.ScheduleID, list, key},
		&record.ID, (*sqlconn.Text)(&record.Data))
	return record
}

// PlaceRecord saves a record, and notes that a page shows it.
func (r *Run) PlaceRecord(record Record, pageID int64) {
	if record.ID == 0 {
		r.conn.Row(`INSERT INTO watched_records (schedule_id, list, key, url, data) VALUES (?, ?, ?, ?, ?) RETURNING id`,
			[]any{r.ScheduleID, record.List, record.Key, record.URL, record.Data}, &record.ID)
	} else {
		r.conn.Exec(`UPDATE watched_records SET url = ?, data = ? WHERE id = ?`, record.URL, record.Data, record.ID)
	}
	r.conn.Exec(`INSERT OR IGNORE INTO record_places (page_id, record_id) VALUES (?, ?)`, pageID, record.ID)
}

// DropRecord notes that a page no longer shows a record.
func (r *Run) DropRecord(recordID, pageID int64, why Drop) {
	r.conn.Exec(`DELETE FROM record_places WHERE page_id = ? AND record_id = ?`, pageID, recordID)
	r.conn.Exec(`UPDATE watched_records SET dropped = ? WHERE id = ?`, int(why), recordID)
}

// RecordsOn returns the ids of a few of the records that a page shows.
func (r *Run) RecordsOn(pageID int64, most int) []int64 {
	return sqlconn.Column[int64](r.conn, `SELECT record_id FROM record_places WHERE page_id = ? LIMIT ? + 0`, pageID, most)
}

// Dropped is a record that some page has lost.
type Dropped struct {
	Record
	Why Drop
	// Shown is whether another page shows it.
	Shown bool
}

// NextDropped returns one such record, and whether there is one.
func (r *Run) NextDropped() (d Dropped, found bool) {
	found = r.conn.Row(`SELECT id, list, key, url, data, dropped, EXISTS (SELECT 1 FROM record_places WHERE record_id = id)
		FROM watched_records INDEXED BY watched_records_dropped WHERE schedule_id = ? AND dropped IS NOT NULL`, []any{r.ScheduleID},
		&d.ID, (*sqlconn.Text)(&d.List), (*sqlconn.Text)(&d.Key), (*sqlconn.Text)(&d.URL), (*sqlconn.Text)(&d.Data), sqlconn.Integer((*int)(&d.Why)), &d.Shown)
	return d, found
}

// Settle keeps a dropped record if it is still shown, and otherwise deletes it.
func (r *Run) Settle(d Dropped) {
	if d.Shown {
		r.conn.Exec(`UPDATE watched_records SET dropped = NULL WHERE id = ?`, d.ID)
	} else {
		r.conn.Exec(`DELETE FROM watched_records WHERE id = ?`, d.ID)
	}
}
