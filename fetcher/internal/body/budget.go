// Package body reads and decompresses response bodies into pooled buffers,
// within a memory budget that all calls share.
package body

import (
	"context"
	"slices"
	"sync"
)

// Budget bounds the memory that large bodies hold together.
//
// A body of unknown length asks for more as it grows, so half-read bodies could
// fill the budget and wait on each other for ever. To rule that out, one account
// at a time may overdraw: the true bound is the limit plus one call's needs.
type Budget struct {
	limit int

	mu        sync.Mutex
	used      int
	overdrawn *Account
	waiting   []*claim
}

type claim struct {
	account *Account
	size    int
	granted chan struct{}
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int) *Budget { return &Budget{limit: limit} }

// Used is the number of bytes that accounts hold now.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// take charges size to account, and waits for room with the account's clock stopped.
func (b *Budget) take(ctx context.Context, account *Account, size int) error {
	b.mu.Lock()
	if b.grant(account, size) {
		b.mu.Unlock()
		return nil
	}
	waiter := &claim{account: account, size: size, granted: make(chan struct{})}
	b.waiting = append(b.waiting, waiter)
	b.mu.Unlock()

	account.Clock.Pause()
	defer account.Clock.Resume()
	select {
	case <-waiter.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.Index(b.waiting, waiter)
	if at < 0 {
		return nil // granted meanwhile
	}
	b.waiting = slices.Delete(b.waiting, at, at+1)
	return context.Cause(ctx)
}

func (b *Budget) grant(account *Account, size int) bool {
	if b.used+size > b.limit {
		if b.overdrawn != nil && b.overdrawn != account {
			return false
		}
		b.overdrawn = account
	}
	b.used += size
	return true
}

// give takes size bytes back and serves the waiting claims, oldest first.
func (b *Budget) give(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= size
	// Nobody else is granted anything during an overdraft, so it ends at the
	// latest when its holder has given everything back.
	if b.used <= b.limit {
		b.overdrawn = nil
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(waiter *claim) bool {
		if !b.grant(waiter.account, waiter.size) {
			return false
		}
		close(waiter.granted)
		return true
	})
}
