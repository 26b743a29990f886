package retention

import (
	"strings"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// expireBodies takes the bytes from the bodies of the next old results.
func (s step) expireBodies() bool {
	seqs := s.oldRun(s.cutoffs.Bodies, rowsPerStep,
		`SELECT seq, ended_at FROM endings WHERE seq > (SELECT bodies_expired FROM daemon_state) ORDER BY seq`)
	if len(seqs) == 0 {
		return false
	}
	last := seqs[len(seqs)-1]
	s.keepOnlyHashes(sqlconn.Column[int64](s.conn,
		`UPDATE endings SET kept = 0 WHERE seq BETWEEN ? AND ? AND kept RETURNING ifnull(body_id, 0)`, seqs[0], last))
	s.conn.Exec(`UPDATE daemon_state SET bodies_expired = ?`, last)
	return true
}

// expireStrays does the same for a body whose result was removed, or was given a later seq.
func (s step) expireStrays() bool {
	ids := s.oldRun(s.cutoffs.Bodies, rowsPerStep, `SELECT body_id, ended_at FROM stray_bodies ORDER BY ended_at`)
	if len(ids) == 0 {
		return false
	}
	list := sqlconn.IDList(ids)
	s.conn.Exec(`UPDATE endings SET kept = 0 WHERE body_id IN (SELECT value FROM json_each(?)) AND kept AND ended_at < ?`,
		list, store.At(s.cutoffs.Bodies))
	s.keepOnlyHashes(ids)
	s.conn.Exec(`DELETE FROM stray_bodies WHERE body_id IN (SELECT value FROM json_each(?))`, list)
	return true
}

var insertHashes = sqlconn.NewBulkStatement(tables.BodyColumns, `INSERT INTO bodies ($columns) $rows`)

// keepOnlyHashes takes the bytes from those of the bodies that no result keeps. A row that
// only shrinks leaves its page nearly empty, so each is deleted and inserted again.
func (s step) keepOnlyHashes(ids []int64) {
	var (
		row     = make([]any, strings.Count(tables.BodyColumns, ",")+1)
		targets = make([]any, len(row))
		cells   []any
	)
	for i := range row {
		targets[i] = &row[i]
	}
	s.conn.Each(`DELETE FROM bodies WHERE id IN (SELECT value FROM json_each(?)) AND data IS NOT NULL
			AND NOT EXISTS (SELECT 1 FROM endings WHERE body_id = bodies.id AND kept) RETURNING `+tables.BodyColumns,
		[]any{sqlconn.IDList(ids)}, targets, func() bool {
			cells = append(cells, row...)
			return true
		})
	rows := s.conn.Bulk(insertHashes)
	for _, cell := range cells {
		rows.Scanned(cell)
	}
	rows.Flush()
}
