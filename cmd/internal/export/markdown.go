package export

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/store/report"
)

// Pages are turned into Markdown on all cores, in groups of at most this size.
const (
	markdownPages = 256
	markdownBytes = 16 << 20
)

// eachAsMarkdown visits the pages in order, with their main content as Markdown.
func (e *Export) eachAsMarkdown(ctx context.Context, visit fileVisitor) error {
	var group []report.ExportRow
	bytes := 0
	flush := func() error {
		pages := group
		group, bytes = nil, 0
		for i, text := range markdownOf(pages) {
			if text == "" {
				e.withoutContent++
				continue
			}
			name := nameFor(pages[i].URL, "text/html")
			name.stem, name.extension = cmp.Or(strings.TrimSuffix(name.stem, ".md"), name.stem), ".md"
			if err := visit(&pages[i], name, []byte(text+"\n")); err != nil {
				return err
			}
		}
		return nil
	}
	err := e.each(ctx, report.ExportText, func(r *report.ExportRow) error {
		if r.ContentType != "" && !isProse(r) {
			e.notPages++
			return nil
		}
		if !e.hasBody(r) {
			return nil
		}
		group, bytes = append(group, *r), bytes+len(r.Content)
		if len(group) < markdownPages && bytes < markdownBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func isProse(r *report.ExportRow) bool {
	contentType := strings.ToLower(r.ContentType)
	return page.IsHTML(r.Content, contentType) ||
		strings.HasPrefix(contentType, "text/plain") || strings.HasPrefix(contentType, "text/markdown")
}

// markdownOf gives "" for a page that is empty, or too large to read.
func markdownOf(pages []report.ExportRow) []string {
	texts := make([]string, len(pages))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range pages {
		workers.Go(func() error {
			if text, err := extract.Read(r.Content, r.ContentType, r.FinalURL).MainMarkdown(); err == nil {
				texts[i] = text
			}
			return nil
		})
	}
	_ = workers.Wait() // none fails
	return texts
}
