package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"crawld/cmd/internal/export"
	"crawld/store"
	"crawld/store/report"
)

type exportCmd struct {
	Format  *export.Format `enum:"jsonl,csv,warc,files,markdown" placeholder:"NAME" help:"One of ${enum}. Default: by the ending of --out, else jsonl."`
	Batch   *string        `placeholder:"NAME" help:"Only this batch; '' for jobs without one."`
	Out     string         `short:"o" placeholder:"PATH" help:"A file, compressed if it ends in .gz; for files and markdown, a new or empty folder. Default: standard output."`
	After   int64          `placeholder:"SEQ" help:"Only results, or changes, whose seq is greater."`
	Text    bool           `help:"Add each page's text to jsonl or csv."`
	Items   string         `placeholder:"FIELD" help:"Write a row for each record of this field, as jsonl or csv."`
	Changes bool           `help:"Write what schedules have found new, changed, moved or gone, as jsonl or csv."`
	BOM     bool           `name:"bom" help:"Start csv with a byte-order mark, by which Excel knows UTF-8."`
}

func (c exportCmd) format() export.Format {
	if c.Format != nil {
		return *c.Format
	}
	ending := filepath.Ext(strings.TrimSuffix(strings.ToLower(c.Out), ".gz"))
	if format := export.Format(strings.TrimPrefix(ending, ".")); format == export.CSV || format == export.WARC {
		return format
	}
	return export.JSONLines
}

func (c exportCmd) Run(a *app) error {
	if c.Out == "-" {
		c.Out = ""
	}
	format := c.format()
	switch {
	case format.IsFolder() && c.Out == "":
		return usageError(fmt.Errorf("--format %s needs a folder: give --out", format))
	case c.Changes && (c.Text || c.Items != "" || format != export.JSONLines && format != export.CSV):
		return usageError(errors.New("--changes is for jsonl and csv, without --text or --items"))
	case c.Items != "" && (c.Text || format != export.JSONLines && format != export.CSV):
		return usageError(errors.New("--items is for jsonl and csv, without --text"))
	case format == export.WARC && c.Out == "" && isTerminal(a.stdout):
		return usageError(errors.New("a WARC holds raw bytes, which would garble the terminal: give --out, or redirect it"))
	case c.Text && format != export.JSONLines && format != export.CSV:
		return usageError(errors.New("--text is for jsonl and csv; the other formats always hold the bodies"))
	case c.BOM && format != export.CSV:
		return usageError(errors.New("--bom is for csv"))
	}
	ctx := a.ctx
	if c.Out != "" { // so that an unfinished file is removed
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
	}
	return a.withDB(func(db *store.DB) error {
		job := export.Export{
			Format: format, Text: c.Text, Items: c.Items, BOM: c.BOM,
			Software: "crawld/" + version(), Database: db.Path(),
		}
		unit, through, err := c.pickRows(db, &job)
		if err != nil {
			return err
		}
		where := ""
		if c.Out == "" {
			err = job.ToStream(ctx, a.stdout)
		} else {
			where, err = " to "+c.Out, job.ToPath(ctx, c.Out)
		}
		if err != nil {
			return err
		}
		a.tell("Exported %s%s. For later ones, give --after %d.", counted(job.Written, unit), where, through)
		for _, note := range job.Notes() {
			a.tell("%s", note)
		}
		return nil
	})
}

// pickRows gives an export its rows. It returns what one is called, and the seq of the last.
func (c exportCmd) pickRows(db *store.DB, job *export.Export) (unit string, through int64, err error) {
	if c.Changes {
		job.Changes, err = report.NewChangeRange(db, c.Batch, c.After)
		if err != nil {
			return "", 0, err
		}
		return "change", job.Changes.Through(), nil
	}
	job.Results, err = report.NewExportRange(db, c.Batch, c.After)
	if c.Items != "" {
		return "record", job.Results.Through(), err
	}
	return "result", job.Results.Through(), err
}
