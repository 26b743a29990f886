package queue

import (
	"encoding/json"
	"strconv"

	"github.com/go-faster/jx"

	"crawld/store"
)

// Found is where a crawl's job has been, and what its page leads to. It commits with the
// page, or not at all. URLs in it are identities: one spelling for each page.
type Found struct {
	// Self is the job's own URL and Final where its redirects ended, which may be the
	// same. Passed holds those that redirected.
	Self, Final string
	Passed      []string
	// Links become jobs, each identity once in a crawl.
	Links []Link
	// MaxPages bounds the crawl; its first page decides.
	MaxPages int
	// DeadEnd says why the page gives no other to follow although it was to. It counts
	// if the crawl finds none at all, and Gap, which says why paging stopped, in any case.
	DeadEnd, Gap string
}

// Size is roughly the memory that f holds. f may be nil.
func (f *Found) Size() (bytes int) {
	if f == nil {
		return 0
	}
	for _, link := range f.Links {
		bytes += len(link.URL) + 64
	}
	return bytes
}

// Link is a URL on a page. It says all that does not depend on the page's depth.
type Link struct {
	// URL is what to ask for.
	URL, Identity string
	Way           Way
	// WhyNot is set for a link that is not followed at any depth.
	WhyNot store.WhyNot

	// met is the crawl's record of the URL, if recallURLs found that in memory.
	met *metURL
}

// Way is one kind of link plus any flags. Its values are stored.
type Way uint16

// The kinds of link. Only PageLink costs depth.
const (
	PageLink Way = iota
	AssetLink
	NextLink
	ListedLink  // a page in a sitemap
	SitemapLink // a sitemap in an index
	redirectLink

	kindBits Way = 7
)

// The flags of a link.
const (
	barred Way = 8 << iota // WhyNot was set
	// AlsoAsset is fetched as an asset where there is no depth left for it as a page.
	AlsoAsset
	// Foreign gets none of the crawl's headers or cookie option, and Outside no session either.
	Foreign
	Outside
	// Home leads back from a foreign page, and gets them again.
	Home
	// Check asks only for the status.
	Check
	// Resend keeps the method and body of the page's own request.
	Resend
)

// Kind is w without its flags.
func (w Way) Kind() Way { return w & kindBits }

// edge is a link that has been matched with its crawl's record of the URL.
type edge struct {
	to *metURL
	// url is empty if it is spelt as to has it.
	url string
	way Way
}

// packEdges gives a value of page_links.links.
func packEdges(edges []edge) string {
	out := jx.GetWriter()
	defer jx.PutWriter(out)
	out.ArrStart()
	for i, e := range edges {
		if i > 0 {
			out.Comma()
		}
		if e.way == PageLink && e.url == "" {
			out.Buf = strconv.AppendInt(out.Buf, e.to.n, 10)
			continue
		}
		out.ArrStart()
		out.Int64(e.to.n)
		out.Comma()
		out.UInt16(uint16(e.way))
		if e.url != "" {
			out.Comma()
			out.Str(e.url)
		}
		out.ArrEnd()
	}
	out.ArrEnd()
	return string(out.Buf)
}

// unpackEdges reads the links that may be followed. Each edge's to has only its number.
func unpackEdges(packed string) (edges []edge) {
	_ = jx.DecodeStr(packed).Arr(func(in *jx.Decoder) (err error) { // what cannot be read leads nowhere
		e := edge{to: new(metURL)}
		if in.Next() == jx.Number {
			e.to.n, err = in.Int64()
		} else {
			var raw jx.Raw
			if raw, err = in.Raw(); err == nil {
				err = json.Unmarshal(raw, &[]any{&e.to.n, &e.way, &e.url})
			}
		}
		if err == nil && e.way&barred == 0 {
			edges = append(edges, e)
		}
		return err
	})
	return edges
}

// childOf gives the job for a link on parent's page, without its depth.
func childOf(parent, start *store.Input, url string, way Way) *Job {
	child := &Job{Input: *parent}
	child.URL, child.DedupeKey, child.RunAt, child.Sitemap = url, "", store.Time{}, way.Kind() == SitemapLink
	if way&Resend == 0 {
		child.Method, child.Body = "", ""
	}
	switch {
	case way&Check != 0:
		child.Role, child.Keep, child.Assets, child.Extract, child.Next = CheckRole, "none", false, "", ""
	case way.Kind() == AssetLink:
		child.Role, child.Extract, child.Next = AssetRole, "", ""
	}
	switch {
	case way&Foreign != 0:
		child.Headers, child.Options = "", withoutCookies(child.Options)
	case way&Home != 0:
		child.Headers, child.Options, child.Session = start.Headers, start.Options, start.Session
	}
	if way&Outside != 0 {
		child.Session = ""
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
