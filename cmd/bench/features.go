package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// growth prints the medians of work at size and at ten times that.
func (b *bench) growth(name string, size int, work func(size int) (cost, error)) error {
	return growthOnce(name, size, func(n int) (cost, error) {
		return b.repeat(func() (cost, error) { return work(n) })
	})
}

// growthOnce is growth for work that cannot be done again.
func growthOnce(name string, size int, work func(size int) (cost, error)) error {
	small, err := work(size)
	var large cost
	if err == nil {
		large, err = work(10 * size)
	}
	if err != nil {
		row(name, count(size), "failed", "", "", "", "", "")
		return fmt.Errorf("%s: %w", name, err)
	}
	row(name, count(size), span(small.wall), span(large.wall), times(large.wall, small.wall), times(large.cpu, small.cpu),
		count(float64(10*size)/large.wall.Seconds()), megabytes(small.peak)+" to "+megabytes(large.peak))
	return nil
}

func (b *bench) features() error {
	header("Feature", "Pages", "Time", "At ten times", "Growth", "Of CPU", "Pages/s at ten times", "Peak memory")
	err := errors.Join(b.manyHosts(), b.fetchFeatures(), b.storedFeatures(), b.recordFeatures(), b.linkFeatures(), b.watchFeatures(), b.reports())
	note("Growth above 10× is faster than the work. Retention and the changed run have one round.")
	return err
}

func (b *bench) manyHosts() error {
	server, err := b.startProbe(0)
	if err != nil {
		return err
	}
	defer server.Close()
	over := func(hosts, pages int) (cost, error) {
		origins := make([]string, hosts)
		for n := range origins {
			origins[n] = server.origin(n)
		}
		return b.crawl(crawl{workload: b.site.list(set1k, pages, origins...), columns: direct})
	}
	return errors.Join(
		b.growth("1 KB pages on 10 hosts", b.sized(10_000), func(n int) (cost, error) { return over(10, n) }),
		b.growth("1 KB pages, each on its own host", b.sized(10_000), func(n int) (cost, error) { return over(n, n) }),
	)
}

// each requires that a query counts one row for each page.
func each(pages int, query string) func(*instance) error {
	return func(c *instance) error {
		found, err := c.number(query)
		if err == nil && found != pages {
			err = fmt.Errorf("%s gives %d, not %d", query, found, pages)
		}
		return err
	}
}

func (b *bench) fetchFeatures() error {
	plain := func(n int) crawl { return crawl{workload: b.site.list(set16k, n, b.nginx.origin), columns: direct} }
	pages := b.sized(2000)
	return errors.Join(
		b.growth("16 KB pages", pages, func(n int) (cost, error) { return b.crawl(plain(n)) }),
		b.growth("The same over TLS and HTTP/2", pages, func(n int) (cost, error) {
			return b.crawl(crawl{workload: b.site.list(set16k, n, b.nginx.tlsOrigin), columns: direct})
		}),
		b.growth("The same with robots.txt", pages, func(n int) (cost, error) {
			job := plain(n)
			job.settings.robots, job.inspect = true, each(1, "SELECT count(*) FROM robots")
			return b.crawl(job)
		}),
		b.growth("The same with three fields extracted", pages, func(n int) (cost, error) {
			job := plain(n)
			job.columns = columns{"endpoint, extract", `'direct', '{"title": "title", "link": "p a.reference@href", "name": "dt .sig-name"}'`}
			job.inspect = each(n, "SELECT count(*) FROM results WHERE extracted ->> 'title' LIKE 'Page %'")
			return b.crawl(job)
		}),
		b.growth("2 MB pages", b.sized(20), func(n int) (cost, error) {
			return b.crawl(crawl{workload: b.site.list(set2m, n, b.nginx.origin), columns: direct})
		}),
		b.growth("1 KB pages from a sitemap index", b.sized(5000), func(n int) (cost, error) {
			work, err := b.site.sitemap(b.site.list(set1k, n, b.nginx.origin), b.nginx.origin)
			if err != nil {
				return cost{}, err
			}
			return b.crawl(crawl{workload: work, columns: columns{"endpoint, sitemap, max_pages", fmt.Sprint("'direct', 1, ", 2*n+10)}})
		}),
	)
}

// finished returns a drained database of size jobs and one of ten times that, by their sizes.
func (b *bench) finished(size int, with settings, url string, jobs columns) (databases, error) {
	return b.bothSizes(size, func(c *instance, n int) error {
		if err := errors.Join(c.configure(with), c.queueSeries(n, url, jobs)); err != nil {
			return err
		}
		daemon, err := start(c.cli("run", "--drain", "--allow-private"))
		if err != nil {
			return err
		}
		const someJobsFailed = 4
		if _, err := daemon.wait(); err != nil && daemon.cmd.ProcessState.ExitCode() != someJobsFailed {
			return err
		}
		return each(n, "SELECT count(*) FROM results")(c)
	})
}

func (b *bench) storedFeatures() error {
	size := b.sized(1000)
	both, err := b.finished(size, settings{}, set16k.urlSQL(b.nginx.origin), direct)
	if err != nil {
		return err
	}
	return errors.Join(
		b.timeUses(size, both,
			byWriting("export --format jsonl --out", 100),
			byWriting("export --format jsonl --text --out", set16k.size),
			byWriting("export --format csv --out", 100),
			byWriting("export --format warc --out", set16k.size),
			byWriting("export --format files --out", set16k.size),
			byWriting("export --format markdown --out", 500),
			byWriting("backup", 1000),
		),
		growthOnce("Retention of every body and attempt", size, func(n int) (cost, error) {
			return both[n].expire("bodies_days = 1\nattempts_days = 1", "NOT EXISTS (SELECT 1 FROM attempts) AND NOT EXISTS (SELECT 1 FROM stored_pages)")
		}),
	)
}

// A report is a heading, or the SQL block that follows one.
var headingOrSQL = regexp.MustCompile("(?ms)^#+ ([^\n]+)|^```sql\n(.*?)^```")

// reports times each documented query on calls through two endpoints, ten batches and twenty hosts.
func (b *bench) reports() error {
	page, err := os.ReadFile(filepath.Join(repository, "docs", "reports.md"))
	if err != nil {
		return err
	}
	gateway, err := b.startSandbox(append([]string{"--page-size=1024"}, unlimited...)...)
	if err != nil {
		return err
	}
	defer gateway.kill()
	size := b.sized(5000)
	both, err := b.finished(size,
		settings{gateway: gateway.origin, foura: "[foura.single]\nconcurrency = 128\n[foura.proxy]\nconcurrency = 128"},
		`'https://shop' || (value % 20) || '.example/' || iif(value % 50 = 7, 'status/404?', 'product/') || value`,
		columns{"endpoint, batch", "iif(value % 3, 'single', 'proxy'), iif(value % 10, 'batch-' || (value % 10), 'site')"})
	if err != nil {
		return err
	}
	var heading string
	var outcomes []error
	for _, match := range headingOrSQL.FindAllStringSubmatch(string(page), -1) {
		if match[1] != "" {
			heading = match[1]
			continue
		}
		outcomes = append(outcomes, b.growth("Report: "+heading, size, func(n int) (cost, error) {
			shell := both[n].sqlite(mainDB)
			shell.Stdin = strings.NewReader(match[2])
			return measure(shell)
		}))
	}
	if len(outcomes) == 0 {
		return errors.New("docs/reports.md has no sql blocks")
	}
	return errors.Join(outcomes...)
}
