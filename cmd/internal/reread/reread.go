// Package reread extracts fields from stored pages again, on all cores, and
// counts how often each was found.
package reread

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"crawld/fetcher"
	"crawld/fetcher/extract"
	"crawld/store"
	"crawld/store/control"
)

// Run is one pass over a batch's stored pages.
type Run struct {
	Pages *control.Rereading
	// Extract stands in for each job's own, unless it is empty.
	Extract string
	// DryRun stores nothing.
	DryRun bool
	// Progress is called each time that Tally has grown.
	Progress func()

	// Tally covers the pages that are stored or, in a dry run, read.
	Tally Tally
}

// reading is a page with what was found in it.
type reading struct {
	page   *control.StoredPage
	spec   *extract.Spec
	result extract.Result
}

// Do reads, extracts and stores at the same time. When ctx ends, what is stored stays.
func (r *Run) Do(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	loaded, read := make(chan []control.StoredPage), make(chan []reading)
	group.Go(func() error {
		defer close(loaded)
		for {
			pages, err := r.Pages.Next()
			if err != nil || len(pages) == 0 {
				return err
			}
			if err := send(ctx, loaded, pages); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		defer close(read)
		specs, _ := lru.New[string, *extract.Spec](256) // fails only for a bad size
		for pages := range loaded {
			readings, err := r.readAll(ctx, pages, specs)
			if err != nil {
				return err
			}
			if err := send(ctx, read, readings); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for readings := range read {
			if err := r.finish(readings); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Run) readAll(ctx context.Context, pages []control.StoredPage, specs *lru.Cache[string, *extract.Spec]) ([]reading, error) {
	readings := make([]reading, len(pages))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range pages {
		workers.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			pages[i].Extract = cmp.Or(r.Extract, pages[i].Extract)
			readings[i], err = readOne(&pages[i], specs)
			if err != nil {
				return fmt.Errorf("job %d: %w", pages[i].JobID, err)
			}
			return nil
		})
	}
	return readings, workers.Wait()
}

func readOne(page *control.StoredPage, specs *lru.Cache[string, *extract.Spec]) (_ reading, err error) {
	spec, known := specs.Get(page.Extract)
	if !known {
		spec, err = extract.Parse(page.Extract)
		if err != nil {
			return reading{}, err
		}
		specs.Add(page.Extract, spec)
	}
	text, err := page.Text.Unpack()
	if err != nil {
		return reading{}, err
	}
	return reading{page, spec, spec.Extract(extract.Read(text, page.ContentType, page.URL))}, nil
}

func (r *Run) finish(readings []reading) error {
	if !r.DryRun {
		fields := make([]control.NewFields, len(readings))
		for i, one := range readings {
			fields[i] = control.NewFields{Page: one.page, JSON: one.result.JSON, State: store.Done, Outcome: string(fetcher.Success)}
			if lack := one.result.Lack(); lack != "" {
				fields[i].State, fields[i].Outcome, fields[i].Error = store.Failed, string(fetcher.ApplicationError), lack
			}
		}
		if err := r.Pages.Save(fields); err != nil {
			return err
		}
	}
	for _, one := range readings {
		r.Tally.Add(one.spec, one.result)
	}
	r.Progress()
	return nil
}
