package weburl

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Identity gives the one spelling that all URLs of a page share, for a URL in canonical
// form. Escapes are as RFC 3986 normalizes them, and the parameters that only track a
// visitor or carry a session are gone, except for the one named keep. It is for
// comparing: a site may not answer to it.
func (u URL) Identity(keep string) string {
	text := u.Text
	if !strings.ContainsAny(text, "%?;(") {
		return text
	}
	text = normalEscapes(text)
	if path, _, _ := strings.Cut(text, "?"); strings.ContainsAny(path, ";(") {
		text = pathParam.ReplaceAllStringFunc(sessionFolder.ReplaceAllString(path, "/"), func(param string) string {
			if name, value, _ := strings.Cut(param[1:], "="); namesNoPage(name, value) {
				return ""
			}
			return param
		}) + text[len(path):]
	}
	return URL{Text: text}.Without(func(name, value string) bool { return name != keep && namesNoPage(name, value) }).Text
}

var (
	pathParam = regexp.MustCompile(`;[^/;=]+=[^/;]*`)
	// sessionFolder is how ASP.NET carries a session without cookies.
	sessionFolder = regexp.MustCompile(`/\(S\([a-z0-5]{24}\)\)/`)
	hexBytes      = newByteSet(digits + "abcdef")
	// needNoEscape mean the same with or without an escape: the unreserved ones, and those that URLs have no use for.
	needNoEscape = newByteSet(lower + upper + digits + "-._~" + "|^{}`")
)

// namesNoPage knows only names that no site uses to choose a page, so not ref or source.
func namesNoPage(name, value string) bool {
	if strings.Contains(value, ";") && strings.Contains(value, "=") {
		return false // some sites part their parameters with semicolons
	}
	switch name = strings.ToLower(name); name {
	case "gclid", "gclsrc", "gbraid", "wbraid", "dclid", "gad_source", "srsltid", "_ga", "_gl", "fbclid", "igshid", "msclkid",
		"yclid", "twclid", "ttclid", "li_fat_id", "mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "__hstc", "__hssc", "__hsfp",
		"pk_campaign", "pk_kwd", "pk_source", "pk_medium", "pk_content", "pk_cid", "gad_campaignid", "hsctatracking", "igsh", "ysclid",
		"_openstat", "s_kwcid", "ef_id", "epik", "_kx", "vero_id", "vero_conv", "oly_anon_id", "oly_enc_id",
		"phpsessid", "jsessionid", "cfid", "cftoken", "oscsid", "zenid":
		return true
	case "sid", "sessid", "sessionid", "session_id": // also the number of a story, or of a talk
		return len(value) == 32 && hexBytes.holds(value)
	}
	return strings.HasPrefix(name, "utm_") || strings.HasPrefix(name, "mtm_") || strings.HasPrefix(name, "aspsessionid")
}

// normalEscapes decodes the escapes that need not be, and writes the rest in upper case.
func normalEscapes(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '%' {
			out = append(out, text[i])
			continue
		}
		code := text[i+1 : min(i+3, len(text))]
		value, err := strconv.ParseUint(code, 16, 8)
		switch {
		case err != nil || len(code) < 2:
			return text // decoding next to a stray % could make a new escape
		case needNoEscape[value]:
			out = append(out, byte(value))
		default:
			out = append(append(out, '%'), strings.ToUpper(code)...)
		}
		i += 2
	}
	return string(out)
}

// Without removes the query parameters that drop accepts, and leaves the others as they
// are written. drop is given decoded text.
func (u URL) Without(drop func(name, value string) bool) URL {
	return u.editQuery(func(pair string) string {
		if name, value, _ := strings.Cut(pair, "="); drop(decoded(name), decoded(value)) {
			return ""
		}
		return pair
	})
}

// With sets one query parameter: in its place if u has it, or else last.
func (u URL) With(name, value string) URL {
	pair := url.QueryEscape(name) + "=" + url.QueryEscape(value)
	u = u.editQuery(func(old string) string {
		if oldName, _, _ := strings.Cut(old, "="); decoded(oldName) == name {
			old, pair = pair, ""
		}
		return old
	})
	switch {
	case pair == "":
	case !strings.Contains(u.Text, "?"):
		u.Text += "?" + pair
	case strings.HasSuffix(u.Text, "?"):
		u.Text += pair
	default:
		u.Text += "&" + pair
	}
	return u
}

// editQuery replaces each name=value with what edit gives, or removes it for "".
func (u URL) editQuery(edit func(pair string) string) URL {
	path, query, _ := strings.Cut(u.Text, "?")
	var room [8]string
	pairs, changed := room[:0], false
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		edited := edit(pair)
		changed = changed || edited != pair
		if edited != "" {
			pairs = append(pairs, edited)
		}
	}
	switch {
	case !changed:
	case len(pairs) == 0:
		u.Text = path
	default:
		u.Text = path + "?" + strings.Join(pairs, "&")
	}
	return u
}

func decoded(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// Target gives the path and the query, as they are written.
func (u URL) Target() (path, query string) {
	p, _ := split(u.Text)
	path, query, _ = strings.Cut(p.rest, "?")
	return path, query
}
