// Package robots reads robots.txt by RFC 9309, plus Crawl-delay and Sitemap lines.
package robots

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxBytes is how much of a file counts. The line that it cuts and all later ones are ignored.
const MaxBytes = 500 << 10

const maxCrawlDelay = 24 * time.Hour

// Rules is what one robots.txt asks of one crawler. It is safe for concurrent
// use, and a nil *Rules allows everything.
type Rules struct {
	rules    []rule // the one that wins comes first
	delay    time.Duration
	sitemaps []string
}

// Parse keeps the groups that name the product token of userAgent, a whole
// User-Agent header, or else the groups for "*". It skips lines that it cannot read.
func Parse(body []byte, userAgent string) *Rules {
	if len(body) > MaxBytes {
		body = body[:bytes.LastIndexAny(body[:MaxBytes+1], "\r\n")+1]
	}
	if _, product, found := strings.Cut(userAgent, "(compatible;"); found {
		userAgent = product
	}
	p := parser{token: productToken.FindString(strings.TrimSpace(userAgent))}
	text := strings.TrimPrefix(string(body), "\uFEFF")
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		line, _, _ = strings.Cut(line, "#")
		if key, value, found := strings.Cut(line, ":"); found {
			p.record(strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, " \t"))
		}
	}
	chosen := p.forAll
	if p.named {
		chosen = p.forUs
	}
	chosen.sitemaps = p.sitemaps
	slices.SortStableFunc(chosen.rules, func(a, b rule) int { return cmp.Compare(b.rank, a.rank) })
	return &chosen
}

var productToken = regexp.MustCompile(`^[\w-]+`)

type parser struct {
	token         string
	forUs, forAll Rules
	sitemaps      []string
	named         bool // some group names token

	// The group being read.
	isForUs, isForAll, hasRules bool
}

// record takes one line. Only a rule ends a run of User-agent lines (RFC 9309, section 2.2.4).
func (p *parser) record(key, value string) {
	switch key {
	case "user-agent":
		if p.hasRules {
			p.isForUs, p.isForAll, p.hasRules = false, false, false
		}
		if value == "*" || strings.HasPrefix(value, "* ") {
			p.isForAll = true
		} else if p.token != "" && strings.EqualFold(productToken.FindString(value), p.token) {
			p.isForUs, p.named = true, true
		}
	case "allow", "disallow":
		p.hasRules = true
		if group := p.group(); group != nil && value != "" {
			group.rules = append(group.rules, newRule(value, key == "allow"))
		}
	case "crawl-delay":
		seconds, err := strconv.ParseFloat(value, 64)
		if group := p.group(); group != nil && err == nil && seconds > 0 && group.delay == 0 {
			group.delay = time.Duration(min(seconds, maxCrawlDelay.Seconds()) * float64(time.Second))
		}
	case "sitemap":
		if value != "" {
			p.sitemaps = append(p.sitemaps, strings.Clone(value))
		}
	}
}

// group is where the current group's lines go, or nil if they are for other crawlers.
func (p *parser) group() *Rules {
	switch {
	case p.isForUs:
		return &p.forUs
	case p.isForAll:
		return &p.forAll
	}
	return nil
}

// Size is roughly the memory that the rules take.
func (r *Rules) Size() (bytes int) {
	const perRule, perString = 96, 16
	for _, rule := range r.rules {
		bytes += perRule + len(rule.line) + rule.rank/2 + perString*(1+len(rule.pieces))
	}
	for _, sitemap := range r.sitemaps {
		bytes += perString + len(sitemap)
	}
	return bytes
}

// CrawlDelay is the first wait between requests that the file asks of this
// crawler, up to a day, or zero.
func (r *Rules) CrawlDelay() time.Duration {
	if r == nil {
		return 0
	}
	return r.delay
}

// Sitemaps gives the values of all Sitemap lines as written.
func (r *Rules) Sitemaps() []string {
	if r == nil {
		return nil
	}
	return r.sitemaps
}
