// Package selector finds elements by CSS selector, at a cost in step with the size of the page.
//
// Cascadia sets the syntax and tests single nodes. It remembers nothing, so on
// its own it walks a node's siblings, ancestors or descendants anew for each
// node. Whatever looks beyond one node is therefore worked out here, once.
package selector

import (
	"iter"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"crawld/fetcher/page"
)

// Selector is a parsed group of selectors. It is safe for concurrent use.
type Selector struct {
	test test
	// Finds describes the elements that it may match, and Reads those whose content
	// decides whether it does. Of all others it needs only the tags.
	Finds, Reads []page.Sought
}

// Find gives the matching elements inside a node, in document order. It stops
// early if the tree's budget runs out.
func (s *Selector) Find(t *Tree, inside Place) iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for at := inside + 1; at < t.entries[inside].end && t.budget.Spend(1); at++ {
			if t.isElement(at) && s.test.passes(t, at) && !yield(at) {
				return
			}
		}
	}
}

type test interface {
	passes(t *Tree, at Place) bool
}

type anyOf []test

func (tests anyOf) passes(t *Tree, at Place) bool {
	for _, one := range tests {
		if one.passes(t, at) {
			return true
		}
	}
	return false
}

type allOf []test

func (tests allOf) passes(t *Tree, at Place) bool {
	for _, one := range tests {
		if !one.passes(t, at) {
			return false
		}
	}
	return true
}

type not struct{ test }

func (n not) passes(t *Tree, at Place) bool { return t.isElement(at) && !n.test.passes(t, at) }

// plain is a test that is left to cascadia. cost gives the steps that it takes.
type plain struct {
	cascadia.Matcher
	cost func(t *Tree, at Place) int
}

func (p plain) passes(t *Tree, at Place) bool {
	return t.budget.Spend(p.cost(t, at)) && p.Match(t.Node(at))
}

func oneStep(*Tree, Place) int { return 1 }

func attributeSteps(t *Tree, at Place) int {
	steps := 1
	for _, attr := range t.Node(at).Attr {
		steps += 1 + len(attr.Val)/256
	}
	return steps / 2
}

func ancestorSteps(t *Tree, at Place) (steps int) {
	for ; at != nowhere; at = t.entries[at].parent {
		steps += attributeSteps(t, at) + 1
	}
	return steps
}

func childSteps(t *Tree, at Place) int {
	steps := 1
	for child := at + 1; child < t.entries[at].end; child = t.entries[child].end {
		if t.isElement(child) {
			steps++
		} else {
			steps += t.Weight(child)
		}
	}
	return steps
}

// nth passes the elements whose rank is step*n + offset, for some n from 0 up.
type nth struct {
	step, offset int
	counting
}

func (n nth) passes(t *Tree, at Place) bool {
	if !t.isElement(at) || !t.budget.Spend(1) {
		return false
	}
	past := t.rank(at, n.counting) - n.offset
	if n.step == 0 {
		return past == 0
	}
	return past%n.step == 0 && past/n.step >= 0
}

// A move leads from a node to one other, or nowhere.
type move func(t *Tree, from Place) Place

func toParent(t *Tree, from Place) Place   { return t.entries[from].parent }
func toPrevious(t *Tree, from Place) Place { return t.entries[from].previous }

func toPreviousElement(t *Tree, from Place) Place {
	at := toPrevious(t, from)
	for at != nowhere && (t.Node(at).Type == html.TextNode || t.Node(at).Type == html.CommentNode) && t.budget.Spend(1) {
		at = toPrevious(t, at)
	}
	return at
}

type answer uint8

const (
	unknown answer = iota
	no
	yes
)

// remembered is a test whose answers a Tree keeps.
type remembered struct{ test test }

// answersIn gives nil once the budget is spent.
func (r *remembered) answersIn(t *Tree) []answer {
	answers, known := t.answers[r]
	if !known && t.budget.Spend(len(t.entries)) {
		answers = make([]answer, len(t.entries))
		t.answers[r] = answers
	}
	if !t.budget.Spend(1) {
		return nil
	}
	return answers
}

// related passes a node if its test passes one move away or, with repeat, any number of moves away.
type related struct {
	remembered
	move   move
	repeat bool
}

func (r *related) passes(t *Tree, from Place) bool {
	answers := r.answersIn(t)
	if answers == nil {
		return false
	}
	// A node's answer holds for it and all that lies beyond it, so the walk ends at the first one known.
	first, found := r.move(t, from), no
	last := first
	for ; last != nowhere; last = r.move(t, last) {
		if answers[last] == unknown && r.test.passes(t, last) {
			answers[last] = yes
		} else if answers[last] == unknown && !r.repeat {
			answers[last] = no
		}
		if answers[last] != unknown {
			found = answers[last]
			break
		}
	}
	for at := first; at != last; at = r.move(t, at) {
		answers[at] = found
	}
	return found == yes
}

// has passes an element if its test passes for a child or, with deep, for any descendant.
type has struct {
	remembered
	deep bool
}

func (h *has) passes(t *Tree, at Place) bool {
	if !t.isElement(at) {
		return false
	}
	answers := h.answersIn(t)
	if answers == nil {
		return false
	}
	if answers[at] == unknown {
		answers[at] = no
		for child := at + 1; child < t.entries[at].end; child = t.entries[child].end {
			if h.test.passes(t, child) || h.deep && h.passes(t, child) {
				answers[at] = yes
				break
			}
		}
	}
	return answers[at] == yes
}
