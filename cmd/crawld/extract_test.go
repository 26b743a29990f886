package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

func TestExtractReachesACallUnderWayAndTheLinksThatItFinds(t *testing.T) {
	r := newReportRun(t)
	asked, answer := make(chan struct{}), make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-answer
		fmt.Fprint(w, `<h1>Start</h1><a href="/next">on</a><link rel="stylesheet" href="/a.css">`)
	})
	mux.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Next</h1>") })
	mux.HandleFunc("/a.css", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "p {}") })
	site := httptest.NewServer(mux)
	defer site.Close()

	var commands sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer commands.Wait()
	defer stop()
	r.crawld(0, "add", "--batch", "b", "--endpoint", "direct", "--depth", "1", "--assets", "--extract", `{"old": "h2"}`, site.URL)
	commands.Go(func() { r.start(ctx, io.Discard, io.Discard, "run") })
	<-asked
	status := make(chan int, 1)
	commands.Go(func() {
		status <- r.start(ctx, io.Discard, io.Discard, "extract", "--batch", "b", "--extract", `{"new!": "h1"}`)
	})
	for len(status) == 0 && r.sqlite3(`SELECT count(*) FROM jobs WHERE extract LIKE '%new%'`) == "0\n" {
		time.Sleep(10 * time.Millisecond)
	}
	close(answer)
	if got := <-status; got != 0 {
		t.Fatalf("exit status %d", got)
	}
	r.crawld(0, "wait", "--batch", "b")
	got := r.sqlite3(`SELECT state, extracted FROM results ORDER BY url`)
	if want := "done|{\"new\":\"Start\"}\ndone|\ndone|{\"new\":\"Next\"}\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
