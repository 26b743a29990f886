package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// contender fetches a workload once for each call of round, and checks what it stored.
type contender struct {
	name  string
	pages int
	round func() (cost, error)
}

// race runs the contenders in turn, round by round, so that drift in the
// machine's speed falls on all alike. Ratios are of the first to each.
func (b *bench) race(contenders ...contender) error {
	rounds := make([][]cost, len(contenders))
	for range b.rounds {
		for i, c := range contenders {
			used, err := c.round()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			rounds[i] = append(rounds[i], used)
		}
	}
	rate := func(i int, used cost) float64 { return float64(contenders[i].pages) / used.wall.Seconds() }
	header("Program", "Pages", "Pages/s", "Range", "CPU a page", "Peak memory", contenders[0].name+" against it")
	for i, c := range contenders {
		used := medianCost(rounds[i])
		slices.SortFunc(rounds[i], func(a, b cost) int { return int(b.wall - a.wall) })
		row(c.name, count(c.pages), count(rate(i, used)),
			count(rate(i, rounds[i][0]))+" to "+count(rate(i, rounds[i][b.rounds-1])),
			count(int64(used.cpu/time.Microsecond)/int64(c.pages))+" µs", megabytes(used.peak),
			times(rate(0, medianCost(rounds[0])), rate(i, used)))
	}
	return nil
}

// crawl is one `crawld run --drain` on a new database.
type crawl struct {
	workload
	settings settings
	columns  columns
	// inspect, if set, runs after the pages were checked.
	inspect func(*instance) error
}

func (b *bench) crawl(job crawl) (cost, error) {
	c, err := b.newInstance(job.settings)
	if err != nil {
		return cost{}, err
	}
	defer c.remove()
	if err := c.queue(job.urls, job.columns); err != nil {
		return cost{}, err
	}
	used, err := c.drain()
	if err == nil {
		err = job.check(readDB(c.path(mainDB), "SELECT url, size, data FROM stored_pages WHERE url NOT LIKE '%.xml'"))
	}
	if err == nil && job.inspect != nil {
		err = job.inspect(c)
	}
	return used, err
}

func (b *bench) crawldContender(name string, job crawl) contender {
	return contender{name, len(job.want), func() (cost, error) { return b.crawl(job) }}
}

func (b *bench) peerContender(name, peer string, work workload) contender {
	dir := filepath.Join(b.scratch, peer)
	stored := readLog(filepath.Join(dir, "pages.log"), peer != "bare")
	if peer == "river" || peer == "goqite" {
		stored = readDB(filepath.Join(dir, "pages.db"), "SELECT url, length(body), body FROM pages")
	}
	return contender{name, len(work.want), func() (cost, error) {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return cost{}, err
		}
		defer os.RemoveAll(dir)
		if err := writeURLs(dir, work.urls); err != nil {
			return cost{}, err
		}
		if err := run(b.command(b.peer, "fill", peer, dir)); err != nil {
			return cost{}, err
		}
		syscall.Sync()
		used, err := measure(b.command(b.peer, "run", peer, dir))
		if err != nil {
			return cost{}, err
		}
		return used, work.check(stored)
	}}
}
