package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// databases are like ones of a size and of ten times that, by their pages.
type databases map[int]*instance

func (b *bench) bothSizes(size int, fill func(c *instance, pages int) error) (databases, error) {
	both := databases{}
	for _, n := range []int{size, 10 * size} {
		c, err := b.newInstance(settings{})
		if err == nil {
			err = fill(c, n)
		}
		if err != nil {
			return nil, err
		}
		both[n] = c
	}
	return both, nil
}

// A use is one way to read or change a database of so many pages.
type use struct {
	name string
	run  func(c *instance, pages int) (cost, error)
}

func (b *bench) timeUses(size int, both databases, uses ...use) error {
	var failures []error
	for _, u := range uses {
		failures = append(failures, b.growth(u.name, size, func(n int) (cost, error) { return u.run(both[n], n) }))
	}
	return errors.Join(failures...)
}

// bySQL times a query that must print at least least lines, and eachPage more for each page.
func bySQL(name, query string, least, eachPage int) use {
	return use{"SQL: " + name, func(c *instance, pages int) (cost, error) {
		var out strings.Builder
		shell := c.sqlite(mainDB, query)
		shell.Stdout = &out
		used, err := measure(shell)
		if lines := strings.Count(out.String(), "\n"); err == nil && lines < least+eachPage*pages {
			err = fmt.Errorf("gave only %d rows for %d pages", lines, pages)
		}
		return used, err
	}}
}

// byWriting times a command that ends in a path, to which it must write at least eachPage bytes for each page.
func byWriting(line string, eachPage int) use {
	return use{"`" + strings.TrimSuffix(line, " --out") + "`", func(c *instance, pages int) (cost, error) {
		defer os.RemoveAll(c.path("out"))
		used, err := measure(c.cli(strings.Fields(line + " out")...))
		if err != nil {
			return used, err
		}
		written, err := c.bytesUnder("out")
		if err == nil && written < int64(pages*eachPage) {
			err = fmt.Errorf("wrote only %d bytes for %d pages", written, pages)
		}
		return used, err
	}}
}

// byPage times one request of the status page to a daemon that has just started. The answer must hold want.
func byPage(name, path, want string) use {
	return use{"Page: " + name, func(c *instance, _ int) (used cost, err error) {
		address, err := freeAddress()
		if err = errors.Join(err, c.configure(settings{top: fmt.Sprintf("listen = %q", address)})); err != nil {
			return used, err
		}
		whole, err := c.withDaemon(func(daemon *process) error {
			if err := daemon.untilListening(address); err != nil {
				return err
			}
			const startUp = 200 * time.Millisecond
			err1 := sleep(c.ctx, startUp)
			cpuBefore, err2 := daemon.cpuSoFar()
			begun := time.Now()
			answer, err3 := ask(http.MethodGet, "http://"+address+path)
			used.wall = time.Since(begun)
			cpu, err4 := daemon.cpuSoFar()
			used.cpu = cpu - cpuBefore
			if err3 == nil && !strings.Contains(string(answer), want) {
				err3 = fmt.Errorf("%s lacks %q", path, want)
			}
			return errors.Join(err1, err2, err3, err4)
		})
		used.peak = whole.peak
		return used, err
	}}
}

func (b *bench) linkFeatures() error {
	size := b.sized(1000)
	both, err := b.bothSizes(size, func(c *instance, pages int) error {
		work, err := b.site.linked(pages, b.nginx.origin)
		if err == nil {
			err = c.queue(work.urls, following(pages))
		}
		if err == nil {
			_, err = c.drain()
		}
		return errors.Join(err, everyPageLinks(pages)(c))
	})
	if err != nil {
		return err
	}
	return b.timeUses(size, both,
		bySQL("all of `links`", "SELECT * FROM links", 0, 1),
		bySQL("one page's `links`", "SELECT * FROM links WHERE job_id = 2", 1, 0),
		bySQL("the `links` to one page", "SELECT job_id FROM links WHERE target_id = 2", 1, 0),
		bySQL("`links` by their target's status", "SELECT status, count(*) FROM results r JOIN links l ON l.target_id = r.job_id GROUP BY 1", 1, 0),
		byPage("a crawl's first job", "/api/jobs/1", "/0.html"),
		byPage("a search for a URL", "/api/jobs?q=/0.html", "/0.html"),
	)
}

// shopExtract reads the records of setShop.
const shopExtract = `{"title": "title", "tiles": {"each": ".tile", "key": "url",
	"fields": {"name": "h3", "price": ".price | number", "url": "a@href | url"}}}`

func (b *bench) recordFeatures() error {
	server, err := b.startProbe(0)
	if err != nil {
		return err
	}
	defer server.Close()
	b.site.stock(10)
	size := b.sized(1000)
	both, err := b.bothSizes(size, func(c *instance, pages int) error {
		err := c.queueSeries(pages, setShop.urlSQL(server.origin(0)), columns{"endpoint, batch, extract", "'direct', 'shop', '" + shopExtract + "'"})
		if err == nil {
			_, err = c.drain()
		}
		return err
	})
	if err != nil {
		return err
	}
	readings := 0
	return b.timeUses(size, both,
		bySQL("all of `items`", "SELECT * FROM items", 0, tilesOnAPage),
		bySQL("one page's `items`", "SELECT * FROM items WHERE job_id = 2", tilesOnAPage, 0),
		byWriting("export --items tiles --format jsonl --out", 50*tilesOnAPage),
		byWriting("export --items tiles --format csv --out", 50*tilesOnAPage),
		byPage("a job's fields", "/api/jobs/2", "item-0"),
		byPage("the batches", "/api/batches", "shop"),
		use{"`extract`", func(c *instance, pages int) (cost, error) {
			readings++
			field := fmt.Sprint("title", readings) // a new one, so that each round has to store it
			used, err := measure(c.cli("extract", "--batch", "shop", "--extract", strings.Replace(shopExtract, "title", field, 1)))
			return used, errors.Join(err, each(pages, "SELECT count(*) FROM results WHERE extracted ->> '"+field+"' LIKE 'Page %'")(c))
		}},
	)
}
