package product

import (
	"regexp"
	"slices"
	"unicode"
)

// pairs is a text as its sorted, distinct pairs of letters, which compare well in any script.
type pairs []uint64

func pairsOf(text string) pairs {
	const maxLetters = 200
	var all pairs
	last := ' '
	for _, letter := range text {
		if len(all) == maxLetters {
			break
		}
		if unicode.IsLetter(letter) || unicode.IsDigit(letter) {
			letter = unicode.ToLower(letter)
			all = append(all, uint64(last)<<32|uint64(letter))
			last = letter
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// titles holds the names that a page goes by.
type titles []pairs

var titleBreak = regexp.MustCompile(`\s[-–—:•·»/]+\s|\||:\s`)

// add takes in a title, and its first and its longest part, since the rest is often the shop's name.
func (t titles) add(title string) titles {
	parts := titleBreak.Split(title+" ", 8)
	longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	for _, text := range []string{title, parts[0], longest} {
		own := pairsOf(text)
		if !slices.ContainsFunc(t, func(known pairs) bool { return slices.Equal(known, own) }) {
			t = append(t, own)
		}
	}
	return t
}

// likeness tells how close text is to the closest title, from 0 to 1.
func (t titles) likeness(text string) float64 {
	own := pairsOf(text)
	best := 0.0
	for _, title := range t {
		shared := 0
		for _, pair := range own {
			if _, found := slices.BinarySearch(title, pair); found {
				shared++
			}
		}
		best = max(best, 2*float64(shared)/float64(max(1, len(own)+len(title))))
	}
	return best
}
