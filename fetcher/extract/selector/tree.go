package selector

import (
	"golang.org/x/net/html"

	"crawld/fetcher/extract/effort"
)

// Place is a node's number in its Tree, in document order.
type Place int32

const (
	// Root is the place of the document itself.
	Root    Place = 0
	nowhere Place = -1
)

// Tree is a document made ready for selectors. It is not safe for concurrent use.
type Tree struct {
	entries []entry
	budget  *effort.Budget
	answers map[*remembered][]answer
	ranks   map[counting][]int32
}

type entry struct {
	node             *html.Node
	parent, previous Place
	end              Place // the first place after the node's descendants
	textBytes        int32 // in the node and its descendants
}

// NewTree numbers the nodes of a document, which must not change afterwards.
// Every search of the tree is paid for from budget.
func NewTree(document *html.Node, budget *effort.Budget) *Tree {
	count := 1
	for range document.Descendants() {
		count++
	}
	t := &Tree{
		entries: make([]entry, 0, count), budget: budget,
		answers: map[*remembered][]answer{}, ranks: map[counting][]int32{},
	}
	t.add(document, nowhere, nowhere)
	return t
}

func (t *Tree) add(node *html.Node, parent, previous Place) Place {
	at := Place(len(t.entries))
	t.entries = append(t.entries, entry{node: node, parent: parent, previous: previous})
	var textBytes int32
	if node.Type == html.TextNode {
		textBytes = int32(len(node.Data))
	}
	last := nowhere
	for child := node.FirstChild; child != nil; child = child.NextSibling {
		last = t.add(child, at, last)
		textBytes += t.entries[last].textBytes
	}
	t.entries[at].end, t.entries[at].textBytes = Place(len(t.entries)), textBytes
	return at
}

// Node gives the node at a place.
func (t *Tree) Node(at Place) *html.Node { return t.entries[at].node }

// Weight is the number of steps that it takes to read a node and all that is in it.
func (t *Tree) Weight(at Place) int {
	e := t.entries[at]
	return int(e.end-at) + int(e.textBytes)/effort.BytesPerStep
}

func (t *Tree) isElement(at Place) bool { return t.entries[at].node.Type == html.ElementNode }

// counting is a way to number an element among its siblings.
type counting struct{ fromEnd, sameType bool }

// rank gives an element's number among its siblings, from 1.
func (t *Tree) rank(at Place, how counting) int {
	ranks, known := t.ranks[how]
	if !known {
		ranks = t.rankAll(how)
		t.ranks[how] = ranks
	}
	return int(ranks[at])
}

func (t *Tree) rankAll(how counting) []int32 {
	type family struct {
		parent Place
		tag    string
	}
	ranks, counts := make([]int32, len(t.entries)), map[family]int32{}
	for i := range t.entries {
		if how.fromEnd {
			i = len(t.entries) - 1 - i
		}
		if !t.isElement(Place(i)) {
			continue
		}
		f := family{parent: t.entries[i].parent}
		if how.sameType {
			f.tag = t.entries[i].node.Data
		}
		counts[f]++
		ranks[i] = counts[f]
	}
	return ranks
}
