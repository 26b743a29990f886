package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	sandboxKey = "pk_live_benchmark"
	// Only the sandbox is ever asked for these pages, and it fetches nothing.
	productPrefix = "https://shop.example/product/"
)

func productURL(n int) string { return productPrefix + strconv.Itoa(n) }

var (
	single    = columns{"endpoint", "'single'"}
	unlimited = strings.Fields(`--single-slots=0 --single-per-minute=0 --single-latency=0s
		--proxy-slots=0 --proxy-per-minute=0 --proxy-latency=0s --arrival-jitter=0s --release-lag=0s`)
	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
)

// sandbox is a running `crawld sandbox`.
type sandbox struct {
	*process
	origin string
}

func (b *bench) startSandbox(flags ...string) (*sandbox, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	server, err := serve(b.command(b.crawld, append([]string{"sandbox", "--listen", address}, flags...)...), address)
	return &sandbox{server, "http://" + address}, err
}

// call fetches url through single. If it is refused, wait is how long FourA asks for.
func (s *sandbox) call(ctx context.Context, url string) (page []byte, wait time.Duration, err error) {
	body := strings.NewReader(fmt.Sprintf(`{"method": "GET", "url": %q}`, url))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.origin+"/api/single/", body)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("X-API-Key", sandboxKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	var answer struct {
		Data              string `json:"data"`
		RetryAfterSeconds int    `json:"retry_after_seconds"`
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, 0, err
	}
	switch response.StatusCode {
	case http.StatusOK:
		return []byte(answer.Data), 0, nil
	case http.StatusTooManyRequests:
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		if err != nil {
			seconds = answer.RetryAfterSeconds
		}
		return nil, time.Duration(max(1, seconds)) * time.Second, nil
	}
	return nil, 0, fmt.Errorf("the sandbox answered %s", response.Status)
}

// stats is the part of /sandbox/stats that is measured, and when it was read.
type stats struct {
	at         time.Time
	Calls      int       `json:"calls"`
	Rejected   int       `json:"rejected"`
	Refused    int       `json:"refused"`
	Cooldowns  int       `json:"cooldowns"`
	FirstCall  time.Time `json:"first_call"`
	LastAnswer time.Time `json:"last_answer"`
	Services   struct {
		Single struct {
			Admitted  int     `json:"admitted"`
			Busy      float64 `json:"busy_slot_seconds"`
			PerSecond []int   `json:"admitted_per_second"`
		} `json:"single"`
	} `json:"services"`
}

func (s *sandbox) stats() (now stats, err error) {
	text, err := ask(http.MethodGet, s.origin+"/sandbox/stats")
	if err != nil {
		return now, err
	}
	now.at = time.Now()
	return now, json.Unmarshal(text, &now)
}

func (s *sandbox) setNeighbour(slots int) error {
	_, err := ask(http.MethodPost, fmt.Sprintf("%s/sandbox/neighbour/single/%d", s.origin, slots))
	return err
}

// ask returns the body of a 200 answer.
func ask(method, url string) ([]byte, error) {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
