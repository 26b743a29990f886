package meta

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

// Published gives when the page says that it was first published, in ISO 8601:
// "2024-03-09", with the time and its offset if the page gives them.
func Published(doc *html.Node) string {
	for _, source := range []func(*html.Node) string{publishedInTags, publishedInJSONLD, publishedInBody} {
		date := isoDate(source(doc))
		if date != "" {
			return date
		}
	}
	return ""
}

func publishedInTags(doc *html.Node) string {
	return content(doc, "article:published_time", "citation_publication_date", "dcterms.issued", "dc.date.issued", "pubdate")
}

// publishedInJSONLD does not look inside objects, where the dates are those of reviews and comments.
func publishedInJSONLD(doc *html.Node) string {
	type dated struct {
		Date string `json:"datePublished"`
	}
	for _, object := range JSONLD(doc) {
		var top struct {
			dated
			Graph []dated `json:"@graph"`
		}
		_ = json.Unmarshal(object, &top) // a value of another type stays empty
		for _, item := range append([]dated{top.dated}, top.Graph...) {
			if item.Date != "" {
				return item.Date
			}
		}
	}
	return ""
}

// publishedInBody takes the first date in microdata, unless it is that of a review
// or the like, or else the <time> of the page's only <article>.
func publishedInBody(doc *html.Node) string {
	var articles []*html.Node
	for n := range doc.Descendants() {
		if visible.Attr(n, "itemprop") == "datePublished" {
			if isInReply(n) {
				return ""
			}
			return cmp.Or(visible.Attr(n, "content"), visible.Attr(n, "datetime"), visible.Text(n))
		}
		if n.DataAtom == atom.Article {
			articles = append(articles, n)
		}
	}
	if len(articles) == 1 {
		for stamp := range elements(articles[0], atom.Time) {
			return visible.Attr(stamp, "datetime")
		}
	}
	return ""
}

func isInReply(n *html.Node) bool {
	for above := range n.Ancestors() {
		switch visible.Attr(above, "itemprop") {
		case "review", "comment":
			return true
		}
	}
	return false
}

// dateForms leaves out those such as 03/04/2024, where day and month cannot be told apart.
var dateForms = []struct {
	written []string
	iso     string
}{
	{[]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05 Z0700", time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT", "2006-01-02 15:04:05 UTC"}, time.RFC3339},
	{[]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime}, "2006-01-02T15:04:05"},
	{[]string{time.DateOnly, "2006/1/2", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006"}, time.DateOnly},
}

func isoDate(text string) string {
	for _, form := range dateForms {
		for _, layout := range form.written {
			date, err := time.Parse(layout, strings.TrimSpace(text))
			if err == nil && !date.IsZero() {
				return date.Format(form.iso)
			}
		}
	}
	return ""
}
