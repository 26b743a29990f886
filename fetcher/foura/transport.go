package foura

import (
	"net/http"
	"net/url"

	"crawld/fetcher"
	"crawld/fetcher/internal/call"
)

const idleConns = 1024

func newTransport(config fetcher.Config) *http.Transport {
	transport := call.NewTransport(idleConns)
	if config.Dial != nil {
		transport.DialContext = config.Dial
	}
	transport.Proxy = func(r *http.Request) (proxy *url.URL, err error) {
		if r.URL.Scheme != "https" {
			return proxy, nil // a proxy would see the key
		}
		return http.ProxyFromEnvironment(r)
	}
	return transport
}
