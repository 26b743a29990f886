package extract

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxXMLNodes = 2_000_000 // elements and attributes
	maxXMLDepth = 512
)

// errNotXML means that a page is to be read as HTML, which forgives anything.
var errNotXML = errors.New("not XML")

func hasXMLType(contentType string) bool {
	media, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	media = strings.TrimSpace(media)
	return strings.HasSuffix(media, "xml") && media != "application/xhtml+xml"
}

// mayBeXML also goes by how the text starts, since feeds are often served as HTML or plain text.
func mayBeXML(text []byte, contentType string) bool {
	text = bytes.TrimSpace(text)
	return hasXMLType(contentType) || bytes.HasPrefix(text, []byte("<?xml")) ||
		bytes.HasPrefix(text, []byte("<rss")) || bytes.HasPrefix(text, []byte("<feed"))
}

func firstByte(text []byte) byte {
	if text = bytes.TrimSpace(text); len(text) > 0 {
		return text[0]
	}
	return 0
}

// parseXML builds the nodes that selectors work on. Names keep their prefix, as
// in "dc:creator", and are in lower case, as a selector's are.
func parseXML(text []byte, contentType string) (markup, error) {
	if !mayBeXML(text, contentType) {
		return markup{}, errNotXML
	}
	// The decoder refuses control characters, which feeds do hold.
	source := strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' {
			return -1
		}
		return r
	}, string(text))
	decoder := xml.NewDecoder(strings.NewReader(source))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now

	b := newXMLBuilder(source)
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			if len(b.sources) == 0 && isHTMLRoot(xmlName(token.Name), contentType) {
				return markup{}, errNotXML
			}
			err = b.start(token, start)
		case xml.EndElement:
			b.end(xmlName(token.Name), int(decoder.InputOffset()))
		case xml.CharData:
			b.open[len(b.open)-1].node.AppendChild(&html.Node{Type: html.TextNode, Data: string(token)})
			err = b.count(1)
		case nil:
			if !errors.Is(err, io.EOF) || len(b.sources) == 0 {
				return markup{}, errNotXML
			}
			return b.markup, nil
		}
		if err != nil {
			return markup{}, err
		}
	}
}

func isHTMLRoot(name, contentType string) bool {
	return name == "html" || !hasXMLType(contentType) && atom.Lookup([]byte(name)) != 0
}

func xmlName(name xml.Name) string {
	if name.Space != "" {
		name.Local = name.Space + ":" + name.Local
	}
	return strings.ToLower(name.Local)
}

type xmlBuilder struct {
	markup
	source string
	open   []openElement // the document first
	nodes  int
}

type openElement struct {
	node  *html.Node
	start int
}

func newXMLBuilder(source string) *xmlBuilder {
	root := &html.Node{Type: html.DocumentNode}
	return &xmlBuilder{markup: markup{root, map[*html.Node]string{}}, source: source, open: []openElement{{node: root}}}
}

func (b *xmlBuilder) count(nodes int) error {
	b.nodes += nodes
	if b.nodes > maxXMLNodes {
		return fmt.Errorf("the XML has more than %d elements, attributes and texts", maxXMLNodes)
	}
	return nil
}

func (b *xmlBuilder) start(tag xml.StartElement, offset int) error {
	if len(b.open) > maxXMLDepth {
		return fmt.Errorf("the XML is nested more than %d deep", maxXMLDepth)
	}
	if err := b.count(1 + len(tag.Attr)); err != nil {
		return err
	}
	node := &html.Node{Type: html.ElementNode, Data: xmlName(tag.Name)}
	for _, attr := range tag.Attr {
		node.Attr = append(node.Attr, html.Attribute{Key: xmlName(attr.Name), Val: attr.Value})
	}
	b.open[len(b.open)-1].node.AppendChild(node)
	b.open = append(b.open, openElement{node, offset})
	b.sources[node] = b.source[offset:]
	return nil
}

// end also closes what was left open inside the element, and ignores a stray end tag.
func (b *xmlBuilder) end(name string, offset int) {
	for i := len(b.open) - 1; i > 0; i-- {
		if b.open[i].node.Data == name {
			for _, closed := range b.open[i:] {
				b.sources[closed.node] = b.source[closed.start:offset]
			}
			b.open = b.open[:i]
			return
		}
	}
}

// xmlText collapses white space. Elements are lines of their own, unless they stand among text.
func xmlText(node *html.Node) string {
	var lines []string
	var gather func(*html.Node)
	gather = func(node *html.Node) {
		if !hasOwnText(node) {
			for child := range node.ChildNodes() {
				gather(child)
			}
			return
		}
		lines = append(lines, strings.Join(strings.Fields(writtenText(node)), " "))
	}
	gather(node)
	return strings.Join(lines, "\n")
}

// writtenText gives all the text in a node, with its white space as it was written.
func writtenText(node *html.Node) string {
	var text strings.Builder
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

func hasOwnText(node *html.Node) bool {
	for child := range node.ChildNodes() {
		if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" {
			return true
		}
	}
	return false
}

func hasElements(node *html.Node) bool {
	for child := range node.ChildNodes() {
		if child.Type == html.ElementNode {
			return true
		}
	}
	return false
}
