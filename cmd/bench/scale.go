package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// visit is what one start of the daemon on a full database measured.
type visit struct {
	daemon    cost
	rate      float64
	firstCall time.Duration
	reads     []time.Duration // in the order of reads
}

// reads are timed beside the daemon while it fetches at full speed.
var reads = []struct {
	name string
	run  func(c *instance, page string) (cost, error)
}{
	{"`crawld status`", func(c *instance, _ string) (cost, error) { return measure(c.cli("status")) }},
	{"The `pools` view", func(c *instance, _ string) (cost, error) { return measure(c.sqlite(mainDB, "SELECT * FROM pools")) }},
	{"The newest 50 of `activity`", func(c *instance, _ string) (cost, error) {
		return measure(c.sqlite(mainDB, "SELECT * FROM activity LIMIT 50"))
	}},
	{"The status page and its data", func(_ *instance, page string) (cost, error) {
		begun := time.Now()
		for _, path := range []string{"/", "/api/status", "/api/activity"} {
			if _, err := ask(http.MethodGet, page+path); err != nil {
				return cost{}, err
			}
		}
		return cost{wall: time.Since(begun)}, nil
	}},
}

func (b *bench) scale() error {
	smallJobs := min(100_000, b.jobs)
	pages := min(b.sized(50_000), smallJobs/2, b.jobs/(4*b.rounds))
	large, server, err := b.largeDatabase(pages * b.rounds)
	if err != nil {
		return err
	}
	defer server.Close()

	var visits [2][]visit
	for range b.rounds {
		small, err := b.newInstance(settings{})
		if err == nil {
			err = small.grow(smallJobs, server.origin(0))
		}
		if err != nil {
			return err
		}
		for i, c := range []*instance{small, large} {
			measured, err := c.visit(server, pages)
			if err != nil {
				return err
			}
			visits[i] = append(visits[i], measured)
		}
		small.remove()
	}

	header("Queued jobs, and as many finished", count(smallJobs), count(b.jobs), "Ratio")
	compare := func(name string, show func(float64) string, of func(visit) float64) {
		small, large := median(visits[0], of), median(visits[1], of)
		row(name, show(small), show(large), times(large, small))
	}
	asSpan := func(ns float64) string { return span(time.Duration(ns)) }
	compare("1 KB pages/s, over "+count(pages), count[float64], func(v visit) float64 { return v.rate })
	compare("Peak memory", func(n float64) string { return megabytes(int64(n)) }, func(v visit) float64 { return float64(v.daemon.peak) })
	compare("First call after a start", asSpan, func(v visit) float64 { return float64(v.firstCall) })
	for i, read := range reads {
		compare(read.name, asSpan, func(v visit) float64 { return float64(v.reads[i]) })
	}
	// Hashes are merged into their index 200,000 at a time, which few short runs reach.
	longPages := min(10*pages, b.jobs/4)
	long, err := large.visit(server, longPages)
	if err != nil {
		return err
	}
	note("Over %s pages the large one kept up %s a second, in %s.", count(longPages), count(long.rate), megabytes(long.daemon.peak))
	size, err := large.bytesUnder(mainDB)
	note("The large database is %s, in whatever part the page cache holds. Reads are timed while the daemon fetches.", megabytes(size))
	return err
}

// largeDatabase builds the database, or takes it from -keep if it has this schema and
// still nearly all of its queue. Its URLs name a port, so the probe comes with it.
func (b *bench) largeDatabase(pages int) (*instance, *probe, error) {
	fresh, err := b.newInstance(settings{})
	if err != nil {
		return nil, nil, err
	}
	dir := fresh.dir
	if b.keep != "" {
		schema, err := fresh.query("SELECT sql FROM sqlite_schema")
		if err != nil {
			return nil, nil, err
		}
		dir = filepath.Join(absolute(b.keep), fmt.Sprintf("jobs-%d-schema-%08x", b.jobs, crc32.ChecksumIEEE([]byte(schema))))
	}
	kept := &instance{bench: b, dir: dir}
	if origin, err := os.ReadFile(kept.path("complete")); err == nil {
		queued, err := kept.number("SELECT queued FROM pools WHERE endpoint = 'direct'")
		if address, bad := url.Parse(string(origin)); err == nil && bad == nil && queued >= max(b.jobs*9/10, 2*pages) {
			port, _ := strconv.Atoi(address.Port())
			server, err := b.startProbe(port)
			if err != nil {
				return nil, nil, fmt.Errorf("the jobs in %s need their port: free it, or delete the folder: %w", dir, err)
			}
			return kept, server, nil
		}
	}

	log.Printf("[building %s]", dir)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, nil, err
	}
	c, err := b.instanceAt(dir, settings{})
	if err != nil {
		return nil, nil, err
	}
	server, err := b.startProbe(0)
	if err != nil {
		return nil, nil, err
	}
	if err = c.grow(b.jobs, server.origin(0)); err == nil {
		err = os.WriteFile(c.path("complete"), []byte(server.origin(0)), 0o600)
	}
	if err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	return c, server, nil
}

// visit starts the daemon, times it from its first request over pages more, then times the reads.
func (c *instance) visit(server *probe, pages int) (result visit, err error) {
	page, err1 := freeAddress()
	err2 := c.configure(settings{top: fmt.Sprintf("listen = %q", page)})
	lastSeq, err3 := c.number("SELECT max(seq) FROM results")
	if err := errors.Join(err1, err2, err3); err != nil {
		return result, err
	}
	syscall.Sync()
	before := len(server.seen(set1k))
	result.daemon, err = c.withDaemon(func(daemon *process) error {
		first, err := server.await(daemon, set1k, before)
		if err != nil {
			return err
		}
		last, err := server.await(daemon, set1k, before+pages)
		if err != nil {
			return err
		}
		result.firstCall, result.rate = first.Sub(daemon.started), float64(pages)/last.Sub(first).Seconds()
		for _, read := range reads {
			used, err := read.run(c, "http://"+page)
			if err != nil {
				return err
			}
			result.reads = append(result.reads, used.wall)
		}
		return nil
	})
	if err != nil {
		return result, err
	}

	stored, fetched := 0, len(server.seen(set1k))-before
	query := fmt.Sprint("SELECT p.url, size, data FROM results r JOIN stored_pages p USING (job_id) WHERE seq > ", lastSeq)
	err = readDB(c.path(mainDB), query)(func(url string, sum uint32) error {
		if stored++; sum != crc32.ChecksumIEEE(c.site.pages[set1k.name+"/"+filepath.Base(url)]) {
			return fmt.Errorf("%s was stored with the wrong bytes", url)
		}
		return nil
	})
	if err == nil && stored != fetched {
		err = fmt.Errorf("%d pages were fetched, but %d stored", fetched, stored)
	}
	return result, err
}
