package maintext

import (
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
		filter filters facets tooltip sr`,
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
	switch n.DataAtom {
	case atom.Html, atom.Body, atom.Main:
		return content
	case atom.Nav, atom.Footer, atom.Dialog:
		return furniture
	case atom.Aside, atom.Button, atom.Figcaption:
		return likelyFurniture
	case atom.Header:
		if !at.inArticle {
			return likelyFurniture
		}
	}
	if at.inCode { // highlighters have classes such as "comment"
		return content
	}
	k := content
	for _, attr := range n.Attr {
		switch attr.Key {
		case "role":
			k = max(k, kindOfRole(attr.Val))
		case "style":
			if strings.Contains(attr.Val, "display:none") || strings.Contains(attr.Val, "display: none") {
				k = max(k, likelyFurniture)
			}
		case "class":
			for name := range strings.FieldsSeq(attr.Val) {
				k = max(k, kindOfName(name, at))
			}
		case "id":
			if kindOfName(attr.Val, at) > k && !isSectionID(n, attr.Val) {
				k = kindOfName(attr.Val, at)
			}
		}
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

// isThread reports a page that declares itself a discussion, whose comments are its content.
func isThread(doc *html.Node) bool {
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
