package queue

import (
	"cmp"
	"container/heap"
	"slices"
	"strconv"
	"strings"

	"crawld/store/internal/sqlconn"
)

// laneCursor reads one lane's due jobs in order.
type laneCursor struct {
	id   int64
	host string
	// stored is the head in the table; head is the best knowledge now, with id 0
	// once the lane is known to be empty.
	stored, head position
	// ahead holds jobs read and not yet picked, and read counts all that were read.
	ahead     []position
	read      int
	exhausted bool
	// checked is whether head has been compared with what was read.
	checked bool
}

type laneHeap []*laneCursor

func (h laneHeap) Len() int           { return len(h) }
func (h laneHeap) Less(i, j int) bool { return h[i].head.before(h[j].head) }
func (h laneHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *laneHeap) Push(lane any)     { *h = append(*h, lane.(*laneCursor)) }
func (h *laneHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// picker merges an endpoint's lanes by priority, then age. It reads only lanes
// that have room, so a host that cannot start costs one row however many jobs wait.
type picker struct {
	conn     *sqlconn.Conn
	endpoint string
	demand   *Demand
	screen   ScreenFunc
	// marks is how many more leases may be marked.
	marks int
	// picked counts what the demand does not know of yet, in all and by host.
	picked   int
	pickedAt map[string]int
}

func (p *picker) want(priority int64) int { return p.demand.want(priority) - p.picked }

func (p *picker) room(lane *laneCursor) int {
	return p.demand.room(lane.host).free(lane.head.priority) - p.pickedAt[lane.host]
}

func (p *picker) count(host string, jobs int) {
	p.picked += jobs
	p.pickedAt[host] += jobs
}

// pick returns the ids of the next jobs and moves their lanes' heads past them.
// corrected is whether a head turned out stale, so that a second look may find more.
func (p *picker) pick() (ids []int64, corrected bool) {
	lanes, cutoff := p.readLanes()
	if len(lanes) == 0 {
		return nil, false
	}
	open := append(laneHeap{}, lanes...) // sorted, so already a heap
	p.readFirst(lanes, p.want(lanes[0].head.priority)/len(lanes)+2)
	for len(open) > 0 && p.conn.Err() == nil {
		lane := open[0]
		if p.want(lane.head.priority) <= 0 || cutoff != nil && cutoff.before(lane.head) {
			break
		}
		room := p.room(lane)
		if room > 0 && !lane.checked && p.demand.room(lane.host).Probe {
			if id, found := p.findProbe(lane); found {
				ids, room = append(ids, id), 0
				p.count(lane.host, 1)
			}
		}
		switch {
		case room <= 0:
			heap.Pop(&open)
			continue
		case !lane.checked:
			lane.checked = true
			corrected = corrected || len(lane.ahead) == 0 || lane.ahead[0] != lane.stored
		default:
			ids = append(ids, lane.head.id)
			p.count(lane.host, 1)
			lane.ahead = lane.ahead[1:]
			if len(lane.ahead) == 0 && !lane.exhausted {
				p.readAhead(lane, lane.read)
			}
		}
		if len(lane.ahead) == 0 {
			lane.head = position{}
			heap.Pop(&open)
		} else {
			lane.head = lane.ahead[0]
			heap.Fix(&open, 0)
		}
	}
	p.saveHeads(lanes)
	return ids, corrected
}

// readLanes returns the best lanes with room, as many as jobs are wanted, and
// the head of the next one: no job after that may be picked.
func (p *picker) readLanes() (lanes []*laneCursor, cutoff *position) {
	var lane laneCursor
	p.conn.Each(`SELECT id, host, priority, first_job FROM lanes INDEXED BY lanes_ready
		WHERE endpoint = ? AND first_job IS NOT NULL AND ready_at IS NULL ORDER BY priority DESC, first_job`,
		[]any{p.endpoint}, []any{&lane.id, &lane.host, sqlconn.Integer(&lane.head.priority), sqlconn.Integer(&lane.head.id)}, func() bool {
			if len(lanes) >= p.want(lane.head.priority) {
				cutoff = new(lane.head)
				return false
			}
			if p.room(&lane) > 0 {
				lane.stored = lane.head
				lanes = append(lanes, new(lane))
			}
			return true
		})
	return lanes, cutoff
}

const dueInLane = `SELECT priority, id FROM jobs INDEXED BY jobs_due
	WHERE lane = ?1 AND state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL`

// readFirst reads up to so many jobs of each lane, and leaves the lanes in the order of their ids.
func (p *picker) readFirst(lanes []*laneCursor, jobs int) {
	slices.SortFunc(lanes, func(a, b *laneCursor) int { return cmp.Compare(a.id, b.id) })
	ids := make([]int64, len(lanes))
	for i, lane := range lanes {
		ids[i] = lane.id
	}
	var (
		i     int
		pairs string
	)
	p.conn.Each(`SELECT k.key, (SELECT ifnull(group_concat(priority || ' ' || id), '') FROM (`+strings.Replace(dueInLane, "?1", "k.value", 1)+`
		ORDER BY priority DESC, id LIMIT ?2 + 0)) FROM json_each(?1) k`, []any{sqlconn.IDList(ids), jobs}, []any{&i, &pairs}, func() bool {
		var read []position
		for pair := range strings.SplitSeq(pairs, ",") {
			if priority, id, found := strings.Cut(pair, " "); found {
				read = append(read, position{parseInteger(priority), parseInteger(id)})
			}
		}
		slices.SortFunc(read, position.compare) // group_concat promises no order
		lanes[i].take(read, jobs)
		return true
	})
}

func parseInteger(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}

// readAhead reads up to so many further jobs.
func (p *picker) readAhead(lane *laneCursor, jobs int) {
	var (
		at   position
		read []position
	)
	p.conn.Each(dueInLane+` AND priority = ?2 AND id > ?3 UNION ALL `+dueInLane+` AND priority < ?2 ORDER BY priority DESC, id`,
		[]any{lane.id, lane.head.priority, lane.head.id}, []any{sqlconn.Integer(&at.priority), &at.id}, func() bool {
			read = append(read, at)
			return len(read) < jobs
		})
	lane.take(read, jobs)
}

// take takes the result of reading up to asked jobs.
func (lane *laneCursor) take(read []position, asked int) {
	lane.ahead, lane.read, lane.exhausted = read, lane.read+len(read), len(read) < asked
}

// findProbe returns the job that has failed least, so that each gets its turn. Among equals it
// prefers setbacks to tries, and the end of the lane, since broken URLs tend to stand together.
func (p *picker) findProbe(lane *laneCursor) (best int64, found bool) {
	var (
		id              int64
		progress, least Progress
	)
	p.conn.Each(`SELECT id, (SELECT progress FROM jobs j WHERE j.id = due.id)
		FROM (`+dueInLane+` ORDER BY priority, id DESC LIMIT 1000) due`, []any{lane.id}, []any{&id, &progress}, func() bool {
		if !found || cmp.Or(progress.Failures()-least.Failures(), progress.Tries-least.Tries) < 0 {
			best, least, found = id, progress, true
		}
		return least.Failures() > 0
	})
	return best, found
}

var setHeads = sqlconn.NewBulkStatement("id, priority, job",
	`UPDATE lanes SET priority = v.priority, first_job = v.job FROM ($rows) v WHERE lanes.id = v.id`)

func (p *picker) saveHeads(lanes []*laneCursor) {
	rows := p.conn.Bulk(setHeads)
	for _, lane := range lanes {
		if lane.head != lane.stored {
			rows.Integer(lane.id).Integer(lane.head.priority).Nonzero(lane.head.id)
		}
	}
	rows.Flush()
}
