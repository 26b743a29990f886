package main

import (
	"fmt"
	"hash/crc32"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

func (b *bench) pages16k() error { return b.raceAll(set16k, 30_000) }

func (b *bench) pages1k() error { return b.raceAll(set1k, 60_000) }

// raceAll gives the durable peers only the first of the URLs, since they need a commit for each.
func (b *bench) raceAll(set pageSet, pages int) error {
	all := b.site.list(set, b.sized(pages), b.nginx.origin)
	few := b.site.list(set, b.sized(5000), b.nginx.origin)
	return b.race(
		b.crawldContender("crawld", crawl{workload: all, columns: direct}),
		b.peerContender("River", "river", few),
		b.peerContender("goqite", "goqite", few),
		b.peerContender("Colly, not durable", "colly", all),
		b.peerContender("net/http, storing nothing", "bare", all),
	)
}

func (b *bench) gateway() error {
	gateway, err := b.startSandbox(unlimited...)
	if err != nil {
		return err
	}
	defer gateway.kill()
	pages := b.sized(20_000)
	through, err := b.through(gateway, pages, productURL)
	if err != nil {
		return err
	}
	through.inspect = logWaits
	defer note("The limiter's ramp can bound the rate on `single`: in a first minute it allows only five unanswered calls " +
		"younger than 5 ms. So compare the CPU for a page. The progress lines say what held the pool back.")
	return b.race(
		b.crawldContender("crawld, single", through),
		b.crawldContender("crawld, direct", crawl{workload: b.site.list(set16k, pages, b.nginx.origin), columns: direct}),
	)
}

// hosts has nginx as its outbound proxy, which answers for any name itself. So no name
// is looked up, and more hosts do not mean more connections.
func (b *bench) hosts() error {
	var contenders []contender
	for _, hosts := range []int{b.sized(100_000), 10} {
		var work workload
		paths := b.site.list(set1k, b.sized(200_000), "")
		for n, path := range paths.urls {
			host := crc32.ChecksumIEEE(fmt.Append(nil, n)) % uint32(hosts)
			work.addSum(fmt.Sprintf("http://shop-%d.example%s", host, path), paths.want[path])
		}
		job := crawl{workload: work, columns: direct, settings: settings{proxy: b.nginx.origin}, inspect: logWaits}
		contenders = append(contenders, b.crawldContender("crawld, "+count(hosts)+" hosts", job))
	}
	return b.race(contenders...)
}

// logWaits says what held a run's pool back, which shows whether a limit or the CPU set its rate.
func logWaits(c *instance) error {
	waits, err := c.query(`SELECT group_concat(printf('%s %.1f s', bound_by, seconds), ', ')
		FROM (SELECT bound_by, sum(seconds) AS seconds FROM waits GROUP BY 1 ORDER BY 2 DESC)`)
	log.Printf("[held back by: %s]", waits)
	return err
}

// through describes a crawl on single. The sandbox generates its pages, so it is asked what each must hold.
// A slot rests after each call, so it takes hundreds of them for slots not to be the limit.
func (b *bench) through(gateway *sandbox, size int, urlOf func(int) string) (crawl, error) {
	pages := make([][]byte, size)
	var group errgroup.Group
	group.SetLimit(64)
	for n := range pages {
		group.Go(func() (err error) {
			var wait time.Duration
			if pages[n], wait, err = gateway.call(b.ctx, urlOf(n)); wait > 0 {
				return fmt.Errorf("a sandbox without ceilings refused %s", urlOf(n))
			}
			return err
		})
	}
	err := group.Wait()
	through := crawl{
		settings: settings{gateway: gateway.origin, foura: "[foura.single]\nconcurrency = 512"},
		columns:  single,
	}
	for n, page := range pages {
		through.add(urlOf(n), page)
	}
	return through, err
}

func (b *bench) disk() error {
	var whole workload
	var wholeBytes int
	err := walkHTML(b.html, func(name string, page []byte) error {
		if strings.HasSuffix(name, ".gz") { // nginx would send it as it is
			return nil
		}
		whole.add(b.nginx.origin+"/docs/"+name, page)
		wholeBytes += len(page)
		return nil
	})
	if err != nil {
		return err
	}
	header("HTML", "Pages", "Fetched", "On disk", "Share")
	weigh := func(name string, work workload, raw int) error {
		_, err := b.crawl(crawl{workload: work, columns: direct, inspect: func(c *instance) error {
			stored, err := c.bytesUnder("crawl*.db*")
			row(name, count(len(work.urls)), megabytes(int64(raw)), megabytes(stored), percent(float64(stored), float64(raw)))
			return err
		}})
		return err
	}
	if err := weigh("The documentation's own pages", whole, wholeBytes); err != nil {
		return err
	}
	pages := b.sized(10_000)
	return weigh("16 KB pieces of them", b.site.list(set16k, pages, b.nginx.origin), pages*set16k.size)
}
