package report

import (
	"time"

	"crawld/store"
)

// Counting jobs host by host stops at this many for each pool.
const overviewMaxByHost = 200_000

// Pace is what there is to go by in telling when a pool's backlog will end.
type Pace struct {
	// Calls are its latest that were sent and not refused, newest first.
	Calls []RecentCall
	// Starts counts the calls of the last two minutes that were not refused, oldest first.
	Starts []SecondTotal
	// Hosts are those that have due jobs. HostsUncounted means that there were too many
	// hosts or jobs, so that some hosts or their Jobs are missing.
	Hosts          []HostBacklog
	HostsUncounted bool
	// LastRetryAt is when the last of the retries that wait is due.
	LastRetryAt store.Time
	// Grows is whether jobs at the head of the queue will queue or release others.
	Grows bool
}

// RecentCall is a call as a sample of those to come.
type RecentCall struct {
	Batch, Host   string
	StartedAt     store.Time `db:"started_at"`
	DurationMS    int64      `db:"duration_ms"`
	CreditsBilled int        `db:"credits_billed"`
	// Retry means that its job has had a call before, and Final that it needed no further one.
	Retry, Final bool
	// Moved means that its job has fallen back from one endpoint to another.
	Moved bool
}

// SecondTotal counts the calls that started in one second.
type SecondTotal struct {
	Second store.Time
	Calls  int
}

// HostBacklog counts a host's jobs that are due or leased. ReadyAt is set while it rests.
type HostBacklog struct {
	Host    string
	Jobs    int
	ReadyAt store.Time `db:"ready_at"`
	Trouble bool
}

// FourA's calls are sampled apart, since a fast direct pool would crowd them out.
const overviewCalls = `
	SELECT a.endpoint, ifnull(j.batch, '') AS batch, ifnull(j.host, '') AS host, started_at, duration_ms, credits_billed,
		j.state NOT IN ('queued', 'leased') AND NOT EXISTS (SELECT 1 FROM attempts b WHERE b.job_id = j.id AND b.id > a.id) AS final,
		EXISTS (SELECT 1 FROM attempts b WHERE b.job_id = j.id AND b.id < a.id AND b.outcome <> 'rate_limit') AS retry,
		ifnull(j.pool <> a.endpoint OR j.fallback <> '' AND j.pool <> lower(j.endpoint), 0) AS moved
	FROM (
		SELECT * FROM (SELECT id, endpoint, job_id, outcome, started_at, duration_ms, credits_billed
			FROM attempts ORDER BY id DESC LIMIT 200) WHERE endpoint = 'direct'
		UNION ALL
		SELECT * FROM (SELECT id, endpoint, job_id, outcome, started_at, duration_ms, credits_billed
			FROM attempts WHERE endpoint <> 'direct' ORDER BY started_at DESC LIMIT 400)
	) a CROSS JOIN jobs j ON j.id = a.job_id
	WHERE duration_ms IS NOT NULL AND outcome NOT IN ('rate_limit', 'blocked') ORDER BY started_at DESC`

// busyLanes lists up to ?2 lanes of the endpoint ?1 that may have due jobs.
const busyLanes = `
	WITH busy AS MATERIALIZED (
		SELECT id, host, ready_at, trouble FROM lanes INDEXED BY lanes_resting WHERE endpoint = ?1 AND ready_at IS NOT NULL
		UNION ALL
		SELECT id, host, ready_at, trouble FROM lanes WHERE endpoint = ?1 AND first_job IS NOT NULL AND ready_at IS NULL
		LIMIT ?2
	)`

const dueInBusyLane = `FROM jobs INDEXED BY jobs_due
	WHERE lane = busy.id AND state = 'queued' AND lane IS NOT NULL AND wake_at IS NULL AND hold IS NULL`

const overviewHosts = busyLanes + `
	SELECT host, ready_at, trouble IS NOT NULL AS trouble,
		iif(?3, (SELECT count(*) ` + dueInBusyLane + `), EXISTS (SELECT 1 ` + dueInBusyLane + `)) AS jobs
	FROM busy`

const overviewLeased = `SELECT host, count(*) AS jobs FROM jobs INDEXED BY jobs_leased
	WHERE state = 'leased' AND pool = ? AND host IS NOT NULL GROUP BY host`

const findsMore = `depth > 0 OR sitemap = 1 OR next <> '' OR assets = 1 AND role IS NULL`

const overviewGrows = busyLanes + `
	SELECT EXISTS (SELECT 1 FROM holds WHERE awaits = 'first_job')
		OR EXISTS (SELECT 1 FROM busy CROSS JOIN jobs ON jobs.id IN (SELECT id ` + dueInBusyLane + ` LIMIT 10) WHERE ` + findsMore + `)
		OR EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_leased WHERE state = 'leased' AND pool = ?1 AND (` + findsMore + `))`

const overviewLastRetry = `
	SELECT max(wake_at) FROM (SELECT pool, wake_at, run_at, hold FROM jobs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT ?2)
	WHERE pool = ?1 AND wake_at IS NOT run_at AND hold IS NULL`

// readPaces returns each endpoint's pace.
func readPaces(r *readBatch, queued []QueuedJobs, now time.Time) map[string]Pace {
	var (
		calls []struct {
			Endpoint string
			RecentCall
		}
		starts []struct {
			Endpoint string
			SecondTotal
		}
	)
	r.all(&calls, overviewCalls)
	r.all(&starts, `SELECT endpoint, second, calls FROM second_calls WHERE second > ? AND calls > 0 ORDER BY second`,
		store.At(now.Add(-2*time.Minute)))
	paces := map[string]Pace{}
	for _, pool := range queued {
		if pool.Endpoint != "" && pool.Backlog > 0 {
			paces[pool.Endpoint] = readBacklog(r, pool)
		}
	}
	for _, call := range calls {
		pace := paces[call.Endpoint]
		pace.Calls = append(pace.Calls, call.RecentCall)
		paces[call.Endpoint] = pace
	}
	for _, second := range starts {
		pace := paces[second.Endpoint]
		pace.Starts = append(pace.Starts, second.SecondTotal)
		paces[second.Endpoint] = pace
	}
	return paces
}

func readBacklog(r *readBatch, pool QueuedJobs) (pace Pace) {
	var lanes, leased []HostBacklog
	counted := pool.Backlog <= overviewMaxByHost
	r.all(&lanes, overviewHosts, pool.Endpoint, overviewMaxLanes, counted)
	r.all(&leased, overviewLeased, pool.Endpoint)
	places := map[string]int{}
	for _, lane := range append(lanes, leased...) {
		if i, listed := places[lane.Host]; listed {
			pace.Hosts[i].Jobs += lane.Jobs
		} else if lane.Jobs > 0 {
			places[lane.Host], pace.Hosts = len(pace.Hosts), append(pace.Hosts, lane)
		}
	}
	if !counted && len(pace.Hosts) == 1 {
		pace.Hosts[0].Jobs, counted = pool.Backlog, true
	}
	pace.HostsUncounted = !counted || len(lanes) == overviewMaxLanes
	r.one(&pace.Grows, overviewGrows, pool.Endpoint, 50)
	r.one(&pace.LastRetryAt, overviewLastRetry, pool.Endpoint, overviewMaxParked)
	return pace
}
