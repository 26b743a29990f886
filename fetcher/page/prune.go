package page

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// PartialTree is Tree, except that some blocks and scripts are empty. None of those is sought, lies in a
// sought element or held one. So each sought element is whole, and has all its ancestors,
// and their siblings and its own.
func PartialTree(text []byte, sought []Sought) (*html.Node, error) {
	deadline, p := time.Now().Add(maxParseTime), newPruner(text, sought)
	if err := p.findGaps(); err != nil {
		return nil, err
	}
	if len(p.gaps) > 0 {
		root, err := parseWithinLimits(deadline, p.shortened())
		if errors.Is(err, errSlow) || err == nil && p.proven(root) {
			return root, err
		}
	}
	return wholeTree(deadline, text)
}

const (
	// shortestGap is the length from which content costs the parser more than its stand-in.
	shortestGap = 64
	// deepestGap bounds the nesting around a gap and in it, so that both stay below the parser's limit.
	deepestGap = 200
)

// gapMark is the attribute of a gap's stand-in, and gives the name of the element that it is in.
var gapMark = "a" + strings.ToLower(standIn)

// pruner finds gaps: the content of blocks and scripts that the parser need not see. A gap holds
// only elements that nest as they are written, so it leaves the parser as it found it, provided
// that it starts in its parent with no formatting element, button or select open.
//
// Skimming only guesses at that. The tree proves it, by where each gap's stand-in ends up.
type pruner struct {
	text   []byte
	sought []Sought
	size   pageSize
	// open is never empty: its first stands for the page.
	open []openElement
	gaps []gap
}

type gap struct {
	span
	parent atom.Atom
}

type openElement struct {
	name    span
	atom    atom.Atom
	content int // where that starts
	within  opened
	// prunable means that its content may be a gap, unless it turns out to be needed.
	prunable, needed bool
}

func newPruner(text []byte, sought []Sought) *pruner {
	return &pruner{text: text, sought: sought, open: make([]openElement, 1, deepestGap)}
}

func (p *pruner) top() *openElement { return &p.open[len(p.open)-1] }

// findGaps fails where Tree would.
func (p *pruner) findGaps() error {
	for tag := range skim(p.text) {
		if err := p.size.add(tag, p.text); err != nil {
			return err
		}
		if tag.closes {
			p.end(tag)
		} else {
			p.start(tag)
		}
	}
	return nil
}

func (p *pruner) start(tag *skimmedTag) {
	if len(p.open) == deepestGap {
		p.open = p.open[:1]
	}
	parent, kind := p.top(), nestingOf(tag.atom)
	within := parent.within | opens(tag.atom)
	for i := range p.sought {
		if p.sought[i].mayDescribe(tag, p.text) {
			within |= inSought
		}
	}
	plain := p.nestsAsWritten(tag, kind, parent)
	parent.needed = parent.needed || within&inSought != 0 || !plain
	if within&inForeign != 0 && tag.closesItself(p.text) || within&inForeign == 0 && kind == void {
		return
	}
	prunable := kind == block || kind == cell || kind == verbatim && plain
	if prunable {
		within = within&^inParagraph | opens(tag.atom)
	}
	p.open = append(p.open, openElement{
		name: tag.name, atom: tag.atom, content: tag.end, within: within,
		prunable: prunable && within&^inParagraph == 0 && len(p.size.unclosed.open) == 0,
	})
}

func (p *pruner) nestsAsWritten(tag *skimmedTag, kind nesting, parent *openElement) bool {
	content := p.text[tag.content.start:tag.content.end]
	switch {
	case parent.within&inForeign != 0:
		// There scripts and the like hold markup, and most names of HTML end the picture.
		return tag.atom == 0 || tag.atom == atom.Svg || kind == verbatim && bytes.IndexByte(content, '<') < 0
	case kind == verbatim:
		return !tag.closesItself(p.text) && !bytes.Contains(content, []byte("<!--"))
	}
	return kind != intricate && kind != cell && !closesEarly(tag.atom, parent.atom, parent.within)
}

func (p *pruner) end(tag *skimmedTag) {
	at := len(p.open) - 1
	for at > 0 && !p.ends(tag, &p.open[at]) {
		at--
	}
	if at == 0 {
		p.top().needed = true
		return
	}
	e := p.open[at]
	content := span{e.content, tag.start}
	e.needed = e.needed || at != len(p.open)-1 || tag.cut ||
		e.atom == atom.Svg && bytes.Contains(p.text[content.start:content.end], []byte("<![CDATA["))
	p.open = p.open[:at]
	switch {
	case e.needed:
		p.top().needed = true
	case e.prunable && content.end-content.start >= shortestGap:
		for len(p.gaps) > 0 && p.gaps[len(p.gaps)-1].start >= content.start {
			p.gaps = p.gaps[:len(p.gaps)-1]
		}
		p.gaps = append(p.gaps, gap{content, e.atom})
	}
}

func (p *pruner) ends(tag *skimmedTag, e *openElement) bool {
	return tag.atom == e.atom && (tag.atom != 0 || bytes.Equal(tag.name.of(p.text), e.name.of(p.text)))
}

// shortened gives the page with a stand-in for each gap.
func (p *pruner) shortened() []byte {
	length := len(p.text)
	for _, g := range p.gaps {
		length -= g.end - g.start - shortestGap
	}
	out, copied := make([]byte, 0, length), 0
	for _, g := range p.gaps {
		out, copied = append(out, p.text[copied:g.start]...), g.end
		out = append(out, standInFor(g.parent.String())...)
	}
	return append(out, p.text[copied:]...)
}

func standInFor(parent string) string { return "<span " + gapMark + "=" + parent + "></span>" }

// isStandIn knows one both as an element and, in a script or the like, as text.
func isStandIn(node *html.Node) bool {
	if node.Type == html.TextNode {
		return nestingOf(node.Parent.DataAtom) == verbatim && node.Data == standInFor(node.Parent.Data)
	}
	return len(node.Attr) == 1 && node.Attr[0] == html.Attribute{Key: gapMark, Val: node.Parent.Data}
}

// proven takes the stand-ins out of the tree of the shortened page, and reports whether
// each was where it was taken to be. If not, the tree is of no use.
func (p *pruner) proven(root *html.Node) bool {
	return p.removeStandIns(root, 0) == len(p.gaps)
}

// removeStandIns counts only those that are alone in their parent, with nothing around that forbids a gap.
func (p *pruner) removeStandIns(node *html.Node, depth int) (removed int) {
	forbids := node.Type == html.ElementNode && (isFormatting(node.DataAtom) || opens(node.DataAtom)&^inParagraph != 0 ||
		slices.ContainsFunc(p.sought, func(s Sought) bool { return s.describes(node) }))
	if forbids || depth > deepestGap {
		return 0
	}
	if only := node.FirstChild; only != nil && only == node.LastChild && isStandIn(only) {
		node.RemoveChild(only)
		return 1
	}
	for child := range node.ChildNodes() {
		removed += p.removeStandIns(child, depth+1)
	}
	return removed
}
