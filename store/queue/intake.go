package queue

import (
	"encoding/binary"
	"slices"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// One transaction takes on at most this many jobs, or bytes of them, at each
// step, so that results and leases keep flowing beside a huge import.
const (
	chunkJobs  = 8192
	chunkBytes = 32 << 20
)

const leastStride = 1024

// intake is the daemon's place in the inbox.
type intake struct {
	tables.Cursor
	// behind is whether the inbox may have rows past the cursor.
	behind bool
	// stride is how many rows a transaction takes at most.
	stride int
	// leased is how many jobs the last transaction leased.
	leased int
	// checked is whether the inbox has been read since the cursor was loaded.
	checked bool
	// taken holds, sorted, the tokens of rows up to CheckThrough that are jobs
	// already. It is nil until it is needed.
	taken []int64
}

// takeInbox turns the next inbox rows into jobs. The cursor commits with them,
// so each row is taken exactly once.
func (tx *Tx) takeInbox() {
	feed, in := tx.feed, &tx.memory.intake
	if version := feed.DataVersion(); version != tx.memory.inboxVersion {
		tx.memory.inboxVersion, in.behind = version, true
	}
	var jobs []*Job
	if in.behind {
		feed.Exec("BEGIN") // the place and the rows must come from one snapshot
		jobs = in.read(feed, tx.conn)
		tx.conn.Adopt(feed)
		feed.Exec("ROLLBACK")
	}
	tx.conn.Adopt(feed)
	in.leased = 0
	tx.admission.insert(jobs)
	tx.More = tx.More || in.behind
}

// read returns the next rows of the inbox, and logs their tokens in the main file.
func (in *intake) read(feed, main *sqlconn.Conn) (jobs []*Job) {
	if in.Row > 0 && !feed.Exists(`SELECT 1 FROM jobs WHERE id = ? AND token = ?`, in.Row, in.Token) {
		// The inbox was emptied or replaced, so ids mean nothing: go by tokens.
		*in = intake{}
		feed.Row(`SELECT ifnull(max(id), 0) FROM jobs`, nil, &in.CheckThrough)
	}
	if !in.checked && in.CheckThrough > 0 {
		// An older inbox once moved the cursor back, and this may be a newer one again.
		feed.Row(`SELECT max(ifnull(max(id), 0), ?) FROM jobs`, []any{in.CheckThrough}, &in.CheckThrough)
	}
	in.checked = true
	if in.Row < in.CheckThrough && in.taken == nil {
		in.taken = takenBefore(main, sqlconn.Column[int64](feed,
			`SELECT CAST(token AS INTEGER) FROM jobs WHERE id > ? AND id <= ?`, in.Row, in.CheckThrough))
	}

	var (
		input       store.Input
		tokens      []byte
		rows, bytes int
	)
	// Intake outruns leasing only by so much, since the pools wait for this transaction.
	in.stride *= 2
	if in.leased > 0 {
		in.stride = 4 * in.leased
	}
	in.behind, in.stride = false, min(max(in.stride, leastStride), chunkJobs)
	feed.Each(`SELECT id, CAST(token AS INTEGER), `+selectInput+` FROM jobs WHERE id > ? ORDER BY id`,
		[]any{in.Row}, append([]any{&in.Row, &in.Token}, inputTargets(&input)...), func() bool {
			if _, taken := slices.BinarySearch(in.taken, in.Token); !taken || in.Row > in.CheckThrough {
				jobs = append(jobs, &Job{Input: input})
				tokens = binary.LittleEndian.AppendUint64(tokens, uint64(in.Token))
			}
			rows, bytes = rows+1, bytes+inputSize(&input)
			in.behind = rows >= in.stride || bytes >= chunkBytes
			return !in.behind
		})
	if !in.behind {
		in.stride = 0
	}
	if in.Row >= in.CheckThrough {
		in.taken = nil
	}
	if rows > 0 {
		main.Exec(`INSERT INTO intakes (last_row, last_token, check_through, tokens) VALUES (?, ?, ?, ifnull(?, x''))`,
			in.Row, in.Token, in.CheckThrough, tokens)
	}
	return jobs
}

// takenBefore returns, sorted and never nil, those of tokens that were ever taken.
func takenBefore(main *sqlconn.Conn, tokens []int64) []int64 {
	slices.Sort(tokens)
	taken := []int64{}
	var logged []byte
	main.Each(`SELECT tokens FROM intakes`, nil, []any{&logged}, func() bool {
		for ; len(logged) >= 8; logged = logged[8:] {
			token := int64(binary.LittleEndian.Uint64(logged))
			if _, found := slices.BinarySearch(tokens, token); found {
				taken = append(taken, token)
			}
		}
		return true
	})
	slices.Sort(taken)
	return taken
}
