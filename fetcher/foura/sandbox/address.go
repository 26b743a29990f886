package sandbox

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// addressError is a well-formed target or proxy that cannot be used. Its text
// is the 400's error.
type addressError string

func (e addressError) Error() string { return string(e) }

var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

func parseTarget(text string) (*url.URL, error) {
	target, err := url.Parse(text)
	if err != nil || (target.Scheme != "http" && target.Scheme != "https") || target.Hostname() == "" {
		return nil, errors.New("want an http or https URL")
	}
	return target, checkPublic(target.Hostname())
}

// checkPublic judges the host as written; no name is ever looked up.
func checkPublic(host string) error {
	private := strings.HasSuffix("."+strings.ToLower(host), ".localhost")
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		private = !ip.IsGlobalUnicast() || ip.IsPrivate() || sharedAddressSpace.Contains(ip)
	}
	if private {
		return addressError("Refusing " + host + ": it is a private or reserved IP address")
	}
	return nil
}
