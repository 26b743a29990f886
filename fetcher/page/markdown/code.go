package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

func (s *simplifier) copyCode(pre *html.Node) {
	var w codeWriter
	w.write(pre)
	code := strings.TrimLeft(strings.TrimRight(w.text.String(), " \t\n"), "\n")
	if code == "" {
		return
	}
	if !s.inCell {
		appendText(s.add(atom.Pre, "class", "language-"+languageOf(pre)), code)
		return
	}
	for line := range strings.Lines(code) {
		s.add(atom.Br)
		appendText(s.add(atom.Code), line)
	}
	s.add(atom.Br)
}

// codeWriter gathers the text of a code block. Highlighters wrap each line in an
// element, and some leave it to a style to break the line.
type codeWriter struct {
	text      strings.Builder
	lineEnded bool
}

func (w *codeWriter) write(n *html.Node) {
	switch {
	case n.Type == html.TextNode:
		if w.lineEnded && !strings.HasPrefix(n.Data, "\n") && !strings.HasSuffix(w.text.String(), "\n") {
			w.text.WriteByte('\n')
		}
		w.text.WriteString(n.Data)
		w.lineEnded = false
	case n.DataAtom == atom.Br:
		w.text.WriteByte('\n')
	case !visible.IsUnseen(n) && n.DataAtom != atom.Button && !isLineNumbers(n):
		class := visible.Attr(n, "class")
		isLine := visible.IsBlock(n) || class == "line" || strings.HasSuffix(class, "-line")
		w.lineEnded = w.lineEnded || isLine
		for child := range n.ChildNodes() {
			w.write(child)
		}
		w.lineEnded = w.lineEnded || isLine
	}
}

func isLineNumbers(n *html.Node) bool {
	class := visible.Attr(n, "class")
	return n.DataAtom != atom.Pre && (class == "linenos" || class == "lineno" || strings.HasSuffix(class, "gutter"))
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
