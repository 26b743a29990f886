package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"crawld/fetcher/extract"
	"crawld/fetcher/page"
	"crawld/fetcher/sitemap"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// linkReader judges the URLs on one page. Depth and max_pages are left to the store,
// since they may change after the page has been fetched.
type linkReader struct {
	*scope
	job          *queue.Job
	asked, final weburl.URL
	found        *queue.Found
	// catchAll is the page's folder if the links below it are traps.
	catchAll string
}

func (lr *linkReader) add(u weburl.URL, way queue.Way, whyNot store.WhyNot) {
	lr.found.Links = append(lr.found.Links, queue.Link{
		URL: u.Text, Identity: u.Identity(lr.next.paramName()), Way: way | lr.credentialsFor(lr.asked, u), WhyNot: whyNot,
	})
}

// readSitemap tries the usual place if the file is a robots.txt that names no sitemap.
func (lr *linkReader) readSitemap(body []byte, isRobots bool) error {
	err := sitemap.Read(body, lr.final.Text, func(entry sitemap.Entry) {
		if entry.Sitemap && (!entry.Presumed || lr.forbids(entry.URL) == 0) {
			lr.add(lr.withLogin(entry.URL), queue.SitemapLink, 0)
			return
		}
		u := lr.asFollowed(entry.URL)
		whyNot := lr.forbids(u)
		if whyNot == 0 && !lr.includes(u) {
			whyNot = store.LeftNotIncluded
		}
		lr.add(u, queue.ListedLink, whyNot)
	})
	if len(lr.found.Links) == 0 && isRobots {
		var usual weburl.URL
		if usual, err = weburl.Resolve(lr.asked.Text, "/sitemap.xml"); err == nil {
			lr.add(usual, queue.SitemapLink, 0)
		}
	}
	lr.dropRepeats()
	lr.noteDeadEnd(queue.ListedLink)
	if len(lr.found.Links) == 0 && lr.job.Depth > 0 {
		lr.found.DeadEnd = "the sitemap " + lr.final.Redacted() + " lists no page to follow links from"
	}
	return err
}

// readPage adds a page's links and assets. sendsData is whether its request was more than a GET.
func (lr *linkReader) readPage(got Page, document *extract.Document, header http.Header, sendsData bool) {
	var (
		links []page.Link
		also  page.Use
	)
	if lr.job.Assets {
		also |= page.Needed
	}
	if lr.signedIn {
		also |= page.SignsOut
	}
	if got.IsText {
		links = page.Links(got.Text, got.ContentType, lr.final.Text, header, also)
	}
	lr.catchAll = catchAllFolder(lr.final, links)
	lr.found.Links = make([]queue.Link, 0, len(links)+1)
	if lr.next != nil {
		next, err := lr.next.find(lr.asked, lr.final, header, links, document)
		// A browser would GET a link on a page, whatever request brought the page.
		isLink := sendsData && lr.next.param == "" && page.IsHTML(got.Text, got.ContentType) && !json.Valid(got.Text)
		lr.addNext(next, err, !isLink)
	}
	for _, link := range links {
		if lr.job.Role == queue.AssetRole {
			link.Use &^= page.Linked | page.Discouraged
		}
		if link.Use&(page.Linked|page.Discouraged|page.Needed) != 0 {
			link.URL = lr.asFollowed(link.URL)
			way, whyNot := lr.judge(link)
			lr.add(link.URL, way, whyNot)
		}
	}
	if lr.next != nil || len(lr.follow.DropParams) > 0 {
		lr.dropRepeats()
	}
	if lr.job.Depth > 0 {
		lr.noteDeadEnd(queue.PageLink)
	}
}

