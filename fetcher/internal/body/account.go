package body

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
)

// Small is the size up to which a buffer is outside the budget: it takes no
// lock and never waits.
const Small = 512 << 10

const (
	smallestClass = 10 // 1 KiB
	largestClass  = 22 // 4 MiB; larger buffers are cut to size and left to the collector
	firstGuess    = 32 << 10
)

// ErrTooLarge reports a body past its limit.
var ErrTooLarge = errors.New("body too large")

var pools [largestClass + 1]sync.Pool

// Clock is a call's timeout, which stands still while the call waits for memory.
type Clock interface {
	Pause()
	Resume()
}

// Account holds the memory of one call's body. One goroutine fills it; any may
// close it afterwards.
type Account struct {
	Budget *Budget
	Clock  Clock

	current *[]byte
	closed  atomic.Bool
	probe   [1]byte
}

// Close gives the body's memory back for reuse. Further calls do nothing.
func (a *Account) Close() {
	if !a.closed.Swap(true) {
		a.replace(nil)
	}
}

// Read makes the rest of r the account's body. size is the declared length, or
// negative. With ErrTooLarge come the first limit bytes.
func (a *Account) Read(ctx context.Context, r io.Reader, size int64, limit int) ([]byte, error) {
	if size < 0 {
		size = firstGuess
	}
	buffer, err := a.fill(ctx, r, int(min(size, int64(limit))), limit)
	a.replace(buffer)
	if buffer == nil {
		return nil, err
	}
	return *buffer, err
}

// Derive replaces the body with what build appends to a buffer with room for
// size bytes. The old body is valid until build returns, and stays if it fails.
func (a *Account) Derive(ctx context.Context, size int, build func(room []byte) error) error {
	buffer, err := a.allocate(ctx, size)
	if err != nil {
		return err
	}
	if err := build(*buffer); err != nil {
		a.free(buffer)
		return err
	}
	a.replace(buffer)
	return nil
}

// fill reads r into a new buffer, which it returns with any error but a failed wait.
func (a *Account) fill(ctx context.Context, r io.Reader, guess, limit int) (*[]byte, error) {
	buffer, err := a.allocate(ctx, guess)
	if err != nil {
		return nil, err
	}
	for err == nil {
		data := *buffer
		var n int
		if room := min(cap(data), limit); len(data) < room {
			n, err = r.Read(data[len(data):room])
			*buffer = data[:len(data)+n]
			continue
		}
		// A full buffer is usually the whole body: look before growing.
		if n, err = r.Read(a.probe[:]); n == 0 {
			continue
		}
		if len(data) == limit {
			return buffer, ErrTooLarge
		}
		larger, waitErr := a.allocate(ctx, min(2*len(data), limit))
		if waitErr != nil {
			a.free(buffer)
			return nil, waitErr
		}
		*larger = append(append(*larger, data...), a.probe[0])
		a.free(buffer)
		buffer = larger
	}
	if err == io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		err = nil
	}
	return buffer, err
}

func (a *Account) replace(buffer *[]byte) {
	if a.current != nil {
		a.free(a.current)
	}
	a.current = buffer
}

func classOf(size int) int { return max(smallestClass, bits.Len(uint(max(size, 1)-1))) }

func (a *Account) allocate(ctx context.Context, size int) (*[]byte, error) {
	class := classOf(size)
	if class <= largestClass {
		size = 1 << class
	}
	if size > Small {
		if err := a.Budget.take(ctx, a, size); err != nil {
			return nil, err
		}
	}
	if class <= largestClass {
		if buffer, ok := pools[class].Get().(*[]byte); ok {
			return buffer, nil
		}
	}
	return new(make([]byte, 0, size)), nil
}

func (a *Account) free(buffer *[]byte) {
	size := cap(*buffer)
	if class := classOf(size); class <= largestClass {
		*buffer = (*buffer)[:0]
		pools[class].Put(buffer)
	}
	if size > Small {
		a.Budget.give(size)
	}
}
