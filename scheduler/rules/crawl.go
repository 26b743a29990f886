package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/page"
	"crawld/fetcher/sitemap"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// How many pages a crawl may queue unless max_pages says otherwise. Links can be
// endless; a sitemap is the site's own list.
const (
	defaultMaxLinked = 10_000
	defaultMaxListed = 100_000
)

// The kinds of link, as bits.
const (
	linkAsset uint8 = 1 << iota
	linkSitemap
	// linkForeign leads to another host, which gets none of the job's headers or cookies.
	linkForeign
)

// crawls is whether the job's page may lead to more jobs.
func crawls(job *queue.Job) bool { return job.Depth > 0 || job.Sitemap || job.Assets }

// seeksSitemap is whether the job asks a site's robots.txt where its sitemaps are.
func (t *Task) seeksSitemap() bool { return t.Lease.Sitemap && t.Lease.URL == RobotsURL(t.URL) }

// staysInScope is whether the job must not be redirected out of its site: it was
// found by following links, and nobody asked for that other page.
func (t *Task) staysInScope() bool { return t.Lease.ParentID != 0 && !t.Lease.Sitemap }

// ForbidsHop says why the job may not follow a redirect to u, or returns "".
func (t *Task) ForbidsHop(u weburl.URL) string {
	if t.staysInScope() && !t.inScope(t.URL, u) {
		return "redirected out of the crawl, to " + u.Redacted()
	}
	return ""
}

// inScope is whether a crawl that is at from may go to u.
func (t *Task) inScope(from, u weburl.URL) bool {
	return sameSite(from, u) && !t.form.excludes(u)
}

func sameSite(from, u weburl.URL) bool { return u.Site() == from.Site() || upgrades(from, u) }

// upgrades is whether u is from's site again on https, whatever its port.
func upgrades(from, u weburl.URL) bool {
	hostname := func(u weburl.URL) string { return (&url.URL{Host: u.Site()}).Hostname() }
	return strings.HasPrefix(from.Origin(), "http:") && strings.HasPrefix(u.Origin(), "https:") && hostname(from) == hostname(u)
}

func (f *Form) excludes(u weburl.URL) bool { return f.exclude != nil && f.exclude.MatchString(u.Text) }
func (f *Form) includes(u weburl.URL) bool { return f.include == nil || f.include.MatchString(u.Text) }

// follow puts what a fetched page leads to into its ending, and returns what the
// operator should know about that, if anything.
func (t *Task) follow(got Page, r *fetcher.Result, end *queue.Ending) (note string) {
	job := t.Lease.Job
	asked, err := weburl.Resolve(job.URL, job.URL)
	if err != nil {
		asked = t.URL
	}
	final := asked
	if r.FinalURL != "" && r.FinalURL != job.URL {
		if resolved, err := weburl.Resolve(job.URL, r.FinalURL); err == nil {
			final = resolved
		}
	}
	found := &queue.Found{
		Self:     []string{asked.Text, final.Text},
		Child:    func(link queue.Link) store.Input { return childOf(job.Input, link) },
		MaxPages: cmp.Or(job.MaxPages, defaultMaxLinked),
	}
	add := func(u weburl.URL, kind uint8) {
		if u.Site() != asked.Site() || strings.HasPrefix(asked.Text, "https:") && strings.HasPrefix(u.Text, "http:") {
			kind |= linkForeign
		}
		found.Links = append(found.Links, queue.Link{URL: u.Text, Page: !job.Sitemap && kind&linkAsset == 0, Kind: kind})
	}
	end.Found = found

	if job.Sitemap {
		found.MaxPages = cmp.Or(job.MaxPages, defaultMaxListed)
		err := sitemap.Read(got.Body, final.Text, func(entry sitemap.Entry) {
			if entry.Sitemap {
				add(entry.URL, linkSitemap)
			} else if t.form.includes(entry.URL) && !t.form.excludes(entry.URL) {
				add(entry.URL, 0)
			}
		})
		if len(found.Links) == 0 && t.seeksSitemap() {
			if usual, err := weburl.Resolve(job.URL, "/sitemap.xml"); err == nil {
				add(usual, linkSitemap)
				return ""
			}
		}
		if err != nil {
			end.State, end.Outcome, end.Error = store.Failed, string(fetcher.ApplicationError), err.Error()
		}
		return ""
	}
	if t.staysInScope() && !t.inScope(asked, final) {
		return ""
	}
	if !sameSite(asked, final) {
		return fmt.Sprintf("job %d was redirected out of its site, so its links are not followed: start from %s instead",
			job.ID, final.Redacted())
	}
	if job.Depth > 0 && got.IsText && page.IsHTML(got.Body, got.ContentType) {
		for _, u := range page.Links(got.Text, final.Text, r.Header) {
			if u.Site() == final.Site() && t.form.includes(u) && !t.form.excludes(u) {
				add(u, 0)
			}
		}
	}
	if job.Assets && got.IsText {
		for _, u := range page.Assets(got.Text, got.ContentType, final.Text) {
			if u.Site() == final.Site() && !t.form.excludes(u) {
				add(u, linkAsset)
			}
		}
	}
	return ""
}

// childOf gives the job for a link on parent's page.
func childOf(parent store.Input, link queue.Link) store.Input {
	child := parent
	child.URL, child.Method, child.Body, child.DedupeKey, child.RunAt = link.URL, "", "", "", store.Time{}
	child.Sitemap = link.Kind&linkSitemap != 0
	switch {
	case link.Kind&linkAsset != 0:
		child.Depth, child.Extract = 0, ""
	case !parent.Sitemap:
		child.Depth--
	}
	if link.Kind&linkForeign != 0 {
		child.Headers, child.Options = "", withoutCookies(child.Options)
	}
	return child
}

// withoutCookies removes the option whose entries go to any host unless they name one.
func withoutCookies(options string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(options), &fields) != nil || fields["cookies"] == nil {
		return options
	}
	delete(fields, "cookies")
	rest, _ := json.Marshal(fields) // what was decoded encodes
	return string(rest)
}
