package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// planClient prepares to send a situation's jobs to the gateway. The function that it returns works
// until ctx ends, and then stops dead; called again, it is a restart.
type planClient struct {
	name    string
	prepare func(*bench, situation, *sandbox) (func(ctx context.Context) error, error)
}

var (
	crawldClient = planClient{"crawld", func(b *bench, s situation, gateway *sandbox) (func(context.Context) error, error) {
		plan := fmt.Sprintf("share = %.2f\n", 1/float64(s.daemons))
		if !s.unconfigured {
			plan += fmt.Sprintf("[foura.single]\nconcurrency = %d\nper_minute = %d", planSlots, s.perMinute)
		}
		instances := make([]*instance, s.daemons)
		for i := range instances {
			var err error
			if instances[i], err = b.newInstance(settings{gateway: gateway.origin, foura: plan}); err != nil {
				return nil, err
			}
			if err := instances[i].queueSeries(s.jobs, "'"+productPrefix+"' || value", single); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) error {
			var group errgroup.Group
			for _, c := range instances {
				group.Go(func() error { return c.runUntilKilled(ctx) })
			}
			return group.Wait()
		}, nil
	}}

	// fixedPool is FourA's advice: three fifths of the slots, and a sleep when refused.
	fixedPool = workerPool("Fixed pool of 30", planSlots*3/5, false)
	// evenPacing may use every slot, and spaces its calls for 99% of the minute.
	evenPacing = workerPool("Even pacing", planSlots, true)
)

func (c *instance) runUntilKilled(ctx context.Context) error {
	daemon, err := c.startDaemon()
	if err != nil {
		return err
	}
	defer daemon.kill()
	select {
	case <-ctx.Done():
		return nil
	case <-daemon.exited:
		return errors.Join(errors.New("the daemon ended by itself"), daemon.err)
	}
}

func workerPool(name string, workers int, paced bool) planClient {
	return planClient{name, func(_ *bench, s situation, gateway *sandbox) (func(context.Context) error, error) {
		var taken atomic.Int64
		return func(ctx context.Context) error {
			pace := time.NewTicker(time.Minute * 100 / time.Duration(99*s.perMinute))
			defer pace.Stop()
			send := func(job int) (wait time.Duration, err error) {
				if paced {
					select {
					case <-pace.C:
					case <-ctx.Done():
					}
				}
				_, wait, err = gateway.call(ctx, productURL(job))
				return wait, err
			}
			var group errgroup.Group
			for range workers {
				group.Go(func() (err error) {
					for job := int(taken.Add(1)); job <= s.jobs && err == nil; job = int(taken.Add(1)) {
						err = retryRefused(ctx, job, send)
					}
					if ctx.Err() != nil {
						return nil
					}
					return err
				})
			}
			return group.Wait()
		}, nil
	}}
}

// retryRefused follows FourA's rule: wait as long as it says, plus up to half a second.
func retryRefused(ctx context.Context, job int, send func(int) (time.Duration, error)) error {
	for {
		wait, err := send(job)
		if wait == 0 {
			return err
		}
		if err := sleep(ctx, wait+rand.N(500*time.Millisecond)); err != nil {
			return err
		}
	}
}
