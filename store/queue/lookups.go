package queue

import (
	"encoding/binary"
	"maps"
	"slices"

	"crawld/store/internal/sqlconn"
)

// Entries are merged into the table once there are this many, a step at a time.
const (
	mergeFrom = 200_000
	mergeStep = 10_000
)

// lookups maps hashes to numbers. Hashes fall all over the table, so writing each
// with its commit would rewrite a page for every one. They go to a log instead,
// which commits with the jobs, and stay in memory until they are merged in order.
type lookups struct {
	conn   *sqlconn.Conn
	recent map[int64]int64
	// merging holds the entries on their way into the table, and unmerged the sorted keys
	// that are not there yet. They are the log up to the row mergingThrough.
	merging        map[int64]int64
	unmerged       []int64
	mergingThrough int64
	// unlogged holds this transaction's entries.
	unlogged []byte
	// flush asks for a merge however few entries there are.
	flush bool
}

func loadLookups(conn *sqlconn.Conn) lookups {
	l := lookups{conn: conn, recent: map[int64]int64{}}
	var entries []byte
	l.conn.Each(`SELECT entries FROM lookup_log ORDER BY id`, nil, []any{&entries}, func() bool {
		for ; len(entries) >= 16; entries = entries[16:] {
			l.recent[int64(binary.LittleEndian.Uint64(entries))] = int64(binary.LittleEndian.Uint64(entries[8:]))
		}
		return true
	})
	return l
}

func (l *lookups) put(key, value int64) {
	l.recent[key] = value
	l.unlogged = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(l.unlogged, uint64(key)), uint64(value))
}

// inMemory returns key's value if it was put lately.
func (l *lookups) inMemory(key int64) (value int64, found bool) {
	value, found = l.recent[key]
	if !found {
		value, found = l.merging[key]
	}
	return value, found
}

// get returns the values of those keys that have one.
func (l *lookups) get(keys []int64) map[int64]int64 {
	found := map[int64]int64{}
	var missing []int64
	for _, key := range keys {
		if value, ok := l.inMemory(key); ok {
			found[key] = value
		} else {
			missing = append(missing, key)
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		var key, value int64
		l.conn.Each(`SELECT l.key, l.value FROM json_each(?) k CROSS JOIN lookups l ON l.key = k.value`,
			[]any{sqlconn.IDList(slices.Compact(missing))}, []any{&key, sqlconn.Integer(&value)}, func() bool {
				found[key] = value
				return true
			})
	}
	return found
}

func (l *lookups) save() {
	if len(l.unlogged) > 0 {
		l.conn.Exec(`INSERT INTO lookup_log (entries) VALUES (?)`, l.unlogged)
		l.unlogged = l.unlogged[:0]
	}
}

var insertLookups = sqlconn.NewBulkStatement("key, value", `INSERT OR REPLACE INTO lookups ($columns) $rows`)

// merge takes one step of moving the log into the table, and reports whether there are
// more. A crash half way only means that the step is taken again.
func (l *lookups) merge() (more bool) {
	if l.merging == nil {
		if len(l.recent) < mergeFrom && !l.flush {
			return false
		}
		l.flush = false
		l.save()
		l.conn.Row(`SELECT ifnull(max(id), 0) FROM lookup_log`, nil, &l.mergingThrough)
		l.merging, l.recent = l.recent, map[int64]int64{}
		l.unmerged = slices.Sorted(maps.Keys(l.merging))
	}
	// Going faster than entries come keeps memory bounded.
	step := min(max(mergeStep, len(l.recent)/2), len(l.unmerged))
	rows := l.conn.Bulk(insertLookups)
	for _, key := range l.unmerged[:step] {
		rows.Integer(key).Integer(l.merging[key])
	}
	rows.Flush()
	l.unmerged = l.unmerged[step:]
	if len(l.unmerged) > 0 {
		return true
	}
	l.conn.Exec(`DELETE FROM lookup_log WHERE id <= ?`, l.mergingThrough)
	l.merging, l.unmerged = nil, nil
	return false
}
