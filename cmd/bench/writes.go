package main

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// slotRest is how long crawld leaves one of FourA's slots empty after a call.
const slotRest = 8 * time.Millisecond

// writes runs all its contenders side by side, since they mostly sleep and the kernel counts each one's bytes.
func (b *bench) writes() error {
	var tables [][]contender
	for _, rate := range []int{20, 4} {
		every := time.Second / time.Duration(rate)
		gateway, err := b.startSandbox("--single-slots=0", "--single-per-minute=0", fmt.Sprint("--single-latency=", 2*every-slotRest))
		if err != nil {
			return err
		}
		defer gateway.kill()
		contenders, err := b.paced(gateway, b.sized(60*rate), every)
		if err != nil {
			return err
		}
		tables = append(tables, contenders)
	}
	costs := make([][]cost, len(tables))
	var group errgroup.Group
	for t, contenders := range tables {
		costs[t] = make([]cost, len(contenders))
		for i, c := range contenders {
			group.Go(func() (err error) {
				if costs[t][i], err = c.round(); err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for t, contenders := range tables {
		header("Program", "Pages", "Pages/s", "Written a page", "Against "+contenders[0].name)
		for i, c := range contenders {
			used := costs[t][i]
			row(c.name, count(c.pages), fmt.Sprintf("%.1f", float64(c.pages)/used.wall.Seconds()),
				fmt.Sprintf("%.1f KB", float64(used.written)/float64(c.pages)/1000), times(used.written, costs[t][0].written))
		}
	}
	note("One round, from start to exit, so the last checkpoint counts. On `single` the pages are the sandbox's own.")
	return nil
}

// paced returns goqite and then crawld, each set to fetch a page at every interval.
func (b *bench) paced(gateway *sandbox, pages int, every time.Duration) ([]contender, error) {
	work := b.site.list(set16k, pages, b.nginx.origin)
	delayed := crawl{workload: work, columns: direct, settings: settings{foura: fmt.Sprintf("[hosts.\"127.0.0.1\"]\ndelay = %q", every)}}
	upgraded := delayed
	upgraded.settings.released = true
	through, err := b.through(gateway, pages, productURL)
	through.settings.foura = "[foura.single]\nconcurrency = 2\nper_minute = 100000"
	return []contender{
		b.peerContender("goqite", "goqite", work, fmt.Sprint("-every=", every)),
		b.crawldContender("crawld, `direct` with a host delay", delayed),
		b.crawldContender("The same on a database from 0.1.0", upgraded),
		b.crawldContender("crawld, `single` with two slots", through),
	}, err
}
