package main

import (
	"errors"
	"fmt"
	"time"

	"crawld/cmd/bench/fields"
)

// lastRun picks the results of the schedule's latest run.
const lastRun = "batch = (SELECT last_batch FROM schedules)"

// schedule adds the instance's one schedule, which runs only through runSchedule.
func (c *instance) schedule(with columns) error {
	return run(c.sqlite(mainDB, fmt.Sprintf("INSERT INTO schedules (name, cron, %s) VALUES ('nightly', '@yearly', %s)", with.names, with.values)))
}

// scheduleList has the schedule repeat urls. The list itself is dated so that it is never fetched.
func (c *instance) scheduleList(urls []string, extract string) error {
	if err := c.queue(urls, columns{"endpoint, batch, run_at, extract", "'direct', 'list', '2999-01-01', '" + extract + "'"}); err != nil {
		return err
	}
	if _, err := c.drain(); err != nil {
		return err
	}
	return c.schedule(columns{"repeat_batch", "'list'"})
}

// runSchedule drains one run, and requires that it got status for all of its pages.
func (c *instance) runSchedule(pages, status int) (cost, error) {
	// A run's batch is named by its second.
	if err := errors.Join(sleep(c.ctx, time.Second), run(c.sqlite(mainDB, "UPDATE schedules SET next_run_at = datetime('now')"))); err != nil {
		return cost{}, err
	}
	used, err := c.drain()
	if err != nil {
		return used, err
	}
	return used, each(pages, fmt.Sprintf("SELECT count(*) FROM results WHERE %s AND status = %d AND extracted IS NOT NULL", lastRun, status))(c)
}

// nights returns the costs of a schedule's first run and of its second, in which no page has changed.
func (b *bench) nights(pages int, prepare, inspect func(*instance) error) (first, second cost, err error) {
	c, err := b.newInstance(settings{})
	if err != nil {
		return first, second, err
	}
	defer c.remove()
	if err := prepare(c); err != nil {
		return first, second, err
	}
	if first, err = c.runSchedule(pages, 200); err != nil {
		return first, second, err
	}
	if second, err = c.runSchedule(pages, 304); err != nil {
		return first, second, err
	}
	return first, second, errors.Join(inspect(c), runsGave(2, 0)(c))
}

func (b *bench) recrawl() error {
	listed, err1 := b.realPages(b.sized(500_000_000))
	linked, err2 := b.site.linked(b.sized(5000), b.nginx.origin)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	header("Schedule", "Pages", "First fetch", "Its CPU a page", "All 304s", "Its CPU a page", "CPU against the first")
	for _, kind := range []struct {
		name             string
		pages            int
		prepare, inspect func(*instance) error
	}{
		{
			"A list of real pages", len(listed.want),
			func(c *instance) error { return c.scheduleList(listed.urls, fields.Extract) },
			func(c *instance) error { return listed.check(c.extracted(lastRun)) },
		},
		{
			"Following links through 16 KB pages", len(linked.want),
			func(c *instance) error {
				follow := following(len(linked.want))
				return c.schedule(columns{"url, extract, " + follow.names, fmt.Sprintf("'%s', '%s', %s", linked.urls[0], fields.Extract, follow.values)})
			},
			everyPageLinks(2 * len(linked.want)),
		},
	} {
		var firsts []cost
		second, err := b.repeat(func() (cost, error) {
			first, second, err := b.nights(kind.pages, kind.prepare, kind.inspect)
			firsts = append(firsts, first)
			return second, err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		first := medianCost(firsts)
		row(kind.name, count(kind.pages), span(first.wall), cpuEach(first, kind.pages),
			span(second.wall), cpuEach(second, kind.pages), times(second.cpu, first.cpu))
	}
	return nil
}
