package guard

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
)

// No test here dials or resolves anything.

func TestCheck(t *testing.T) {
	for kind, addresses := range map[string]string{
		"":                  "93.184.216.34 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822",
		"loopback":          "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
		"private":           "10.0.0.1 172.16.0.1 192.168.1.1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		"link-local":        "169.254.1.1 fe80::1 fe80::1%eth0",
		"carrier-grade NAT": "100.64.0.1",
		"reserved":          "0.0.0.0 0.1.2.3 :: ::7f00:1 224.0.0.1 255.255.255.255 198.18.0.1 ff02::1 fec0::1 64:ff9b:1::1 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			got := ""
			if refused, ok := errors.AsType[*Error](Check(netip.MustParseAddr(address))); ok {
				got = refused.Kind
			}
			if got != kind {
				t.Errorf("%s is %q, want %q", address, got, kind)
			}
		}
	}
}

func TestNamesBehindAProxy(t *testing.T) {
	public, private := netip.MustParseAddr("93.184.216.34"), netip.MustParseAddr("10.0.0.1")
	names := NewNames(func(_ context.Context, _, host string) ([]netip.Addr, error) {
		return map[string][]netip.Addr{"public.test": {public}, "mixed.test": {public, private}}[host], nil
	})
	for host, refused := range map[string]bool{
		"public.test": false, "unresolved.test": false, "mixed.test": true,
		"::1": true, "a.LOCALHOST.": true, "2130706433": true, "0x7f.1": true,
	} {
		for range 2 { // the second verdict is remembered
			if err := names.Check(t.Context(), host); (err != nil) != refused {
				t.Errorf("%s: %v, want refused = %t", host, err, refused)
			}
		}
	}
}
