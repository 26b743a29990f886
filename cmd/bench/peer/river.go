package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

type fetchArgs struct {
	URL string `json:"url"`
}

func (fetchArgs) Kind() string { return "fetch" }

func fillRiver(urls []string) error {
	return withDB(func(db *sql.DB) error {
		ctx, driver := context.Background(), riversqlite.New(db)
		migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
			return err
		}
		queue, err := river.NewClient(driver, &river.Config{})
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(urls, 1000) {
			var jobs []river.InsertManyParams
			for _, url := range chunk {
				jobs = append(jobs, river.InsertManyParams{Args: fetchArgs{url}})
			}
			if _, err := queue.InsertMany(ctx, jobs); err != nil {
				return err
			}
		}
		_, err = db.Exec(createPages)
		return err
	})
}

// runRiver commits each body by itself, and lets River complete jobs in batches.
func runRiver(urls []string) error {
	return withDB(func(db *sql.DB) error {
		insert, err := db.Prepare(insertPage)
		if err != nil {
			return err
		}
		defer insert.Close()
		ended := make(chan error, len(urls))
		handlers := river.NewWorkers()
		river.AddWorker(handlers, river.WorkFunc(func(_ context.Context, job *river.Job[fetchArgs]) error {
			body, err := fetch(job.Args.URL)
			if err == nil {
				_, err = insert.Exec(job.Args.URL, body)
			}
			ended <- err
			return err
		}))
		queue, err := river.NewClient(riversqlite.New(db), &river.Config{
			Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
			Workers: handlers,
			// The default cooldown of 100 ms would cap 64 workers at 640 jobs a second.
			FetchCooldown:     time.Millisecond,
			FetchPollInterval: 10 * time.Millisecond,
			JobTimeout:        -1,
		})
		if err != nil {
			return err
		}
		ctx := context.Background()
		err = queue.Start(ctx)
		for left := len(urls); left > 0 && err == nil; left-- {
			err = <-ended
		}
		return errors.Join(err, queue.Stop(ctx))
	})
}
