package page

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Limits on a page that is parsed into a tree, far above real ones.
const (
	maxElements   = 1_000_000
	maxAttributes = 1000 // in one tag
	// smallPage is a length at which no page is costly enough to be worth checking.
	smallPage = 256 << 10
)

// parseTree parses a page as a browser without scripts would.
func parseTree(text []byte) (*html.Node, error) {
	if len(text) > smallPage {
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
	elements := 0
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
	}
	return nil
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
			name, _ := s.TagName()
			closed := atom.Lookup(name)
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
