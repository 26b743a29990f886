// Package weburl settles the URLs that users give, resolves the ones that pages
// link to, and turns either kind into what is sent.
package weburl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the longest URL in bytes: four times what most servers accept.
const MaxLength = 32 << 10

// No error of this package quotes a URL, which may hold a password.
var (
	errEmpty     = errors.New("the URL is empty")
	errTooLong   = fmt.Errorf("the URL is longer than %d bytes", MaxLength)
	errControl   = errors.New("the URL contains a control character, such as a tab or a line break")
	errEncoding  = errors.New("the URL is not valid UTF-8")
	errScheme    = errors.New("the URL does not start with http:// or https://")
	errBareWord  = errors.New("this is not a URL: it has neither http:// or https:// nor a dot in its host")
	errEmail     = errors.New("this looks like an e-mail address: a URL with a user name starts with http:// or https://")
	errNoHost    = errors.New("the URL has no host")
	errHostSpace = errors.New("the URL's host contains a space")
	errHost      = errors.New("the URL's host is not a valid name or address")
	errPort      = errors.New("the URL's port is not a number from 1 to 65535")
)

// URL is a usable http or https URL.
type URL struct {
	Text string
	// Host is the lower-case ASCII host, plus the port unless it is the scheme's default.
	Host string
}

// Trim removes the space and the invisible marks that copying leaves around
// text: byte-order and direction marks, zero-width characters and soft hyphens.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		// The format characters past U+FFFF are left, since they end some emoji.
		return unicode.IsSpace(r) || r > unicode.MaxASCII && r <= 0xFFFF && unicode.Is(unicode.Cf, r)
	})
}

// Settle checks a URL as a user gave it. It trims it as Trim
// does and reads a missing scheme as https. The text otherwise stays
// as typed, so that users can join on it.
func Settle(raw string) (URL, error) {
	text := Trim(raw)
	switch {
	case text == "":
		return URL{}, errEmpty
	case len(text) > MaxLength:
		return URL{}, errTooLong
	case !utf8.ValidString(text):
		return URL{}, errEncoding
	case strings.ContainsFunc(text, unicode.IsControl):
		return URL{}, errControl
	}
	p, ok := split(text)
	if !ok {
		full, err := assumeHTTPS(text)
		if err != nil {
			return URL{}, err
		}
		return Settle(full)
	}
	host, err := p.host()
	if err != nil {
		return URL{}, err
	}
	return URL{Text: text, Host: host}, nil
}

var hostAndPort = regexp.MustCompile(`^(\[.*|[^:]*:[0-9]+)$`)

// assumeHTTPS adds the scheme to text that starts with something like a host.
func assumeHTTPS(text string) (string, error) {
	if strings.HasPrefix(text, "//") {
		return "https:" + text, nil
	}
	authority := text[:authorityEnd(text)]
	switch {
	case strings.Trim(authority, ".") == "":
		return "", errNoHost
	case strings.Contains(authority, ":"):
		if !hostAndPort.MatchString(authority) || strings.HasPrefix(authority, "tel:") {
			return "", errScheme
		}
	case strings.Contains(authority, "@"):
		return "", errEmail
	case !strings.Contains(authority, ".") && !strings.EqualFold(authority, "localhost"):
		return "", errBareWord
	}
	return "https://" + text, nil
}

// Origin is the scheme and host, in lower case and without a trailing slash.
func (u URL) Origin() string {
	p, _ := split(u.Text)
	return p.scheme + "://" + u.Host
}

// Site is the host without a leading "www.".
func (u URL) Site() string {
	return strings.TrimPrefix(u.Host, "www.")
}

// WithLoginOf gives u the user name and password of other, unless it has its own.
func (u URL) WithLoginOf(other URL) URL {
	if from, _ := split(other.Text); from.userinfo != "" {
		if p, _ := split(u.Text); p.userinfo == "" {
			u.Text = p.scheme + "://" + from.userinfo + p.hostPort + p.rest
		}
	}
	return u
}

// Redacted is the URL without its user name and password.
func (u URL) Redacted() string {
	p, _ := split(u.Text)
	if p.userinfo == "" {
		return u.Text
	}
	return p.scheme + "://" + p.hostPort + p.rest
}
