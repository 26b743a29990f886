package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/report"
)

// tellCrawls says how many URLs crawls left out for each reason, and which of them fell short.
func tellCrawls(a *app, crawls []report.Crawl) {
	var total store.LeftOut
	for _, c := range crawls {
		for why, urls := range c.Left {
			total[why] += urls
		}
	}
	var reasons []string
	for why, urls := range slices.Backward(total[:]) {
		if urls > 0 {
			reasons = append(reasons, humanize.Comma(int64(urls))+" "+store.WhyNot(why).String())
		}
	}
	if len(reasons) > 0 {
		a.tell("  left out: %s; the view links lists them", strings.Join(reasons, ", "))
	}

	var short, others []string
	for _, c := range crawls {
		if c.FellShort() {
			short = append(short, crawlLines(c)...)
		} else {
			others = append(others, crawlLines(c)...)
		}
	}
	const shown = 5
	lines := append(short, others...)
	for _, line := range lines[:min(len(lines), shown)] {
		a.tell("  %s", line)
	}
	if len(lines) > shown {
		a.tell("  and %d more such lines; see the table crawls", len(lines)-shown)
	}
}

func crawlLines(c report.Crawl) (lines []string) {
	start := weburl.Redact(c.URL)
	if c.Incomplete != "" {
		lines = append(lines, fmt.Sprintf("the crawl from %s is incomplete: %s", start, c.Incomplete))
	}
	if c.Left[store.LeftMaxPages] > 0 && !c.Intended {
		lines = append(lines, fmt.Sprintf("to go on with it: UPDATE jobs SET max_pages = %d WHERE id = %d", 10*c.Pages, c.ID))
	}
	if c.Crowd.URLs > 0 {
		line := fmt.Sprintf("in the crawl from %s, %s end at one page: %s", start, counted(int64(c.Crowd.URLs), "URL"), weburl.Redact(c.Crowd.URL))
		if c.Walled() {
			line += ", which may stand in for them, as a login or consent form does"
		}
		lines = append(lines, line)
	}
	return lines
}
