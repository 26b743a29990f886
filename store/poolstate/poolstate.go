// Package poolstate stores what the daemon says of its pools and has used of the
// plan, and reads what the operator asks of them.
package poolstate

import (
	"encoding/json"
	"time"

	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// Tables is one transaction's view of the pools' tables.
type Tables struct {
	conn *sqlconn.Conn
	now  store.Time
}

// In gives the view of the transaction that is open on conn.
func In(conn *sqlconn.Conn, now store.Time) Tables { return Tables{conn, now} }

// State is what the daemon says of a pool. Zero values are stored as NULL.
type State struct {
	Endpoint, State, Reason        string
	ResumesAt                      time.Time
	InFlight                       int
	Concurrency, PerMinute, PerDay int
	Learned, BoundBy               string
}

// Save records a pool's state.
func (t Tables) Save(p State) {
	t.conn.Exec(`INSERT INTO pool_states (endpoint, state, reason, resumes_at, in_flight, concurrency, per_minute, per_day,
			learned, bound_by) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
		ON CONFLICT DO UPDATE SET state = ?2, reason = ?3, resumes_at = ?4, in_flight = ?5, concurrency = ?6,
			per_minute = ?7, per_day = ?8, learned = ?9, bound_by = ?10`,
		p.Endpoint, p.State, sqlconn.OrNull(p.Reason), store.At(p.ResumesAt), p.InFlight,
		sqlconn.OrNull(p.Concurrency), sqlconn.OrNull(p.PerMinute), sqlconn.OrNull(p.PerDay), sqlconn.OrNull(p.Learned), sqlconn.OrNull(p.BoundBy))
}

// Order is what the operator has asked of a pool.
type Order struct {
	Paused bool
	// TryNow asks, once, to end a stop, and WakeHosts to end the pauses of its hosts.
	TryNow, WakeHosts bool
}

// TakeOrders returns the orders by endpoint, and ends the rests that they lift.
func (t Tables) TakeOrders() map[string]Order {
	orders := map[string]Order{}
	var (
		endpoint sqlconn.Text
		order    Order
	)
	t.conn.Each(`SELECT endpoint, paused_by_you, try_now, wake_hosts FROM pool_states`, nil,
		[]any{&endpoint, (*sqlconn.Flag)(&order.Paused), (*sqlconn.Flag)(&order.TryNow), (*sqlconn.Flag)(&order.WakeHosts)}, func() bool {
			orders[string(endpoint)] = order
			return true
		})
	for endpoint, order := range orders {
		if order.WakeHosts {
			t.conn.Exec(`UPDATE lanes INDEXED BY lanes_resting SET ready_at = NULL, reason = NULL, trouble = NULL
				WHERE ready_at IS NOT NULL AND trouble AND endpoint = ?`, endpoint)
		}
	}
	t.conn.Exec(`UPDATE pool_states SET try_now = 0, wake_hosts = 0 WHERE try_now OR wake_hosts`)
	return orders
}

// Load is how hard a pool worked in a minute.
type Load struct {
	Endpoint     string
	Minute       time.Time
	PeakInFlight int
	// Seconds is for how long each bound held it back, and BoundBy the one with the most.
	Seconds map[string]float64
	BoundBy string
}

// SaveLoad adds to what is known of a minute.
func (t Tables) SaveLoad(l Load) {
	waited, err := json.Marshal(l.Seconds)
	t.conn.Fail(err)
	t.conn.Exec(`INSERT INTO minute_loads (minute, endpoint, peak_in_flight, bound_by, waited) VALUES (?1, ?2, ?3, ?4, ?5)
		ON CONFLICT DO UPDATE SET peak_in_flight = max(peak_in_flight, ?3), bound_by = ifnull(?4, bound_by),
			waited = json_patch(iif(json_valid(waited), waited, '{}'), ?5)`,
		store.At(l.Minute), l.Endpoint, l.PeakInFlight, sqlconn.OrNull(l.BoundBy), string(waited))
}

// Starts counts the calls that a pool started in one second, by its Unix time.
type Starts struct {
	Endpoint string
	Second   int64
	Calls    int
}

// CountStarts adds to the calls started in the last two minutes, and forgets older ones.
func (t Tables) CountStarts(starts []Starts) {
	for _, s := range starts {
		t.conn.Exec(`INSERT INTO second_calls (second, endpoint, calls) VALUES (?, ?, ?)
			ON CONFLICT DO UPDATE SET calls = calls + excluded.calls`, store.At(time.Unix(s.Second, 0)), s.Endpoint, s.Calls)
	}
	if len(starts) > 0 {
		t.conn.Exec(`DELETE FROM second_calls WHERE second < ?`, store.At(t.now.Add(-2*time.Minute)))
	}
}

// Past is what earlier runs have used of the plan.
type Past struct {
	Limits       []byte
	Calls        []PastCall
	CallsToday   map[string]int
	CreditsToday int
}

// PastCall is a call through FourA that was not refused.
type PastCall struct {
	Endpoint, Outcome string
	StartedAt         time.Time
	Rung              string
	SubCalls          int
	// Options is its job's, for a call whose end is unknown.
	Options string
}

// Past returns today's use of the plan, and the calls started since a time.
func (t Tables) Past(since time.Time) Past {
	past := Past{CallsToday: map[string]int{}}
	t.conn.Row(`SELECT limits FROM daemon_state`, nil, &past.Limits)
	var (
		call      PastCall
		startedAt sqlconn.LooseTime
	)
	t.conn.Each(`SELECT endpoint, outcome, started_at, rung, sub_calls,
			iif(duration_ms IS NULL, (SELECT options FROM jobs WHERE id = job_id), NULL)
		FROM attempts INDEXED BY attempts_foura WHERE endpoint <> 'direct' AND started_at >= ? AND outcome <> 'rate_limit'`,
		[]any{store.At(since)},
		[]any{&call.Endpoint, &call.Outcome, &startedAt, (*sqlconn.Text)(&call.Rung), sqlconn.Integer(&call.SubCalls), (*sqlconn.Text)(&call.Options)},
		func() bool {
			call.StartedAt = startedAt.Time
			past.Calls = append(past.Calls, call)
			return true
		})
	var (
		endpoint       string
		calls, credits int
	)
	today := t.now.UTC().Truncate(24 * time.Hour)
	t.conn.Each(`SELECT endpoint, sum(iif(outcome = 'rate_limit', 0, calls)), sum(credits_billed) FROM minute_calls
		WHERE minute >= ? AND minute < ? GROUP BY endpoint`, []any{store.At(today), store.At(today.AddDate(0, 0, 1))},
		[]any{&endpoint, sqlconn.Integer(&calls), sqlconn.Integer(&credits)}, func() bool {
			past.CallsToday[endpoint] = calls
			past.CreditsToday += credits
			return true
		})
	return past
}

// SaveBound records what holds a pool back.
func (t Tables) SaveBound(endpoint, bound string) {
	t.conn.Exec(`UPDATE pool_states SET bound_by = nullif(?2, '') WHERE endpoint = ?1 AND ifnull(bound_by, '') <> ?2`, endpoint, bound)
}
