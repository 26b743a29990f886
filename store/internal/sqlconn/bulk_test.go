package sqlconn

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"crawld/store/internal/storetest"

	"pgregory.net/rapid"
)

var largeText = strings.Repeat("z", bulkBytes/3)

// cellKinds add a cell to row n, and return what SQLite's quote gives for it.
var cellKinds = []func(b *Bulk, n int) string{
	func(b *Bulk, _ int) string { b.null(); return "NULL" },
	func(b *Bulk, _ int) string { b.Integer(0); return "0" },
	func(b *Bulk, _ int) string { b.Integer(1); return "1" },
	func(b *Bulk, _ int) string { b.Text("1"); return "'1'" },
	func(b *Bulk, _ int) string { b.Blob([]byte("1")); return "X'31'" },
	func(b *Bulk, _ int) string { b.Blob([]byte{}); return "X''" },
	func(b *Bulk, n int) string { b.Integer(int64(n)); return fmt.Sprint(n) },
	func(b *Bulk, n int) string {
		if n%70 > 3 {
			b.Text("")
			return "NULL"
		}
		b.Text(largeText)
		return "'" + largeText + "'"
	},
}

// Each column changes its kind at some row, so that statements change shape on the way.
func TestBulkWritesEveryCellAsGiven(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	c, err := New(db.Main, db.Path())
	storetest.Require(t, err)
	defer c.Close()
	c.Exec(`CREATE TEMP TABLE x (id INTEGER PRIMARY KEY, a, b, c)`)
	statements := []*BulkStatement{
		NewBulkStatement("id, a, b, c", `INSERT INTO x ($columns) $rows`),
		NewBulkStatement("id, a, b, c", `UPDATE x SET a = v.a, b = v.b, c = v.c FROM ($rows) v WHERE x.id = v.id`),
	}
	edges := rapid.SampledFrom([]int{0, 1, 7, 8, 9, bulkRows - 1, bulkRows, bulkRows + 1, 2 * bulkRows, 200})
	kinds := rapid.SliceOfN(rapid.IntRange(0, len(cellKinds)-1), 3, 3)
	rapid.Check(t, func(t *rapid.T) {
		c.Exec(`DELETE FROM x`)
		rows := edges.Draw(t, "rows")
		for _, statement := range statements {
			before, after := kinds.Draw(t, "before"), kinds.Draw(t, "after")
			changeAt, flushAt := rapid.SliceOfN(edges, 3, 3).Draw(t, "changes"), edges.Draw(t, "flush")
			b := c.Bulk(statement)
			var want []string
			for n := range rows {
				b.Integer(int64(n))
				var row string
				for column, kind := range before {
					if n >= changeAt[column] {
						kind = after[column]
					}
					row += cellKinds[kind](b, n) + ","
				}
				if want = append(want, row); n == flushAt {
					b.Flush()
				}
			}
			all := b.Flush()
			got := Column[string](c, `SELECT quote(a) || ',' || quote(b) || ',' || quote(c) || ',' FROM x ORDER BY id`)
			if storetest.Require(t, c.TakeError()); !all || !slices.Equal(got, want) {
				t.Fatalf("%s: changed all rows: %t\ngot  %.40q\nwant %.40q", statement.query, all, got, want)
			}
		}
	})
}
