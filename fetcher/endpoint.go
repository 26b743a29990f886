// Package fetcher holds the plain values of a call: the request, its result and
// the session. Package client makes the call, by way of direct or foura. None of
// them knows of SQL or of scheduling.
package fetcher

import (
	"fmt"
	"slices"
	"strings"
)

// Endpoint is a way to fetch a page. Each has a pool of its own.
type Endpoint string

// The endpoints. All but Direct are FourA's.
const (
	Direct  Endpoint = "direct"
	Single  Endpoint = "single"
	Proxy   Endpoint = "proxy"
	Browser Endpoint = "browser"
	Auto    Endpoint = "auto"
)

// Endpoints lists every endpoint in the order that reports show them.
var Endpoints = []Endpoint{Single, Proxy, Browser, Auto, Direct}

// ParseEndpoint reads an endpoint's name in any letter case.
func ParseEndpoint(name string) (Endpoint, error) {
	endpoint := Endpoint(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Endpoints, endpoint) {
		return "", fmt.Errorf("unknown endpoint %q: use direct, single, proxy, browser or auto", name)
	}
	return endpoint, nil
}

var usualPrices = map[Endpoint]int{Single: 2, Proxy: 4, Browser: 10, Auto: 41}

// UsualPrice is the highest usual number of credits for a success on e.
func (e Endpoint) UsualPrice() int { return usualPrices[e] }
