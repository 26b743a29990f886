package fetcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// What a Config's zero values mean.
const (
	DefaultBaseURL     = "https://eu.api.foura.ai/api"
	DefaultAutoPath    = "/auto/"
	DefaultUserAgent   = "crawld"
	DefaultMaxBody     = 32 << 20
	DefaultTimeout     = 60 * time.Second
	DefaultConcurrency = 128
)

// LargestMaxBody is about the most that SQLite stores in one value.
const LargestMaxBody = 1 << 30

// Config sets up a client. Every field may be left zero.
type Config struct {
	// BaseURL is the only place that APIKey is sent to.
	BaseURL, AutoPath, APIKey string
	// UserAgent is sent on direct, and to FourA's API itself.
	UserAgent string
	// AllowPrivate lets direct reach addresses outside the public internet.
	AllowPrivate bool
	// MaxBody is the largest body, once decoded, on any endpoint.
	MaxBody int64
	// Timeout bounds each direct hop, body included, unless the job gives timeout_ms.
	Timeout time.Duration
	// Proxy is an http, https or socks5 URL for direct, which ignores the environment's proxies.
	Proxy string
	// Concurrency is the size of the direct pool. It sizes the idle connections.
	Concurrency int
	// Dial, if set, opens every connection in place of the network and its address guard.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// WithDefaults fills in the zero values.
func (c Config) WithDefaults() Config {
	c.BaseURL = strings.TrimRight(cmp.Or(c.BaseURL, DefaultBaseURL), "/")
	c.AutoPath = cmp.Or(c.AutoPath, DefaultAutoPath)
	c.UserAgent = cmp.Or(c.UserAgent, DefaultUserAgent)
	c.MaxBody = cmp.Or(c.MaxBody, DefaultMaxBody)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.Concurrency = cmp.Or(c.Concurrency, DefaultConcurrency)
	return c
}

// Validate names the first setting that a client would refuse, without quoting it.
func (c Config) Validate() error {
	c = c.WithDefaults()
	base, err := url.Parse(c.BaseURL)
	switch {
	case err != nil || base.Hostname() == "" || base.User != nil || strings.ContainsAny(c.BaseURL, "?#"):
		return errors.New("base_url must be a URL such as " + DefaultBaseURL + ", with no user or query")
	case base.Scheme != "https" && (base.Scheme != "http" || !isLoopback(base.Hostname())):
		return errors.New("base_url must be https, since it gets the API key; plain http works only to loopback")
	case !strings.HasPrefix(c.AutoPath, "/") || strings.ContainsAny(c.AutoPath, "?#"):
		return errors.New("the auto path must be a path such as " + DefaultAutoPath)
	case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(c.APIKey)):
		return errors.New("the API key has a line break or control character in it")
	case !httpguts.ValidHeaderFieldValue(c.UserAgent):
		return errors.New("user_agent has a line break or control character in it")
	case c.MaxBody < 0 || c.MaxBody > LargestMaxBody:
		return errors.New("max_body must be from 1 byte to 1 GiB")
	case c.Timeout < 0:
		return errors.New("timeout must not be negative")
	case c.Concurrency < 0:
		return errors.New("concurrency must not be negative")
	}
	_, err = c.ProxyURL()
	return err
}

// ProxyURL returns nil if direct uses no proxy.
func (c Config) ProxyURL() (proxy *url.URL, err error) {
	if c.Proxy == "" {
		return proxy, nil
	}
	proxy, err = url.Parse(c.Proxy)
	if err != nil || proxy.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, errors.New("proxy must be an http, https or socks5 URL, such as http://proxy.example:3128")
	}
	return proxy, nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
