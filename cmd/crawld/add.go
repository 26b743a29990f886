package main

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"crawld/cmd/internal/feed"
	"crawld/cmd/internal/plain"
	"crawld/store"
	"crawld/store/inbox"
)

type addCmd struct {
	Sources []string `arg:"" name:"source" help:"A URL, a file (a list, CSV, TSV or JSON Lines), or - for standard input."`

	Wait      bool     `help:"Wait until the batch has ended, with the exit status of crawld wait."`
	Unique    bool     `help:"Skip rows that the batch already has."`
	URLColumn string   `name:"url-column" placeholder:"NAME" help:"The column that holds the URLs. Default: url."`
	Encoding  string   `placeholder:"NAME" help:"The encoding of files without a byte-order mark, such as windows-1252. Default: utf-8."`
	AsMeta    []string `placeholder:"NAME" help:"Columns that are your own data although they are called like a setting, or all."`

	Settings jobFlags `embed:"" group:"Job settings, for rows that leave the column empty"`
}

// jobFlags has a flag for each input column. The schema checks their form.
type jobFlags struct {
	Endpoint    string `placeholder:"NAME" help:"direct, single, proxy, browser or auto."`
	Fallback    string `placeholder:"LIST" help:"Endpoints to move on to when blocked, such as proxy,browser."`
	Batch       string `placeholder:"NAME" help:"A label to report, export, retry and cancel by."`
	Priority    string `placeholder:"N" help:"Higher runs first. Write a negative one as --priority=-1."`
	RunAt       string `placeholder:"TIME" help:"Not before this date, with optional time and offset (else UTC)."`
	ExpiresAt   string `placeholder:"TIME" help:"Cancel jobs that are still waiting then."`
	MaxAttempts string `placeholder:"N" help:"Default: 4; 1 on auto."`
	Method      string `placeholder:"NAME" help:"The HTTP method. Default: GET."`
	Headers     string `placeholder:"JSON" help:"An object of request headers."`
	Body        string `placeholder:"TEXT" help:"The request's body."`
	Options     string `placeholder:"JSON" help:"An object of FourA request fields."`
	Session     string `placeholder:"NAME" help:"Jobs that share this name share an exit and cookies."`
	DedupeKey   string `placeholder:"KEY" help:"Skip the URL if any job holds this key."`
	Meta        string `placeholder:"JSON" help:"Your own data, carried to results."`
	Keep        string `placeholder:"WHICH" help:"The bodies to store: all (default), failed or none."`
	Extract     string `placeholder:"JSON" help:"The fields to read from each page: an object of name to CSS selector, JSONPath, page: or product: value."`
	Depth       string `placeholder:"N" help:"How many links deep to follow within the site."`
	Sitemap     bool   `help:"Each URL is a sitemap, or a site whose robots.txt names one."`
	Assets      bool   `help:"Also follow images, scripts and style sheets."`
	Include     string `placeholder:"REGEXP" help:"Follow only URLs that match."`
	Exclude     string `placeholder:"REGEXP" help:"Never follow URLs that match."`
	MaxPages    string `placeholder:"N" help:"The most pages that each crawl may queue."`
	Next        string `placeholder:"VALUE" help:"How to find the following page: link, a value such as a.more@href, or ?NAME=VALUE."`
	Follow      string `placeholder:"JSON" help:"An object that widens or narrows a crawl: subdomains, nofollow, external, drop_params."`
}

// row gives each flag to the column of the field of store.Input that has its name.
func (j jobFlags) row() feed.Row {
	row := feed.NewRow(nil)
	for flag, value := range reflect.ValueOf(j).Fields() {
		column, _ := reflect.TypeFor[store.Input]().FieldByName(flag.Name)
		switch {
		case value.Kind() == reflect.String:
			row[column.Index[0]] = value.String()
		case value.Bool():
			row[column.Index[0]] = "1"
		}
	}
	return row
}

// added is what an add read and queued.
type added struct {
	read, queued int64
	// batch is empty unless all the rows share it.
	batch string
}

func (c addCmd) Run(a *app) error {
	return a.withDB(func(db *store.DB) error {
		var progress *progress
		if c.Wait { // before queueing, so that a quick failure counts
			var err error
			if progress, err = newProgress(a, db); err != nil {
				return err
			}
		}
		result, err := c.queue(a, db)
		if err != nil {
			return fmt.Errorf("nothing was queued: %w", err)
		}
		result.report(a, db)
		// The rows are safe, and a failure status would invite adding them twice.
		if err := inbox.Prune(db); err != nil {
			a.tell("Could not delete the inbox's old rows: %v", err)
		}
		if !c.Wait || result.read == 0 {
			return nil
		}
		return progress.await(result.batch, 0)
	})
}

func (c addCmd) queue(a *app, db *store.DB) (result added, err error) {
	encoding, err := feed.ParseEncoding(c.Encoding)
	if err != nil {
		return result, usageError(err)
	}
	spool, err := inbox.NewSpool(db)
	if err != nil {
		return result, err
	}
	defer spool.Close()
	input := feed.Feed{
		Defaults: c.Settings.row(), URLColumn: c.URLColumn, AsMeta: c.AsMeta, Encoding: encoding, Stdin: a.stdin,
		Note: func(text string) { a.tell("%s", text) },
		Add: func(place int64, row []string) error {
			if batch := feed.Row(row).Batch(); result.read == 0 {
				result.batch = batch
			} else if batch != result.batch {
				result.batch = ""
			}
			result.read++
			return spool.Add(place, row)
		},
	}
	if err := input.CheckDefaults(func(row []string) error { return inbox.CheckForm(db, row) }); store.IsBusy(err) {
		return result, err
	} else if err != nil {
		return result, usageError(err)
	}
	for _, source := range c.Sources {
		if err := input.Read(source); err != nil {
			return result, err
		}
	}
	result.queued, err = spool.Commit(c.Unique)
	if refused, ok := errors.AsType[*inbox.FormError](err); ok {
		err = fmt.Errorf("%s: %w", input.Where(refused.Place), err)
	}
	return result, err
}

func (r added) report(a *app, db *store.DB) {
	text := "Queued " + counted(r.queued, "URL")
	if r.batch != "" {
		text += fmt.Sprintf(" as batch %q", r.batch)
	}
	text += " in " + store.InboxPath(db.Path())
	if skipped := r.read - r.queued; skipped > 0 {
		text += "; skipped " + counted(skipped, "repeat")
	}
	a.tell("%s. %s", text, daemonNote(db))
}

func daemonNote(db *store.DB) string {
	if store.DaemonRunning(db.Path()) {
		return "The daemon is running."
	}
	return "No daemon is running: start one with crawld run."
}

// counted gives "1 job" or "1,200 jobs".
func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// tell writes a line for the user to stderr.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintln(a.stderr, plain.Line(fmt.Sprintf(format, args...)))
}
