package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

func (s *simplifier) copyCode(pre *html.Node) {
	code := visible.Text(pre)
	if code == "" {
		return
	}
	if !s.inCell {
		appendText(s.add(atom.Pre, "class", "language-"+languageOf(pre)), indentOf(pre)+code)
		return
	}
	for line := range strings.Lines(code) {
		s.add(atom.Br)
		appendText(s.add(atom.Code), line)
	}
	s.add(atom.Br)
}

// indentOf gives the first line's indentation, which visible.Text trims.
func indentOf(pre *html.Node) string {
	for n := range pre.Descendants() {
		if n.Type == html.TextNode {
			space := strings.TrimSuffix(n.Data, strings.TrimLeft(n.Data, " \t\n"))
			return space[strings.LastIndexByte(space, '\n')+1:]
		}
	}
	return ""
}

var languageClass = regexp.MustCompile(`(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#]+)`)

// languageOf looks where highlighters name the language: on the <code>, the <pre> and its two wrappers.
func languageOf(pre *html.Node) string {
	n := pre
	for child := range pre.ChildNodes() {
		if child.DataAtom == atom.Code {
			n = child
		}
	}
	for range 4 {
		match := languageClass.FindStringSubmatch(head(visible.Attr(n, "class")) + " lang-" + head(visible.Attr(n, "data-language")))
		if match != nil && match[1] != "default" && match[1] != "none" {
			return match[1]
		}
		if n.Parent != nil {
			n = n.Parent
		}
	}
	return ""
}

// head bounds the work on a wrapper's attribute, which is read again for each block inside.
func head(value string) string {
	return value[:min(len(value), 200)]
}
