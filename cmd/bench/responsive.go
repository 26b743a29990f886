package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"time"
)

// watched runs work beside a daemon that has shown itself ready by fetching a page from the probe.
// prepare runs before the daemon starts.
func (b *bench) watched(with settings, prepare func(*instance, *probe) error, work func(*instance, *probe, *process) error) error {
	server, err := b.startProbe(0)
	if err != nil {
		return err
	}
	defer server.Close()
	c, err := b.newInstance(with)
	if err != nil {
		return err
	}
	defer c.remove()
	if prepare != nil {
		if err := prepare(c, server); err != nil {
			return err
		}
	}
	if err := c.queueSeries(1, set16k.urlSQL(server.origin(0)), direct); err != nil {
		return err
	}
	_, err = c.withDaemon(func(daemon *process) error {
		if _, err := server.await(daemon, set16k, 0); err != nil {
			return err
		}
		return work(c, server, daemon)
	})
	return err
}

// feeding is one feed's times. All but accepted and pause count from the feeder's exit.
type feeding struct {
	accepted, firstFetch, takenIn, pause time.Duration
	peak                                 int64
}

func (b *bench) feed() error {
	urls := b.sized(1_000_000)
	header("Feeder", "URLs", "Accepted in", "Its peak memory", "Then first fetched after", "All are jobs after", "Longest gap in other work")
	for _, feeder := range []struct {
		name    string
		command func(*instance) *exec.Cmd
	}{
		{"`sqlite3 .import`", func(c *instance) *exec.Cmd { return c.importing("INSERT INTO urls SELECT url FROM list") }},
		{"`crawld add`", func(c *instance) *exec.Cmd { return c.cli("add", "urls.txt") }},
	} {
		rounds := make([]feeding, b.rounds)
		for i := range rounds {
			if err := b.feedOnce(urls, feeder.command, &rounds[i]); err != nil {
				return err
			}
		}
		row(feeder.name, count(urls),
			span(median(rounds, func(f feeding) time.Duration { return f.accepted })),
			megabytes(median(rounds, func(f feeding) int64 { return f.peak })),
			span(median(rounds, func(f feeding) time.Duration { return f.firstFetch })),
			span(median(rounds, func(f feeding) time.Duration { return f.takenIn })),
			span(median(rounds, func(f feeding) time.Duration { return f.pause })))
	}
	note("Other work is a second host, fetched every 20 ms. A time below zero is before the feeder's exit, after its commit.")
	return nil
}

func (b *bench) feedOnce(count int, feeder func(*instance) *exec.Cmd, result *feeding) error {
	const otherJobs = 10_000
	prepare := func(c *instance, server *probe) error {
		urls := make([]string, count)
		for n := range urls {
			urls[n] = set1k.url(server.origin(0), n)
		}
		return errors.Join(writeURLs(c.dir, urls), c.queueSeries(otherJobs, setTiny.urlSQL(server.origin(1)), direct))
	}
	paced := settings{foura: "[hosts.\"127.0.0.2\"]\ndelay = \"20ms\""}
	return b.watched(paced, prepare, func(c *instance, server *probe, daemon *process) error {
		before := len(server.seen(setTiny))
		last := time.Now()
		used, err := measure(feeder(c))
		if err != nil {
			return err
		}
		exited := time.Now()
		first, err := server.await(daemon, set1k, 0)
		if err != nil {
			return err
		}
		err = daemon.until("the intake's end", c.holds(fmt.Sprint("sum(jobs) > ", count+otherJobs, " FROM batches")))
		*result = feeding{accepted: used.wall, peak: used.peak, firstFetch: first.Sub(exited), takenIn: time.Since(exited)}
		for _, arrival := range server.seen(setTiny)[before:] {
			result.pause, last = max(result.pause, arrival.Sub(last)), arrival
		}
		result.pause = max(result.pause, time.Since(last))
		return err
	})
}

func (b *bench) latency() error {
	return b.watched(settings{}, nil, func(c *instance, server *probe, daemon *process) error {
		var whole, shell []time.Duration
		for n := range b.sized(200) {
			// Uneven gaps, so that inserts meet any timer of the daemon's at every phase.
			if err := sleep(b.ctx, 20*time.Millisecond+rand.N(60*time.Millisecond)); err != nil {
				return err
			}
			begun := time.Now()
			used, err := measure(c.sqlite(inboxDB, fmt.Sprintf("INSERT INTO jobs (url) VALUES ('%s')", set1k.url(server.origin(0), n))))
			if err != nil {
				return err
			}
			arrival, err := server.await(daemon, set1k, n)
			if err != nil {
				return err
			}
			whole, shell = append(whole, arrival.Sub(begun)), append(shell, used.wall)
		}
		header("From starting `sqlite3` to", "Inserts", "Median", "90%", "99%", "Longest")
		for i, spans := range [][]time.Duration{whole, shell} {
			row([]string{"The request's arrival", "Its own exit"}[i], count(len(spans)),
				span(quantile(spans, 0.5)), span(quantile(spans, 0.9)), span(quantile(spans, 0.99)), span(quantile(spans, 1)))
		}
		return nil
	})
}

func (b *bench) idle() error {
	window := max(time.Second, time.Duration(b.sized(10_000))*time.Millisecond)
	header("Future-dated jobs", "Watched for", "Share of a core", "Bytes written", "Resident memory")
	for _, future := range []int{0, b.sized(1_000_000)} {
		prepare := func(c *instance, server *probe) error {
			return c.queueSeries(future, set1k.urlSQL(server.origin(0)), columns{"run_at", "datetime('now', '+1 day', value || ' seconds')"})
		}
		err := b.watched(settings{}, prepare, func(c *instance, _ *probe, daemon *process) error {
			if err := daemon.until("the one job's end", c.holds("count(*) FROM results")); err != nil {
				return err
			}
			const settle = 3 * time.Second // for the last checkpoint and gauges
			if err := sleep(b.ctx, settle); err != nil {
				return err
			}
			cpuBefore, err1 := daemon.cpuSoFar()
			writtenBefore, err2 := daemon.counter("io", "write_bytes")
			err3 := sleep(b.ctx, window)
			cpu, err4 := daemon.cpuSoFar()
			written, err5 := daemon.counter("io", "write_bytes")
			resident, err6 := daemon.counter("status", "VmRSS")
			if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
				return err
			}
			row(count(future), span(window), fmt.Sprintf("%.3f%%", 100*(cpu-cpuBefore).Seconds()/window.Seconds()),
				count(written-writtenBefore), megabytes(resident<<10))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
