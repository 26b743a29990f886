package weburl

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// parts is an absolute URL cut up, with nothing decoded.
type parts struct {
	scheme   string // "http" or "https"
	userinfo string // with its trailing "@"
	hostPort string
	rest     string // path, query and fragment
}

// split reports false unless text starts with http:// or https://, in any case.
func split(text string) (parts, bool) {
	for _, scheme := range [...]string{"https", "http"} {
		n := len(scheme)
		if len(text) < n+3 || text[n:n+3] != "://" || !strings.EqualFold(text[:n], scheme) {
			continue
		}
		text = text[n+3:]
		end := authorityEnd(text)
		start := strings.LastIndexByte(text[:end], '@') + 1
		return parts{scheme, text[:start], text[start:end], text[end:]}, true
	}
	return parts{}, false
}

func authorityEnd(text string) int {
	for i := range len(text) {
		if c := text[i]; c == '/' || c == '?' || c == '#' {
			return i
		}
	}
	return len(text)
}

// host gives the value of URL.Host.
func (p parts) host() (string, error) {
	// A browser ends the authority at a backslash and other clients do not, so
	// such a URL names two different hosts.
	if strings.Contains(p.userinfo, `\`) || strings.Contains(p.hostPort, `\`) {
		return "", errHost
	}
	if isPlainHost(p.scheme, p.hostPort) {
		return p.hostPort, nil
	}
	name, port := p.hostPort, ""
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, ']') {
		name, port = name[:i], name[i+1:]
	}
	switch {
	case strings.Trim(name, ".") == "":
		return "", errNoHost
	case strings.ContainsFunc(p.hostPort, unicode.IsSpace):
		return "", errHostSpace
	case port != "" && !isPort(port):
		return "", errPort
	case len(name) > maxAuthority:
		return "", errHost
	}
	u, err := whatwg.Parse(p.scheme + "://" + p.hostPort)
	if err != nil || len(u.Hostname()) > maxHostName || strings.ContainsFunc(u.Host(), notInHost) {
		return "", errHost
	}
	return u.Host(), nil
}

// maxHostName is what DNS holds, with a trailing dot.
const maxHostName = 254

var (
	nameBytes = newByteSet(lower + digits + "-._")
	hostBytes = newByteSet(lower + digits + "-._~[]:")
)

// notInHost is stricter than a browser, which lets through the "a.example,b"
// of a badly split list although no such name resolves.
func notInHost(r rune) bool {
	return r > unicode.MaxASCII || !hostBytes[r]
}

func isPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

// isPlainHost reports whether hostPort is sure to be in canonical form already.
func isPlainHost(scheme, hostPort string) bool {
	name, port, hasPort := strings.Cut(hostPort, ":")
	if hasPort && (!isPort(port) || port[0] == '0' || scheme == "http" && port == "80" || scheme == "https" && port == "443") {
		return false
	}
	if len(name) > maxHostName || !nameBytes.holds(name) || strings.Contains(name, "xn--") {
		return false
	}
	last := name[strings.LastIndexByte(name, '.')+1:]
	if last == "" {
		return false
	}
	if last[0] < 'a' { // the parser may read it as an IPv4 address
		_, err := netip.ParseAddr(name)
		return err == nil
	}
	return true
}

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

type byteSet [256]bool

func newByteSet(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

func (s *byteSet) holds(text string) bool {
	for i := range len(text) {
		if !s[text[i]] {
			return false
		}
	}
	return true
}
