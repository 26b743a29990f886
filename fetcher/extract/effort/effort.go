// Package effort bounds the work done on one page. It counts steps and not
// time, so a page gives the same answer on a busy machine as on an idle one.
package effort

// BytesPerStep is how much text costs as much as looking at one node.
const BytesPerStep = 4

// Budget is the number of steps left. Once it is spent, whatever was worked
// out with it may be incomplete and must be thrown away.
type Budget int64

// Spend takes steps from the budget, and reports whether it had them.
func (b *Budget) Spend(steps int) bool {
	if !b.Spent() {
		*b -= Budget(steps)
	}
	return !b.Spent()
}

// Spent reports whether more was asked of the budget than it had.
func (b *Budget) Spent() bool { return *b < 0 }
