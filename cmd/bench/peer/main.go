// Command peer fetches the URLs of DIR/urls.txt with one of the libraries that
// crawld is compared with.
//
//	peer fill|run NAME DIR
//
// fill queues them, where the peer has a durable queue; run works until none is left.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"
)

const workers = 64

// A step works in the current directory.
type step func(urls []string) error

func nothing([]string) error { return nil }

var peers = map[string]map[string]step{
	"river":       {"fill": fillRiver, "run": runRiver},
	"goqite":      {"fill": fillGoqite, "run": runGoqite},
	"colly":       {"fill": nothing, "run": runColly},
	"colly-links": {"fill": nothing, "run": runCollyLinks},
	"bare":        {"fill": nothing, "run": runBare},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 || peers[os.Args[2]][os.Args[1]] == nil {
		log.Fatal("usage: peer fill|run river|goqite|colly|colly-links|bare DIR")
	}
	if err := os.Chdir(os.Args[3]); err != nil {
		log.Fatal(err)
	}
	list, err := os.ReadFile("urls.txt")
	if err == nil {
		err = peers[os.Args[2]][os.Args[1]](strings.Fields(string(list)))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// The default transport keeps two idle connections a host, which would cripple every peer.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}

func fetch(url string) ([]byte, error) {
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