func (lr *linkReader) addNext(u weburl.URL, unreadable error, resend bool) {
	way := queue.NextLink
	if resend {
		way |= queue.Resend
	}
	switch {
	case unreadable != nil:
		lr.found.Gap = fmt.Sprintf("paging stopped at %s, where next cannot be read: %v", lr.asked.Redacted(), unreadable)
	case u.Text == "":
	case !lr.staysIn(lr.final, u) && !lr.inSite(lr.asked, u):
		lr.found.Gap = fmt.Sprintf("paging stopped at %s, whose next page is on another site: %s", lr.asked.Redacted(), u.Redacted())
		lr.add(u, way, store.LeftOutside)
	default:
		u = lr.asFollowed(u)
		whyNot := lr.forbids(u)
		if whyNot == store.LeftLogout {
			lr.found.Gap = fmt.Sprintf("paging stopped at %s, whose next page may sign the crawl out", lr.asked.Redacted())
		}
		lr.add(u, way, whyNot)
	}
}

// judge says how a link is followed, or why it is not.
func (lr *linkReader) judge(link page.Link) (queue.Way, store.WhyNot) {
	way, needed := queue.AssetLink, link.Use&page.Needed != 0
	if link.Use&(page.Linked|page.Discouraged) != 0 {
		way = queue.PageLink
	}
	inSite := lr.inSite(lr.final, link.URL) || lr.job.Role == queue.AssetRole && lr.inSite(lr.start, link.URL)
	switch {
	case inSite:
	case lr.follow.External == checkExternal: // nofollow withholds a recommendation, and a check gives none
		return way | queue.Outside | queue.Check, lr.forbids(link.URL)
	case lr.follow.External == externalAssets && needed:
		return queue.AssetLink | queue.Outside, lr.forbids(link.URL)
	default:
		return way, store.LeftOutside
	}
	whyNot := cmp.Or(lr.forbids(link.URL), lr.hazard(link))
	if whyNot != 0 || way == queue.AssetLink {
		return way, whyNot
	}
	switch {
	case !lr.includes(link.URL):
		whyNot = store.LeftNotIncluded
	case link.Use&page.Linked == 0 && !bool(lr.follow.Nofollow):
		whyNot = store.LeftNofollow
	}
	switch {
	case !needed:
		return way, whyNot
	case whyNot != 0:
		return queue.AssetLink, 0
	}
	return way | queue.AlsoAsset, 0
}

// hazard is the harm that following a link in the site would do, if any.
func (lr *linkReader) hazard(link page.Link) store.WhyNot {
	switch {
	case link.Use&page.SignsOut != 0:
		return store.LeftLogout
	case outgrows(lr.final, link.URL), lr.catchAll != "" && foldersBelow(lr.catchAll, link.URL) != "":
		return store.LeftTrap
	}
	return 0
}

// dropRepeats keeps one link for each URL: the first that may be followed.
func (lr *linkReader) dropRepeats() {
	places := make(map[string]int, len(lr.found.Links))
	kept := lr.found.Links[:0]
	for _, link := range lr.found.Links {
		switch i, seen := places[link.URL]; {
		case !seen:
			places[link.URL], kept = len(kept), append(kept, link)
		case kept[i].WhyNot != 0 && link.WhyNot == 0:
			kept[i] = link
		}
	}
	lr.found.Links = kept
}

// noteDeadEnd says so if nofollow or include leaves none of the page's links of a kind to follow.
func (lr *linkReader) noteDeadEnd(kind queue.Way) {
	some := func(whyNot store.WhyNot) bool {
		return slices.ContainsFunc(lr.found.Links, func(link queue.Link) bool {
			isSelf := link.Identity == lr.found.Self || link.Identity == lr.found.Final
			return link.WhyNot == whyNot && link.Way.Kind() == kind && link.Way&queue.Check == 0 && !isSelf
		})
	}
	switch {
	case some(0):
	case some(store.LeftNofollow):
		lr.found.DeadEnd = fmt.Sprintf(`the links on %s are marked nofollow: to follow them, set follow to {"nofollow": true}`, lr.final.Redacted())
	case some(store.LeftNotIncluded):
		lr.found.DeadEnd = "include matches no link on " + lr.final.Redacted()
	}
}
