package fetcher

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
)

// challengeHeaders are how bot defences announce that an answer is theirs.
var challengeHeaders = []struct {
	vendor, name string
	values       []string
}{
	{"Cloudflare", "Cf-Mitigated", []string{"challenge"}},
	{"AWS WAF", "X-Amzn-Waf-Action", []string{"challenge", "captcha"}},
	{"Vercel", "X-Vercel-Mitigated", []string{"challenge"}},
}

// challengePages need both a sign near the top and a marker anywhere, so that an
// article about a bot check, or a page that only loads its script, is not taken for one.
var challengePages = []struct{ vendor, sign, marker string }{
	{"Cloudflare", "<title>Just a moment...</title>", "/cdn-cgi/challenge-platform/"},
	{"Cloudflare", "<title>Just a moment...</title>", "_cf_chl_opt"},
	{"Cloudflare", "<title>Attention Required! | Cloudflare</title>", "/cdn-cgi/"},
	{"PerimeterX", "<title>Access to this page has been denied", "px-captcha"},
	{"Imperva", "<title>Pardon Our Interruption</title>", "think you were a bot"},
	{"Imperva", `<iframe id="main-iframe" src="/_Incapsula_Resource`, "Incapsula incident ID"},
	{"DataDome", `<p id="cmsg">Please enable JS`, "captcha-delivery.com"},
	{"Anubis", "<title>Making sure you&#39;re not a bot!</title>", "anubis_challenge"},
}

// signWithin is how far into a page its sign is looked for.
const signWithin = 1024

// challengeIn names the vendor if an answer is a known bot check, or returns "".
func challengeIn(header http.Header, page []byte) string {
	for _, known := range challengeHeaders {
		if values := header[known.name]; len(values) > 0 && slices.Contains(known.values, values[0]) {
			return known.vendor
		}
	}
	top := cutBytes(page, signWithin)
	titleAt := bytes.Index(top, []byte("<title>")) // one search serves most signs
	for _, known := range challengePages {
		var signed bool
		if strings.HasPrefix(known.sign, "<title>") {
			signed = titleAt >= 0 && bytes.HasPrefix(top[titleAt:], []byte(known.sign))
		} else {
			signed = bytes.Contains(top, []byte(known.sign))
		}
		if signed && bytes.Contains(page, []byte(known.marker)) {
			return known.vendor
		}
	}
	return ""
}

func cutBytes(data []byte, size int) []byte { return data[:min(len(data), size)] }
