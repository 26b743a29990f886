package main

import (
	"errors"
	"fmt"
)

// runsGave requires that all of a schedule's runs were complete, and found this many changes.
func runsGave(runs, changes int) func(*instance) error {
	return func(c *instance) error {
		return errors.Join(
			each(runs, "SELECT count(*) FROM runs WHERE state = 'complete'")(c),
			each(changes, "SELECT count(*) FROM changes")(c))
	}
}

// watchFeatures uses a schedule on which one price of each page changes between two runs.
func (b *bench) watchFeatures() error {
	server, err := b.startProbe(0)
	if err != nil {
		return err
	}
	defer server.Close()
	size := b.sized(1000)
	b.site.stock(10)
	both, err := b.bothSizes(size, func(c *instance, pages int) error {
		if err := c.scheduleList(b.site.list(setShop, pages, server.origin(0)).urls, shopExtract); err != nil {
			return err
		}
		_, err := c.runSchedule(pages, 200)
		return err
	})
	if err != nil {
		return err
	}
	b.site.stock(11)
	err = growthOnce("A run in which every page has changed", size, func(n int) (cost, error) {
		used, err := both[n].runSchedule(n, 200)
		return used, errors.Join(err, runsGave(2, n)(both[n]))
	})
	if err != nil {
		return err
	}
	return errors.Join(
		b.timeUses(size, both,
			bySQL("all of `changes`", "SELECT * FROM changes", 0, 1),
			bySQL("the newest ten `changes`", "SELECT * FROM changes WHERE seq > (SELECT max(seq) - 10 FROM changes)", 1, 0),
			bySQL("`runs`", "SELECT * FROM runs", 2, 0),
			byWriting("export --changes --out", 50),
			byPage("a schedule", "/api/schedule?name=nightly", "nightly"),
		),
		growthOnce("Retention by `jobs_days` of a run", size, func(n int) (cost, error) {
			// The last run may stay, since the next is compared with it.
			used, err := both[n].expire("jobs_days = 1", "NOT EXISTS (SELECT 1 FROM jobs WHERE batch = (SELECT batch FROM runs ORDER BY id LIMIT 1))")
			return used, errors.Join(err, each(n, "SELECT count(*) FROM jobs WHERE batch = 'list'")(both[n]))
		}),
	)
}

// expire ages everything by a month, and times a daemon with these keys of [retention] from its start until gone is true.
func (c *instance) expire(keys, gone string) (cost, error) {
	earlier := func(column string) string {
		return fmt.Sprintf("%[1]s = strftime('%%Y-%%m-%%d %%H:%%M:%%f', %[1]s, '-30 days')", column)
	}
	err := errors.Join(
		run(c.sqlite(mainDB, "UPDATE attempts SET "+earlier("started_at"), "UPDATE endings SET "+earlier("ended_at")+", "+earlier("fetched_at"))),
		each(0, "SELECT "+gone)(c),
		c.configure(settings{foura: "[retention]\n" + keys}))
	if err != nil {
		return cost{}, err
	}
	return c.withDaemon(func(daemon *process) error { return daemon.until("retention's end", c.holds(gone)) })
}
