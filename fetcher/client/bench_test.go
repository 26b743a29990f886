package client

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-faster/jx"

	"crawld/fetcher"
)

func benchPage() string {
	var page strings.Builder
	for i := 0; page.Len() < 16<<10; i++ {
		fmt.Fprintf(&page, "<li class=\"item\"><a href=\"/p/%d\">Product %d</a> is in stock and ships within two working days.</li>\n", i, i*i)
	}
	return page.String()
}

// servePage answers every call with page and its length, as a file server does.
func servePage(b *testing.B, page []byte, coding string) string {
	return serve(b, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		w.Header().Set("Content-Type", "text/html")
		if coding != "" {
			w.Header().Set("Content-Encoding", coding)
		}
		_, _ = w.Write(page)
	})
}

// BenchmarkFetch includes the work of the server, which runs in the same process.
func BenchmarkFetch(b *testing.B) {
	page := benchPage()
	var quoted jx.Writer
	quoted.Str(page)
	for _, bench := range []struct {
		name, answer, coding string
		spec                 fetcher.Spec
	}{
		{"direct", page, "", fetcher.Spec{Endpoint: fetcher.Direct}},
		{"direct gzip", compress("gzip", page), "gzip", fetcher.Spec{Endpoint: fetcher.Direct}},
		{"single", `{"status":200,"headers":[{"result":{"code":200},"content-type":"text/html"}],"data":` + quoted.String() + `}`, "", fetcher.Spec{Endpoint: fetcher.Single}},
		{"single buffer", bufferAnswer([]byte(page)), "", fetcher.Spec{Endpoint: fetcher.Single, Options: `{"returnBuffer":true}`}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			bench.spec.URL = servePage(b, []byte(bench.answer), bench.coding)
			client, r := newClient(b, fetcher.Config{BaseURL: bench.spec.URL, APIKey: testKey, AllowPrivate: true}), request(b, bench.spec)
			b.ReportAllocs()
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					got := client.Fetch(b.Context(), r)
					if len(got.Body) != len(page) {
						b.Error(got.Error)
					}
					got.Release()
				}
			})
		})
	}
}

func BenchmarkNewRequest(b *testing.B) {
	for name, spec := range map[string]fetcher.Spec{
		"plain":   {Endpoint: fetcher.Single},
		"options": {Endpoint: fetcher.Single, Options: requiresPrice, Headers: `{"Accept-Language":"de"}`},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := fetcher.NewRequest(spec); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkLargeBodies reports the memory that the process has taken after 128
// calls at once on 30 MiB pages, each held with a copy as the store holds it.
// The figure only rises, so run one case at a time.
func BenchmarkLargeBodies(b *testing.B) {
	const size = 30 << 20
	for _, name := range []string{"sized", "chunked", "gzip", "br", "zstd", "single"} {
		b.Run(name, func(b *testing.B) {
			page := strings.Repeat("a", size)
			spec := fetcher.Spec{Endpoint: fetcher.Direct}
			switch name {
			case "sized":
				spec.URL = servePage(b, []byte(page), "")
			case "chunked":
				spec.URL = serve(b, reply{body: page}.ServeHTTP)
			case "single":
				spec = fetcher.Spec{Endpoint: fetcher.Single, URL: serve(b, reply{body: textAnswer("text/html", page)}.ServeHTTP)}
			default:
				spec.URL = servePage(b, []byte(compress(name, page)), name)
			}
			client, r := newClient(b, fetcher.Config{BaseURL: spec.URL, APIKey: testKey, AllowPrivate: true}), request(b, spec)
			for b.Loop() {
				var calls sync.WaitGroup
				for range 128 {
					calls.Go(func() {
						got := client.Fetch(b.Context(), r)
						defer got.Release()
						stored := bytes.Clone(got.Body)
						time.Sleep(20 * time.Millisecond)
						if bytes.Count(stored, []byte("a")) != size {
							b.Error(got.Error)
						}
					})
				}
				calls.Wait()
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
		})
	}
}
