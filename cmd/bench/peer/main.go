// Command peer fetches the URLs of DIR/urls.txt with one of the libraries that
// crawld is compared with.
//
//	peer [-every DURATION] fill|run NAME DIR
//
// fill queues them, where the peer has a durable queue; run works until none is left.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	workers = 64
	pace    <-chan time.Time // if set, each fetch waits for it
)

// A step works in the current directory.
type step func(urls []string) error

func nothing([]string) error { return nil }

var peers = map[string]map[string]step{
	"river":        {"fill": fillRiver, "run": runRiver},
	"goqite":       {"fill": fillGoqite, "run": runGoqite},
	"colly":        {"fill": nothing, "run": runColly},
	"colly-fields": {"fill": nothing, "run": runCollyFields},
	"bare":         {"fill": nothing, "run": runBare},
}

func main() {
	log.SetFlags(0)
	every := flag.Duration("every", 0, "fetch one page at each such interval, with one worker")
	flag.Parse()
	work := peers[flag.Arg(1)][flag.Arg(0)]
	if flag.NArg() != 3 || work == nil {
		log.Fatal("usage: peer [-every DURATION] fill|run river|goqite|colly|colly-fields|bare DIR")
	}
	if *every > 0 {
		workers, pace = 1, time.Tick(*every)
	}
	if err := os.Chdir(flag.Arg(2)); err != nil {
		log.Fatal(err)
	}
	list, err := os.ReadFile("urls.txt")
	if err == nil {
		err = work(strings.Fields(string(list)))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// The default transport keeps two idle connections a host, which would cripple every peer.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}

func fetch(url string) ([]byte, error) {
	if pace != nil {
		<-pace
	}
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.ContentLength < 0 {
		return nil, fmt.Errorf("%s: %s, length %d", url, response.Status, response.ContentLength)
	}
	body := make([]byte, response.ContentLength)
	_, err = io.ReadFull(response.Body, body)
	return body, err
}

// inWorkers runs work once in each worker.
func inWorkers(work func() error) error {
	var group errgroup.Group
	for range workers {
		group.Go(work)
	}
	return group.Wait()
}

// forEach shares urls out among the workers.
func forEach(urls []string, visit func(url string) error) error {
	queue := make(chan string, len(urls))
	for _, url := range urls {
		queue <- url
	}
	close(queue)
	return inWorkers(func() error {
		for url := range queue {
			if err := visit(url); err != nil {
				return err
			}
		}
		return nil
	})
}
