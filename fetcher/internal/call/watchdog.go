package call

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// watchdog bounds one HTTP exchange, and notes the connection that it got.
type watchdog struct {
	timeout, left time.Duration
	since         time.Time
	timer         *time.Timer
	cancel        context.CancelFunc
	trace         httptrace.ClientTrace

	expired atomic.Bool
	// lastTry is nil while the request has no connection.
	lastTry atomic.Pointer[try]
}

// watchdogKey finds an exchange's watchdog in its context.
type watchdogKey struct{}

// startWatchdog starts the clock on an exchange, which must use the returned
// context and end with stop.
func startWatchdog(ctx context.Context, timeout time.Duration) (context.Context, *watchdog) {
	w := &watchdog{timeout: timeout, left: timeout, since: time.Now()}
	ctx, w.cancel = context.WithCancel(ctx)
	w.timer = time.AfterFunc(timeout, func() {
		w.expired.Store(true)
		w.cancel()
	})
	w.trace.GotConn = func(got httptrace.GotConnInfo) { w.lastTry.Store(newTry(got.Conn)) }
	return httptrace.WithClientTrace(context.WithValue(ctx, watchdogKey{}, w), &w.trace), w
}

func (w *watchdog) Pause() {
	w.timer.Stop()
	w.left -= time.Since(w.since)
}

func (w *watchdog) Resume() {
	w.since = time.Now()
	w.timer.Reset(w.left)
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel()
}
