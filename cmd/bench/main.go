// Command bench measures the real crawld binary, and its peers, on loopback.
// It runs on Linux, and needs Debian's nginx, sqlite3, wget2 and python3.11-doc.
//
//	go -C cmd/bench run . [flags] [scenario...]
//
// Tables go to stdout as Markdown, and progress to stderr.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

type scenario struct {
	name, title string
	run         func(*bench) error
	onRequest   bool // too long for the default run
}

var scenarios = []scenario{
	{name: "writes", title: "Bytes written to disk for a 16 KB page, at 20 and at 4 a second", run: (*bench).writes},
	{name: "fields", title: "Three fields from real pages, keeping no bodies", run: (*bench).threeFields},
	{name: "links", title: "Following links through a site", run: (*bench).links},
	{name: "recrawl", title: "A schedule's run that gets 304s, against its first", run: (*bench).recrawl},
	{name: "hosts", title: "1 KB pages on many hosts against few, through an outbound proxy", run: (*bench).hosts},
	{name: "16k", title: "16 KB pages, 64 in flight", run: (*bench).pages16k},
	{name: "1k", title: "1 KB pages, 64 in flight", run: (*bench).pages1k},
	{name: "gateway", title: "16 KB pages through a gateway with no ceilings", run: (*bench).gateway},
	{name: "latency", title: "From an insert to the request's arrival", run: (*bench).latency},
	{name: "idle", title: "An idle daemon", run: (*bench).idle},
	{name: "disk", title: "Disk use, all files included", run: (*bench).disk},
	{name: "feed", title: "Feeding a running daemon", run: (*bench).feed, onRequest: true},
	{name: "features", title: "Each feature at one size and at ten times that", run: (*bench).features, onRequest: true},
	{name: "migrate", title: "Upgrading a large database from 0.1.0", run: (*bench).migrate, onRequest: true},
	{name: "scale", title: "A large database against a small one", run: (*bench).scale, onRequest: true},
	{name: "plan", title: "Using a plan, measured at the gateway", run: (*bench).plan, onRequest: true},
}

// repository is the checkout's root: go -C runs the program in this module's folder.
const repository = "../.."

// bench is the state of one run.
type bench struct {
	ctx context.Context

	size    float64
	rounds  int
	jobs    int
	minutes int
	html    string
	pages   string
	keep    string

	crawld, peer string // the binaries
	scratch      string // emptied after each scenario
	site         *site
	nginx        *nginx
}

// sized applies -size to a count.
func (b *bench) sized(count int) int { return max(1, int(float64(count)*b.size)) }

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := &bench{ctx: ctx}
	flag.Float64Var(&b.size, "size", 1, "multiply every scenario's size by this")
	flag.IntVar(&b.rounds, "rounds", 3, "report the median of this many rounds")
	flag.IntVar(&b.jobs, "jobs", 10_000_000, "scale: queued jobs, and finished ones, in the large database; migrate: all jobs")
	flag.StringVar(&b.keep, "keep", "", "scale: keep the large database in this `folder`, and use it again")
	flag.IntVar(&b.minutes, "minutes", 5, "plan: how long the situations that the minute bounds last")
	flag.StringVar(&b.html, "html", "/usr/share/doc/python3.11/html", "cut pages from the HTML in this `folder`")
	flag.StringVar(&b.pages, "pages", "", "fields, recrawl: use the .html and .html.gz files with scripts in this `folder`, not those of -html")
	flag.StringVar(&b.crawld, "crawld", "", "measure this `binary`, not a build of the checkout")
	parent := flag.String("dir", "/var/tmp", "put scratch files under this `folder`, which must be on a disk")
	flag.Usage = usage
	flag.Parse()

	chosen, err := choose(flag.Args())
	if err == nil && (b.size <= 0 || b.rounds < 1 || b.jobs < 1000 || b.minutes < 1) {
		err = errors.New("-size must be above 0, -rounds and -minutes at least 1, and -jobs at least 1000")
	}
	if err == nil {
		err = b.run(*parent, chosen)
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func usage() {
	log.Print("usage: go -C cmd/bench run . [flags] [scenario...]\n\nScenarios (* runs only when named):")
	for _, s := range scenarios {
		if s.onRequest {
			s.name += "*"
		}
		log.Printf("  %-9s %s", s.name, s.title)
	}
	log.Print("\nFlags:")
	flag.PrintDefaults()
}

func choose(names []string) ([]scenario, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return s.onRequest }), nil
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q; flags come first, and -h lists both", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

// run goes on after a scenario fails, so that one fault does not hide the other figures.
func (b *bench) run(parent string, chosen []scenario) error {
	dir, err := os.MkdirTemp(absolute(parent), "crawld-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := b.prepare(dir); err != nil {
		return err
	}
	defer b.nginx.stop()

	fmt.Printf("%s Size %g; medians of %d rounds.\n", describeMachine(), b.size, b.rounds)
	var failures []error
	for _, s := range chosen {
		fmt.Printf("\n### %s\n", s.title)
		start := time.Now()
		if err := os.Mkdir(b.scratch, 0o700); err != nil {
			return err
		}
		if err := errors.Join(s.run(b), os.RemoveAll(b.scratch)); b.ctx.Err() != nil {
			return context.Cause(b.ctx)
		} else if err != nil {
			fmt.Printf("\n**Failed:** %v\n", err)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		log.Printf("[%s took %.0f s]", s.name, time.Since(start).Seconds())
	}
	return errors.Join(failures...)
}

func (b *bench) prepare(dir string) (err error) {
	var disk syscall.Statfs_t
	const tmpfs = 0x01021994
	if syscall.Statfs(dir, &disk) == nil && disk.Type == tmpfs {
		return fmt.Errorf("%s is in memory, where a sync costs nothing: choose another -dir", dir)
	}
	if _, err := exec.LookPath("sqlite3"); err != nil {
		return fmt.Errorf("%w: apt install sqlite3", err)
	}
	b.scratch, b.peer = filepath.Join(dir, "scratch"), filepath.Join(dir, "peer")
	if b.crawld == "" {
		b.crawld = filepath.Join(dir, "crawld")
		err = b.build(repository, "./cmd/crawld", b.crawld)
	}
	b.crawld = absolute(b.crawld)
	if err = errors.Join(err, b.build(".", "./peer", b.peer)); err != nil {
		return err
	}
	if b.site, err = newSite(b.html, filepath.Join(dir, "site")); err != nil {
		return err
	}
	b.nginx, err = b.startNginx(dir)
	return err
}

func (b *bench) build(module, pkg, out string) error {
	build := exec.CommandContext(b.ctx, "go", "-C", module, "build", "-o", out, pkg)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return nil
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
