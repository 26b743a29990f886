package client

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"crawld/fetcher"
	"crawld/fetcher/internal/body"
)

func compress(coding, page string) string {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w, _ = gzip.NewWriterLevel(&packed, 1)
	case "deflate":
		w, _ = zlib.NewWriterLevel(&packed, 1)
	case "bare":
		w, _ = flate.NewWriter(&packed, 1)
	case "br":
		w = brotli.NewWriterOptions(&packed, brotli.WriterOptions{Quality: 1, LGWin: 24})
	case "zstd":
		w, _ = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, _ = io.WriteString(w, page)
	w.Close()
	return packed.String()
}

func serveEncoded(t testing.TB, coding, packed string) *fetcher.Request {
	return get(t, serve(t, reply{header: map[string]string{"Content-Encoding": coding}, body: packed}.ServeHTTP))
}

func TestContentEncodings(t *testing.T) {
	small := strings.Repeat("<p>page</p>", 100)
	large := strings.Repeat(small, 600)
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		t.Run(coding, func(t *testing.T) {
			client, packed := directClient(t), compress(coding, large)
			r := serveEncoded(t, coding, packed)
			r.MaxBody = int64(len(large))
			whole := fetch(t, client, r)
			equal(t, "a body of just max_body is whole", string(whole.Body) == large, true)
			whole.Release()

			r.MaxBody--
			expect(t, fetch(t, client, r), fetcher.ApplicationError, "bad page", "max_body")
			r.MaxBody, r.Truncate = 500, true
			equal(t, "truncated body", string(fetch(t, client, r).Body), large[:500])

			trailer := map[string]int{"gzip": 8, "deflate": 4}[coding]
			for _, end := range []int{2, len(packed) / 2, len(packed) - trailer - 1} {
				if cut := fetch(t, client, serveEncoded(t, coding, packed[:end])); cut.Outcome != fetcher.ApplicationError || cut.Body != nil {
					t.Errorf("a stream cut at %d gives %s with %d bytes", end, cut.Outcome, len(cut.Body))
				}
			}
			bare := fetch(t, client, serveEncoded(t, coding, packed[:len(packed)-trailer]))
			equal(t, "a body without its trailer is whole", string(bare.Body) == large, true)
			bare.Release()
			equal(t, "small body", string(fetch(t, client, serveEncoded(t, coding, compress(coding, small))).Body), small)
			equal(t, "budget in use", client.budget.Used(), 0)
		})
	}
	client := directClient(t)
	for coding, packed := range map[string]string{
		"deflate":  compress("bare", small),
		"gzip, BR": compress("br", compress("gzip", small)),
		"x-gzip":   compress("gzip", small[:9]) + compress("gzip", small[9:]) + "\r\n",
		"identity": small,
		"text":     small,
		"br":       compress("br", small) + "\r\n",
	} {
		equal(t, coding, string(fetch(t, client, serveEncoded(t, coding, packed)).Body), small)
	}
	expect(t, fetch(t, client, serveEncoded(t, "compress", small)), fetcher.ApplicationError, "bad page", "not supported")
}

func TestLargeBodiesShareABudgetWithoutDeadlock(t *testing.T) {
	const budget, size = 2 << 20, 3 << 20
	page := strings.Repeat("a", size)
	client := withBudget(fetcher.Config{AllowPrivate: true}, body.NewBudget(budget))
	defer client.Close()
	requests := []*fetcher.Request{serveEncoded(t, "identity", page), serveEncoded(t, "gzip", compress("gzip", page))}
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() {
			got := client.Fetch(t.Context(), requests[i%2])
			defer got.Release()
			// One call may overdraw, by a 2 MiB buffer and the 4 MiB one that it grows into.
			if used := client.budget.Used(); string(got.Body) != page || used > budget+6<<20 {
				t.Errorf("%s %q with %d bytes, and %d in use", got.Outcome, got.Error, len(got.Body), used)
			}
		})
	}
	calls.Wait()
	equal(t, "budget in use", client.budget.Used(), 0)
}

func TestWaitingForMemoryIsOffTheClock(t *testing.T) {
	page := strings.Repeat("a", body.Small+1)
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(page[:len(page)-len(r.URL.RawQuery)]))
	})
	client := withBudget(fetcher.Config{AllowPrivate: true}, body.NewBudget(1))
	defer client.Close()
	held := fetch(t, client, get(t, site))
	waiting := make(chan fetcher.Result)
	go func() {
		waiting <- fetch(t, client, request(t, fetcher.Spec{URL: site, Endpoint: fetcher.Direct, Options: `{"timeout_ms":500}`}))
	}()

	expect(t, fetch(t, client, get(t, site+"?small")), fetcher.Success, "", "")
	select {
	case early := <-waiting:
		t.Fatalf("a second large body did not wait: %s %s", early.Outcome, early.Error)
	case <-time.After(600 * time.Millisecond):
	}
	copied := held
	held.Release()
	copied.Release()
	expect(t, <-waiting, fetcher.Success, "", "")
	equal(t, "budget in use", client.budget.Used(), 1<<20)
}
