package call

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-faster/jx"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
)

const (
	maxErrorSize  = 1 << 10
	maxDetailSize = 4 << 10
	maxRawSize    = 256 << 10
	removed       = "[removed]"
	// Shorter values, such as "1", would match ordinary text. A page is changed
	// only for a key that cannot be in it by chance.
	shortestSecret    = 4
	shortestKeyInPage = 16
)

var secretField = regexp.MustCompile(`(?i)"(?:request|session|cookies?|set-cookie)"\s*:\s*`)

// DetailOf copies the start of a refusal's body, with the margin that scrub needs.
func DetailOf(data []byte) string {
	return string(CutBytes(data, maxDetailSize+fetcher.MaxHeadersSize))
}

// removeSecrets makes the result fit to store, log and export.
func (c *Call) removeSecrets(outboundProxy string) {
	result := &c.Result
	if c.Request.Session != nil {
		for i, line := range result.Header["Set-Cookie"] {
			result.Header["Set-Cookie"][i] = line[:strings.IndexByte(line, '=')+1] + removed
		}
	}
	for _, values := range result.Header {
		for i, value := range values {
			values[i] = weburl.RedactText(value)
		}
	}
	if len(c.Key) >= shortestKeyInPage {
		c.maskKey()
	}
	if result.Error == "" {
		return
	}
	secrets := c.secrets(outboundProxy)
	result.Error = Printable(secrets.scrub(result.Error, maxErrorSize))
	if result.Refusal != nil {
		result.Refusal.Detail = strings.ToValidUTF8(secrets.scrub(result.Refusal.Detail, maxDetailSize), "")
	}
	if result.RawAnswer != nil {
		result.RawAnswer = []byte(secrets.scrub(string(CutBytes(result.RawAnswer, 2*maxRawSize)), maxRawSize))
	}
}

// maskKey overwrites the API key where FourA passed it on as part of a page.
func (c *Call) maskKey() {
	// Pages have few underscores, so a search from the one in "pk_live_" is quick.
	tail := c.Key
	if at := strings.IndexByte(tail, '_'); at >= 0 && len(tail)-at >= shortestKeyInPage {
		tail = tail[at:]
	}
	for rest := c.Result.Body; ; {
		at := bytes.Index(rest, []byte(tail))
		if at < 0 {
			break
		}
		rest = rest[at+copy(rest[at:], strings.Repeat("*", len(tail))):]
	}
	for _, values := range c.Result.Header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, c.Key, removed)
		}
	}
	c.Result.RequestID = strings.ReplaceAll(c.Result.RequestID, c.Key, removed)
}

// secretList holds the values that a call sent and that nobody may read back.
type secretList []string

func (c *Call) secrets(outboundProxy string) secretList {
	r := c.Request
	var list secretList
	list.add(c.Key, r.SessionExit())
	for _, field := range r.Headers {
		if !field.Harmless() && !strings.EqualFold(field.Name, "Host") {
			list.add(field.Value)
			list.addParts(field)
		}
	}
	if c.Target != nil {
		for _, cookie := range r.BrowserCookies(c.Target) {
			list.add(cookie.Value)
		}
	}
	var proxy string
	var ignored []string
	_ = json.Unmarshal(r.Options.Get("proxy"), &proxy) // absent, or checked by its rule
	_ = json.Unmarshal(r.Options.Get("ignoreProxies"), &ignored)
	for _, address := range append(ignored, proxy, outboundProxy, r.URL) {
		if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
			password, _ := parsed.User.Password()
			list.add(password, BasicAuth(parsed.User))
		}
	}
	// A secret that holds another must go first.
	slices.SortFunc(list, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return list
}

// BasicAuth encodes a login for the Authorization header.
func BasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// add lists each value as it is and as JSON spells it.
func (l *secretList) add(values ...string) {
	for _, value := range values {
		if len(value) < shortestSecret {
			continue
		}
		var quoted jx.Writer
		quoted.Str(value)
		*l = append(*l, value, string(quoted.Buf[1:len(quoted.Buf)-1]))
	}
}

// addParts lists the token after a scheme such as Bearer, and each cookie's value.
func (l *secretList) addParts(field fetcher.HeaderField) {
	if !strings.EqualFold(field.Name, "Cookie") {
		_, token, _ := strings.Cut(field.Value, " ")
		l.add(token)
		return
	}
	for pair := range strings.SplitSeq(field.Value, ";") {
		_, value, _ := strings.Cut(pair, "=")
		l.add(value)
	}
}

// scrub returns at most size bytes of text, without secrets or an echoed request.
func (l secretList) scrub(text string, size int) string {
	// The margin keeps a secret that straddles the cut whole until it is removed.
	text = dropSecretFields(text[:min(len(text), size+fetcher.MaxHeadersSize)])
	for _, secret := range l {
		text = strings.ReplaceAll(text, secret, removed)
	}
	text = weburl.RedactText(text)
	return text[:min(len(text), size)]
}

// dropSecretFields blanks the JSON members that echo a request or carry cookies,
// in text that need not be whole JSON. From one that is broken off, the rest goes.
func dropSecretFields(text string) string {
	var kept []byte
	for rest := []byte(text); ; {
		match := secretField.FindIndex(rest)
		if match == nil {
			return string(append(kept, rest...))
		}
		kept = append(append(kept, rest[:match[1]]...), `"`+removed+`"`...)
		rest = rest[match[1]:]
		value, err := jx.DecodeBytes(rest).Raw()
		if err != nil {
			return string(kept)
		}
		rest = rest[len(value):]
	}
}

// Printable makes a server's words one line that is safe in a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
