package store

// WhyNot says why a crawl has no job for a URL. The zero value is for one that it has.
type WhyNot uint8

// The reasons, from the furthest from being followed to the nearest. A URL that is
// left out on several pages counts under the nearest.
const (
	LeftOutside WhyNot = iota + 1
	LeftExcluded
	LeftLogout
	LeftTrap
	LeftNotIncluded
	LeftNofollow
	LeftDepth
	LeftMaxPages
)

var whyNotNames = [...]string{"", "outside", "exclude", "logout", "trap", "include", "nofollow", "depth", "max_pages"}

// String is the word in links.why_not.
func (w WhyNot) String() string { return whyNotNames[w] }

// Scan implements sql.Scanner. Any other word is no reason.
func (w *WhyNot) Scan(src any) error {
	*w = 0
	for i, name := range whyNotNames {
		if src == name {
			*w = WhyNot(i)
		}
	}
	return nil
}

// LeftOut counts distinct URLs by their WhyNot. Its first place is not used.
type LeftOut [len(whyNotNames)]int

// LeftOutColumns are the columns of crawls that hold LeftOut[1:].
const LeftOutColumns = "left_outside, left_exclude, left_logout, left_trap, left_include, left_nofollow, left_depth, left_max_pages"

// Counts returns where to scan LeftOutColumns, or what to bind to them.
func (l *LeftOut) Counts() (counts []any) {
	for i := range l[1:] {
		counts = append(counts, &l[i+1])
	}
	return counts
}
