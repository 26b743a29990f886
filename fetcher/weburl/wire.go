package weburl

import (
	"net/url"
	"strings"
)

// plain are the bytes that browsers leave alone in both path and query.
const plain = lower + upper + digits + "-._~!$&()*+,;=:@/?%[]|"

var (
	sentInPath  = newByteSet(plain + "'")
	sentInQuery = newByteSet(plain + "'\\^`{}")
	hexDigits   = newByteSet(digits + "abcdefABCDEF")
)

// Wire gives what to send for a settled URL: the host in ASCII, no fragment, and
// path and query as written except for bytes that a request line cannot carry.
//
// Its String method gives the whole URL. Put the result in Request.URL rather
// than parse that string again, and pass it through OriginForm unless the request
// goes to a plain HTTP proxy.
func Wire(text string) (*url.URL, error) {
	settled, err := Settle(text)
	if err != nil {
		return nil, err
	}
	p, _ := split(settled.Text)
	target, _, _ := strings.Cut(p.rest, "#")
	path, query, hasQuery := strings.Cut(target, "?")
	if path == "" {
		path = "/"
	}
	u := &url.URL{
		Scheme:     p.scheme,
		Host:       settled.Host,
		RawPath:    escape(escapeStrayPercent(path), sentInPath),
		RawQuery:   escape(query, sentInQuery),
		ForceQuery: hasQuery && query == "",
	}
	u.Path = unescape(u.RawPath)
	if p.userinfo != "" {
		name, password, hasPassword := strings.Cut(strings.TrimSuffix(p.userinfo, "@"), ":")
		u.User = url.User(unescape(name))
		if hasPassword {
			u.User = url.UserPassword(unescape(name), unescape(password))
		}
	}
	// net/url escapes a vertical bar in any path but an opaque one.
	if strings.Contains(u.RawPath, "|") {
		u.Opaque = "//" + u.Host + u.RawPath
	}
	return u, nil
}

// OriginForm adapts a result of Wire for a request straight to the site. Without
// it, a path with a vertical bar goes out as "GET http://host/a|b", which is valid
// but unusual. The result is for Request.URL only: its String may lack the host.
func OriginForm(u *url.URL) *url.URL {
	if u.Opaque == "" || strings.HasPrefix(u.RawPath, "//") {
		return u
	}
	short := *u
	short.Opaque = u.RawPath
	return &short
}

func escape(text string, keep *byteSet) string {
	if keep.holds(text) {
		return text
	}
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, 2*len(text))
	for _, c := range []byte(text) {
		if keep[c] {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}

// escapeStrayPercent rewrites each "%" that starts no escape, which servers
// answer with 400 when it is in a path.
func escapeStrayPercent(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		if text[i] == '%' && (i+3 > len(text) || !hexDigits.holds(text[i+1:i+3])) {
			out.WriteString("25")
		}
	}
	return out.String()
}

func unescape(text string) string {
	decoded, _ := url.PathUnescape(escapeStrayPercent(text)) // fails only on a stray "%"
	return decoded
}
