package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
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
			cpuEach(used, c.pages), megabytes(used.peak),
			times(rate(0, medianCost(rounds[0])), rate(i, used)))
	}
	return nil
}

// crawl is one `crawld run --drain` on a new database.
type crawl struct {
	workload
	settings settings
	columns  columns
	// stored, if set, reads what is checked in place of the bodies.
	stored func(*instance) reader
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
	stored := readDB(c.path(mainDB), "SELECT url, size, data FROM stored_pages WHERE url NOT LIKE '%.xml'")
	if job.stored != nil {
		stored = job.stored(c)
	}
	if err == nil {
		err = job.check(stored)
	}
	if err == nil && job.inspect != nil {
		err = job.inspect(c)
	}
	return used, err
}

func (b *bench) crawldContender(name string, job crawl) contender {
	return contender{name, len(job.want), func() (cost, error) { return b.crawl(job) }}
}

func (b *bench) peerContender(name, peer string, work workload, flags ...string) contender {
	return contender{name, len(work.want), func() (cost, error) {
		dir, err := os.MkdirTemp(b.scratch, peer)
		if err != nil {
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
		used, err := measure(b.command(b.peer, slices.Concat(flags, []string{"run", peer, dir})...))
		if err != nil {
			return cost{}, err
		}
		if peer == "river" || peer == "goqite" {
			return used, work.check(readDB(filepath.Join(dir, "pages.db"), "SELECT url, length(body), body FROM pages"))
		}
		return used, work.check(readLog(filepath.Join(dir, "pages.log"), peer == "colly"))
	}}
}
