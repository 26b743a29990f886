package notify

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/queue"
)

// The waits between tries double from firstWait to longestWait. With mostTries they come to just over a day.
const (
	firstWait, longestWait = 30 * time.Second, 30 * time.Minute
	mostTries              = 54
)

// CheckHook says why a URL cannot be a hook, without showing it.
func CheckHook(hook string) error {
	_, err := Request(hook, "")
	return err
}

// Request is the POST of a message. It follows no redirect.
func Request(hook, message string) (*fetcher.Request, error) {
	url, err := weburl.Settle(hook)
	if err != nil || !strings.Contains(hook, "://") {
		return nil, errors.New("notify takes a URL that starts with http:// or https://")
	}
	request, err := fetcher.NewRequest(fetcher.Spec{
		URL: url.Text, Endpoint: fetcher.Direct, Method: "POST", Body: []byte(message),
		Headers: `{"Content-Type": "application/json"}`, Options: `{"followRedirects": 0, "timeout_ms": 10000}`,
	})
	if err == nil {
		request.MaxBody, request.Truncate = 4<<10, true
	}
	return request, err
}

// Fault says why a hook has not taken a message, or returns nil. It does not use the
// result's own words, which may name the hook.
func Fault(r *fetcher.Result) error {
	switch {
	case r.Status/100 == 2:
		return nil
	case r.Status == 0:
		return errors.New("it did not answer")
	}
	return fmt.Errorf("it answered %d", r.Status)
}

// Conclude says what becomes of a message after a try, and what the log should say, if anything.
func Conclude(lease *queue.Lease, fault error, now time.Time) (report *queue.Report, note string) {
	report = &queue.Report{Lease: lease, Progress: lease.Progress}
	report.Progress.Tries++
	switch tries := report.Progress.Tries; {
	case fault == nil:
		report.Ending = &queue.Ending{State: store.Done}
	case tries >= mostTries:
		report.Ending = &queue.Ending{State: store.Failed}
		note = fmt.Sprintf("gave up on a message after a day of tries: %v", fault)
	default:
		report.WakeAt = now.Add(min(firstWait<<min(tries-1, 10), longestWait))
		if tries == 1 {
			note = fmt.Sprintf("a hook did not take a message, which is tried again for a day: %v", fault)
		}
	}
	return report, note
}
