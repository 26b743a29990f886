package page

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Limits on a page that is parsed into a tree, far above real ones.
const (
	maxElements   = 1_000_000
	maxAttributes = 1000 // on one element
	maxReopened   = 4_000_000
	// maxParseTime is for markup that is costly in a way that the other limits miss.
	maxParseTime = 20 * time.Second
)

var (
	errSlow    = fmt.Errorf("the page takes more than %s to parse", maxParseTime)
	errRefused = errors.New("the parser refuses the page as it is written")
)

// Tree parses a page as a browser without scripts would. It fails only for a
// page past the limits above. text is a result of Text.
func Tree(text []byte) (*html.Node, error) { return wholeTree(time.Now().Add(maxParseTime), text) }

func wholeTree(deadline time.Time, text []byte) (*html.Node, error) {
	root, err := parseWithinLimits(deadline, text)
	if errors.Is(err, errRefused) {
		return parseBy(deadline, flatten(text))
	}
	return root, err
}

func parseWithinLimits(deadline time.Time, text []byte) (*html.Node, error) {
	var size pageSize
	shortcut := newBypass(text)
	for tag := range skim(text) {
		if err := size.add(tag, text); err != nil {
			return nil, err
		}
		shortcut.note(tag)
	}
	if len(shortcut.pieces) > 0 {
		root, err := parseBy(deadline, shortcut.shortened())
		if err == nil && shortcut.restore(root) {
			return root, nil
		}
	}
	root, err := parseBy(deadline, text)
	if err != nil && !errors.Is(err, errSlow) {
		return nil, errRefused
	}
	return root, err
}

func parseBy(deadline time.Time, text []byte) (*html.Node, error) {
	return html.ParseWithOptions(timedReader{bytes.NewReader(text), deadline}, html.ParseOptionEnableScripting(false))
}

// timedReader stops the parser, which reads a few kilobytes at a time, at a deadline.
type timedReader struct {
	io.Reader
	deadline time.Time
}

func (r timedReader) Read(into []byte) (int, error) {
	if time.Now().After(r.deadline) {
		return 0, errSlow
	}
	return r.Reader.Read(into)
}

// pageSize estimates what a page will cost the parser.
type pageSize struct {
	elements, reopened int
	// merged counts the attributes of all <html> and <body> tags, which end up on two elements.
	merged   int
	unclosed formatting
}

func (p *pageSize) add(tag *skimmedTag, text []byte) error {
	if !tag.closes {
		p.elements++
	}
	if tag.atom == atom.Html || tag.atom == atom.Body {
		p.merged += len(tag.attributes)
	}
	p.reopened += p.unclosed.take(tag, text[tag.start:tag.end])
	switch {
	case p.elements > maxElements:
		return fmt.Errorf("the page has more than %d elements", maxElements)
	case max(len(tag.attributes), p.merged) > maxAttributes:
		return fmt.Errorf("an element has more than %d attributes", maxAttributes)
	case p.reopened > maxReopened:
		return errors.New("the page leaves too many formatting tags, such as <b> or <font>, unclosed")
	}
	return nil
}

// formatting holds the unclosed formatting tags. The parser copies them all into
// each block that follows, so that a small page can make a tree of gigabytes.
type formatting struct {
	open   []formattingTag
	weight int
}

type formattingTag struct {
	tag    atom.Atom
	raw    []byte
	weight int
}

// take estimates how many nodes a tag, written as raw, can make the parser copy.
func (f *formatting) take(s *skimmedTag, raw []byte) int {
	tag := s.atom
	if !isFormatting(tag) {
		return f.weight
	}
	// The parser also forgets an earlier <a>, and repeats of one and the same tag.
	for i, earlier := range slices.Backward(f.open) {
		if earlier.tag == tag && (s.closes || tag == atom.A || bytes.Equal(earlier.raw, raw)) {
			f.open, f.weight = slices.Delete(f.open, i, i+1), f.weight-earlier.weight
			break
		}
	}
	copies := f.weight
	if !s.closes {
		weight := 1 + len(s.attributes)/2
		f.open, f.weight = append(f.open, formattingTag{tag, raw, weight}), f.weight+weight
	}
	return copies
}

func isFormatting(tag atom.Atom) bool {
	switch tag {
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I,
		atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return true
	}
	return false
}

// flatten closes elements early where they nest very deep. The parser refuses
// more than 512 levels, which a long list with an unclosed <div> in each row
// reaches, while browsers show such a page.
func flatten(text []byte) []byte {
	const deepest, shallow = 400, 100
	var open []string
	out, copied := make([]byte, 0, len(text)), 0
	for tag := range skim(text) {
		own := tag.lowerName(text)
		switch {
		case tag.closes:
			for i, name := range slices.Backward(open) {
				if name == own {
					open = open[:i]
					break
				}
			}
		case !isVoid(tag.atom) && (tag.atom != 0 || text[tag.end-2] != '/'): // shapes in SVG close themselves
			// Closing only before a repeat of the outermost tag to go keeps rows whole.
			if len(open) >= deepest || len(open) >= deepest-shallow && own == open[shallow] {
				out, copied = append(out, text[copied:tag.start]...), tag.start
				for _, name := range slices.Backward(open[shallow:]) {
					out = append(out, "</"+name+">"...)
				}
				open = open[:shallow]
			}
			open = append(open, own)
		}
	}
	return append(out, text[copied:]...)
}

func isVoid(tag atom.Atom) bool {
	switch tag {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img,
		atom.Input, atom.Link, atom.Meta, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}
