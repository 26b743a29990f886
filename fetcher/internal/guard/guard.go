// Package guard keeps direct fetches away from addresses that are not on the
// public internet.
package guard

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Error reports a refused address.
type Error struct{ Address, Kind string }

func (e *Error) Error() string {
	return fmt.Sprintf("%s is a %s address; to fetch it, run with --allow-private or set allow_private under [direct]", e.Address, e.Kind)
}

var (
	prefix = netip.MustParsePrefix

	nat64      = prefix("64:ff9b::/96")
	sixToFour  = prefix("2002::/16")
	globalIPv6 = prefix("2000::/3")
	sharedIPv4 = prefix("100.64.0.0/10")
	reserved   = []netip.Prefix{
		prefix("0.0.0.0/8"),
		prefix("192.0.0.0/24"),
		prefix("192.0.2.0/24"),
		prefix("198.18.0.0/15"),
		prefix("198.51.100.0/24"),
		prefix("203.0.113.0/24"),
		prefix("240.0.0.0/4"),
		prefix("2001::/32"), // Teredo
		prefix("2001:db8::/32"),
	}
)

// Check returns an *Error unless addr is public. An IPv6 address that stands
// for an IPv4 one is judged as that.
func Check(addr netip.Addr) error {
	if kind := kindOf(embeddedIPv4(addr.WithZone(""))); kind != "" {
		return &Error{Address: addr.String(), Kind: kind}
	}
	return nil
}

func embeddedIPv4(addr netip.Addr) netip.Addr {
	octets := addr.As16()
	switch {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(octets[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(octets[2:6]))
	}
	return addr.Unmap()
}

func kindOf(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case sharedIPv4.Contains(addr):
		return "carrier-grade NAT"
	case !addr.IsGlobalUnicast(), addr.Is6() && !globalIPv6.Contains(addr):
		return "reserved"
	}
	for _, block := range reserved {
		if block.Contains(addr) {
			return "reserved"
		}
	}
	return ""
}

// Control is a net.Dialer's Control. It sees the address after name resolution,
// so no DNS answer gets round it.
func Control(_, address string, _ syscall.RawConn) error {
	dialled, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("check the address: %w", err)
	}
	return Check(dialled.Addr())
}

// Lookup resolves a name, as net.Resolver.LookupNetIP does.
type Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

// Names guards hosts that an outbound proxy dials. The proxy resolves names
// itself, so this can only judge what they resolve to here.
type Names struct {
	lookup   Lookup
	verdicts *lru.Cache[string, verdict]
}

type verdict struct {
	err     error
	expires time.Time
}

const (
	rememberedNames = 4096
	rememberFor     = time.Minute
	lookupTimeout   = 5 * time.Second
)

// numericHost matches the spellings of an address, such as 0x7f.1, that a proxy may accept.
var numericHost = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// NewNames returns a guard that resolves names with lookup.
func NewNames(lookup Lookup) *Names {
	verdicts, _ := lru.New[string, verdict](rememberedNames) // fails only for a size below 1
	return &Names{lookup: lookup, verdicts: verdicts}
}

// Check returns an *Error if host is known not to be public. A name that does
// not resolve here passes: behind a proxy there is often no DNS.
func (n *Names) Check(ctx context.Context, host string) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return Check(addr)
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	switch {
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		return &Error{Address: host, Kind: "loopback"}
	case numericHost.MatchString(name):
		return &Error{Address: host, Kind: "disguised numeric"}
	}
	if known, ok := n.verdicts.Get(host); ok && time.Now().Before(known.expires) {
		return known.err
	}
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addrs, _ := n.lookup(lookupCtx, "ip", host)
	if err := ctx.Err(); err != nil {
		return err
	}
	var err error
	for _, addr := range addrs {
		if err = Check(addr); err != nil {
			break
		}
	}
	n.verdicts.Add(host, verdict{err: err, expires: time.Now().Add(rememberFor)})
	return err
}
