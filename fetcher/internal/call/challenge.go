package call

import (
	"bytes"
	"net/http"
	"slices"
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

// Each sign starts with a tag, so one pass over a page's tags serves them all.
const tagStart = 4

var signStarts = func() (starts [][tagStart]byte) {
	for _, known := range challengePages {
		if start := [tagStart]byte([]byte(known.sign)); !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	return starts
}()

// ChallengeIn names the vendor if an answer is a known bot check, or returns "".
func ChallengeIn(status int, header http.Header, page []byte) string {
	if status == http.StatusAccepted && bytes.Contains(page, []byte("awswaf")) {
		return "AWS WAF"
	}
	for _, known := range challengeHeaders {
		if values := header[known.name]; len(values) > 0 && slices.Contains(known.values, values[0]) {
			return known.vendor
		}
	}
	for top := CutBytes(page, signWithin); ; top = top[1:] {
		at := bytes.IndexByte(top, '<')
		if at < 0 {
			return ""
		}
		if top = top[at:]; len(top) < tagStart || !slices.Contains(signStarts, [tagStart]byte(top)) {
			continue
		}
		for _, known := range challengePages {
			if bytes.HasPrefix(top, []byte(known.sign)) && bytes.Contains(page, []byte(known.marker)) {
				return known.vendor
			}
		}
	}
}

// CutBytes returns at most the first size bytes.
func CutBytes(data []byte, size int) []byte { return data[:min(len(data), size)] }
