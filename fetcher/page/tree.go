package page

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Limits on a page that is parsed into a tree, far above real ones.
const (
	maxElements   = 1_000_000
	maxAttributes = 1000 // in one tag
	maxReopened   = 4_000_000
	// smallPage is a product of tags and bytes below which no page is costly enough to be worth checking.
	smallPage = 8 << 20
)

// Tree parses a page as a browser without scripts would. It fails only for a
// page past the limits above. text is a result of Text.
func Tree(text []byte) (*html.Node, error) {
	if int64(bytes.Count(text, []byte("<")))*int64(len(text)) > smallPage {
		if err := checkSize(text); err != nil {
			return nil, err
		}
	}
	noScripts := html.ParseOptionEnableScripting(false)
	root, err := html.ParseWithOptions(bytes.NewReader(text), noScripts)
	if err != nil {
		return html.ParseWithOptions(bytes.NewReader(flatten(text)), noScripts)
	}
	return root, nil
}

func checkSize(text []byte) error {
	var unclosed formatting
	elements, reopened := 0, 0
	for s := newScanner(text); s.next(); {
		if s.kind != html.TextToken && s.kind != html.EndTagToken {
			elements++
		}
		if elements > maxElements {
			return fmt.Errorf("the page has more than %d elements", maxElements)
		}
		if len(s.raw) > longTag && len(s.attributes()) > maxAttributes {
			return fmt.Errorf("a tag has more than %d attributes", maxAttributes)
		}
		if reopened += unclosed.take(s); reopened > maxReopened {
			return errors.New("the page leaves too many formatting tags, such as <b> or <font>, unclosed")
		}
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

// take estimates how many nodes the current token can make the parser copy.
func (f *formatting) take(s *scanner) int {
	if s.kind == html.TextToken {
		return 0
	}
	tag := s.tag
	if s.kind == html.EndTagToken {
		tag = s.closedTag()
	}
	if !isFormatting(tag) {
		return f.weight
	}
	// The parser also forgets an earlier <a>, and repeats of one and the same tag.
	for i, earlier := range slices.Backward(f.open) {
		if earlier.tag == tag && (s.kind == html.EndTagToken || tag == atom.A || bytes.Equal(earlier.raw, s.raw)) {
			f.open, f.weight = slices.Delete(f.open, i, i+1), f.weight-earlier.weight
			break
		}
	}
	copies := f.weight
	if s.kind != html.EndTagToken {
		weight := 1 + len(s.attributes())/2
		f.open, f.weight = append(f.open, formattingTag{tag, s.raw, weight}), f.weight+weight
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
	var open []atom.Atom
	out := make([]byte, 0, len(text))
	for s := newScanner(text); s.next(); out = append(out, s.raw...) {
		switch {
		case s.kind == html.EndTagToken:
			closed := s.closedTag()
			for i, tag := range slices.Backward(open) {
				if tag == closed {
					open = open[:i]
					break
				}
			}
		case s.tag != 0 && !isVoid(s.tag):
			// Closing only before a repeat of the outermost tag to go keeps rows whole.
			if len(open) >= deepest || len(open) >= deepest-shallow && s.tag == open[shallow] {
				for _, tag := range slices.Backward(open[shallow:]) {
					out = append(out, "</"+tag.String()+">"...)
				}
				open = open[:shallow]
			}
			open = append(open, s.tag)
		}
	}
	return out
}

func isVoid(tag atom.Atom) bool {
	switch tag {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img,
		atom.Input, atom.Link, atom.Meta, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}
