package page

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"

	"crawld/fetcher/weburl"
)

// addCSS takes the targets of url() and @import.
func (r *references) addCSS(source string) {
	if !strings.ContainsAny(source, "(@") {
		return
	}
	lexer := css.NewLexer(parse.NewInputString(source))
	var atRule []byte // the at-keyword just before the current token, if any
	for !r.full() {
		kind, token := lexer.Next()
		switch kind {
		case css.ErrorToken:
			return
		case css.WhitespaceToken, css.CommentToken:
			continue
		case css.AtKeywordToken:
			atRule = token
			continue
		case css.URLToken:
			_, argument, _ := bytes.Cut(token, []byte("("))
			r.addCSSValue(bytes.TrimSuffix(argument, []byte(")")))
		case css.StringToken:
			if bytes.EqualFold(atRule, []byte("@import")) {
				r.addCSSValue(token)
			}
		}
		atRule = nil
	}
}

var cssEscape = regexp.MustCompile(`(?s)\\(?:[[:xdigit:]]{1,6}\s?|.)`)

// addCSSValue takes a URL that may be quoted and hold backslash escapes.
func (r *references) addCSSValue(value []byte) {
	if len(value) > weburl.MaxLength {
		return
	}
	ref := string(bytes.TrimSpace(value))
	if ref != "" && (ref[0] == '"' || ref[0] == '\'') {
		ref = strings.TrimSuffix(ref[1:], ref[:1])
	}
	r.add(cssEscape.ReplaceAllStringFunc(ref, func(escape string) string {
		if code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	}), Needed)
}
