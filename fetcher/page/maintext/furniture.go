package maintext

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

// kind is what an element's markup says that it is.
type kind uint8

const (
	content         kind = iota
	likelyFurniture      // by a sign that pages also put on a wrapper of their content
	furniture
)

// kindOfWord holds words in class names and ids.
var kindOfWord = wordKinds(map[kind]string{
	furniture: `footer cookie cookies consent gdpr modal disclaimer comments`,
	likelyFurniture: `nav navbar navigation menu breadcrumb breadcrumbs sidebar toolbar drawer pagination pager toc
		popup newsletter subscribe signup login share sharing social ads advert advertisement
		related recommended recommendations comment reviews tags author byline bio meta signature
		filter filters facets tooltip popover actions upsell sponsored`,
})

func wordKinds(lists map[kind]string) map[string]kind {
	kinds := map[string]kind{}
	for k, list := range lists {
		for word := range strings.FieldsSeq(list) {
			kinds[word] = k
		}
	}
	return kinds
}

func kindOf(n *html.Node, at place) kind {
	if n.DataAtom == atom.Html || n.DataAtom == atom.Body || isMain(n) {
		return content
	}
	if isHidden(n) {
		return likelyFurniture
	}
	return max(kindOfTag(n, at), kindOfRole(visible.Attr(n, "role")), kindOfNames(n, at))
}

var noteClass = regexp.MustCompile(`note|tip|warning|caution|important|admonition|callout`)

func kindOfTag(n *html.Node, at place) kind {
	isFurniture := false
	switch n.DataAtom {
	case atom.Nav, atom.Footer, atom.Dialog:
		return furniture
	case atom.Aside:
		isFurniture = !at.inArticle || !noteClass.MatchString(visible.Attr(n, "class")+visible.Attr(n, "role"))
	case atom.Button: // one in a heading opens the answer to a question
		isFurniture = !visible.IsHeading(n.Parent)
	case atom.Header:
		isFurniture = !at.inArticle && n.Parent.DataAtom != atom.Section
	}
	if isFurniture {
		return likelyFurniture
	}
	return content
}

// isHidden reports an element that is not shown, unless it has an id by which a tab or the like may open it.
func isHidden(n *html.Node) bool {
	hidden := false
	for _, attr := range n.Attr {
		switch attr.Key {
		case "id":
			return false
		case "hidden":
			hidden = hidden || attr.Val != "until-found"
		case "style":
			hidden = hidden || strings.Contains(attr.Val, "display:none") || strings.Contains(attr.Val, "display: none")
		case "class":
			hidden = hidden || readerOnly(attr.Val)
		}
	}
	return hidden
}

// readerOnly knows the usual classes of text that is there for screen readers alone.
func readerOnly(class string) bool {
	return strings.Contains(class, "sr-only") || strings.Contains(class, "visually-hidden") || strings.Contains(class, "screen-reader")
}

// kindOfNames judges n by its classes and id. On a phrase, a table cell or a piece
// of code, a name such as "author" or "comment" says what the content is.
func kindOfNames(n *html.Node, at place) kind {
	isCustom := n.DataAtom == 0
	if at.inCode || n.DataAtom == atom.Td || n.DataAtom == atom.Th || !visible.IsBlock(n) && !isCustom {
		return content
	}
	k := content
	for name := range strings.FieldsSeq(visible.Attr(n, "class")) {
		k = max(k, kindOfName(name, at))
	}
	id := visible.Attr(n, "id")
	byID := kindOfName(id, at)
	if byID > k && !isSectionID(n, id) {
		return byID
	}
	return k
}

func kindOfRole(role string) kind {
	switch role {
	case "navigation", "banner", "contentinfo", "complementary", "search", "menu", "dialog", "alertdialog":
		return furniture
	}
	return content
}

// kindOfName judges one class name or id, such as "site-footer" or "shareBar".
func kindOfName(name string, at place) kind {
	if strings.ContainsAny(name, ":[") { // a style, such as "lg:top-[--nav-height]"
		return content
	}
	for name != "" {
		var word string
		word, name = cutWord(name)
		switch word {
		case "has", "no", "with", "tag", "category": // what follows is a state or a topic
			return content
		case "comment", "comments":
			if at.inThread {
				continue
			}
		}
		if k := kindOfWord[word]; k != content {
			return k
		}
	}
	return content
}

// cutWord gives the first word of a name in lower case, and the rest.
func cutWord(name string) (word, rest string) {
	for i, b := range []byte(name) {
		switch {
		case b == '-' || b == '_':
			return strings.ToLower(name[:i]), name[i+1:]
		case i > 0 && 'A' <= b && b <= 'Z' && name[i-1] >= 'a':
			return strings.ToLower(name[:i]), name[i:]
		}
	}
	return strings.ToLower(name), ""
}

// isSectionID reports an id that gives a topic, such as that of a manual's section
// on cookies. It stands on a heading or term, or on a box that opens with a link to itself.
func isSectionID(n *html.Node, id string) bool {
	if !isBox(n) && n.DataAtom != atom.Ul {
		return true
	}
	const opening = 20 // nodes
	seen := 0
	for inner := range n.Descendants() {
		if visible.Attr(inner, "href") == "#"+id {
			return true
		}
		seen++
		if seen == opening {
			break
		}
	}
	return false
}

// declaresThread reports a page that calls itself a discussion in schema.org's terms.
func declaresThread(doc *html.Node) bool {
	for n := range doc.Descendants() {
		types := visible.Attr(n, "itemtype")
		if n.DataAtom == atom.Script && n.FirstChild != nil && visible.Attr(n, "type") == "application/ld+json" {
			types = n.FirstChild.Data
		}
		if strings.Contains(types, "DiscussionForumPosting") || strings.Contains(types, "QAPage") {
			return true
		}
	}
	return false
}
