package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"crawld/cmd/internal/config"
	"crawld/fetcher/foura/sandbox"
	"crawld/fetcher/foura/sandbox/gateway"
	"crawld/store"
	"crawld/store/report"
)

type demoCmd struct {
	Dir string `placeholder:"FOLDER" help:"Where to leave the demo's database. Default: a new temporary folder."`
}

// Run uses neither the user's config nor their database or key.
func (c demoCmd) Run(a *app) (err error) {
	if c.Dir == "" {
		c.Dir, err = os.MkdirTemp("", "crawld-demo-")
	} else {
		err = os.MkdirAll(c.Dir, 0o750)
	}
	if err != nil {
		return err
	}
	cfg := config.Default(version())
	cfg.DB = filepath.Join(c.Dir, "demo.db")
	if _, err := os.Stat(cfg.DB); err == nil {
		return usageError(fmt.Errorf("%s exists already: choose another --dir", cfg.DB))
	}

	plan := sandbox.Defaults()
	plan.SingleLatency, plan.BrowserLatency = 300*time.Millisecond, 500*time.Millisecond
	stand := sandbox.New(plan)
	baseURL, stop, err := serveSandbox("127.0.0.1:0", stand)
	if err != nil {
		return err
	}
	defer stop()
	cfg.FourA.BaseURL, cfg.Direct.AllowPrivate = baseURL, true
	cfg.FourA.Single = config.MinutePlan{Concurrency: plan.SingleSlots, PerMinute: plan.SinglePerMinute}
	cfg.FourA.Proxy = config.MinutePlan{Concurrency: plan.ProxySlots, PerMinute: plan.ProxyPerMinute}
	cfg.FourA.Browser = config.DayPlan{Concurrency: plan.BrowserSlots, PerDay: plan.BrowserPerDay}

	log := newLogger(a.stderr, slog.LevelInfo)
	ctx, release := untilSignal(a.ctx, log)
	defer release()
	d, err := openDaemon(cfg, "pk_demo", log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := queueDemo(a, cfg.DB, strings.TrimSuffix(baseURL, "/api")); err != nil {
		return err
	}
	a.tell("Fetching a mixed batch from a local stand-in for FourA, on a plan of %d single slots.", plan.SingleSlots)
	neighbour := time.AfterFunc(1500*time.Millisecond, func() {
		log.Info("another client takes 20 of the single slots")
		stand.SetNeighbour(gateway.Single, 20)
	})
	defer neighbour.Stop()

	progress, err := newProgress(a, d.db.DB)
	if err != nil {
		return err
	}
	if err := d.drain(ctx, progress.follow); err != nil {
		return err
	}
	// The batch has a 404 in it on purpose.
	if err := progress.summarize(); err != nil && !errors.Is(err, exitError{status: exitJobsFailed}) {
		return err
	}
	return printDemoReports(a, d.db.DB)
}

func queueDemo(a *app, path, sandboxURL string) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	products := func(host string, count int) (urls []string) {
		for i := range count {
			urls = append(urls, fmt.Sprintf("https://%s/product/%d", host, i+1))
		}
		return urls
	}
	const fields = `{"name": "h1", "price": ".price"}`
	for _, add := range []addCmd{
		{Sources: append(products("shop.example", 700), "https://shop.example/status/404"),
			Settings: jobFlags{Batch: "catalogue", Endpoint: "single", Extract: fields}},
		{Sources: products("needs-proxy.example", 150), Settings: jobFlags{Batch: "abroad", Endpoint: "proxy"}},
		{Sources: products("needs-browser.example", 15),
			Settings: jobFlags{Batch: "guarded", Endpoint: "single", Fallback: "proxy,browser", Priority: "1"}},
		{Sources: products("market.example", 10), Settings: jobFlags{Batch: "unknown", Endpoint: "auto"}},
		{Sources: []string{sandboxURL + "/sandbox/stats"}, Settings: jobFlags{Batch: "local", Endpoint: "direct"}},
	} {
		if _, err := add.queue(a, db); err != nil {
			return err
		}
	}
	return nil
}

func printDemoReports(a *app, db *store.DB) error {
	for _, sample := range report.SampleReports {
		rows, err := report.Table(db, sample.Query)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\n%s\n$ sqlite3 -box '%s' \"%s\"\n", sample.Title, strings.ReplaceAll(db.Path(), "'", `'\''`), sample.Query)
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	return nil
}
