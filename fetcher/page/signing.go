package page

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// These match a whole name, once it is in lower case and without its spaces and signs.
var (
	signOut = regexp.MustCompile(`^(?:special)?(?:user|account|customer|member|admin|session|o?auth|sso|saml|cas|do|perform|force|my|wp|jspringsecurity)?` +
		`(?:log|sign)(?:me)?(?:out|off)(?:user|all|everywhere|now|oidc|action|handler|servlet)?$|` +
		`^(?:(?:end|destroy)session|sessions?destroy|abmelden|ausloggen|(?:se)?d[eé]connecter|d[eé]connexion|cerrarsesi[oó]n|uitloggen|wyloguj|выйти|выход)$`)
	signIn = regexp.MustCompile(`^(?:special)?(?:user|account|customer|member|auth|sso|wp)?(?:log|sign)(?:in|on)(?:form)?$|` +
		`^(?:anmelden|connexion|iniciarsesi[oó]n|inloggen)$`)
)

// NamesSigningOut is whether a link's words, or one part of its URL, say that it ends a
// session. "How to log out" does not.
func NamesSigningOut(name string) bool { return names(signOut, name) }

// NamesSigningIn is the same for a page that asks for a login.
func NamesSigningIn(name string) bool { return names(signIn, name) }

// Longer text is no name, however much of it is white space.
const shortestName, longestName = 5, 256

func names(pattern *regexp.Regexp, name string) bool {
	if len(name) < shortestName || len(name) > longestName {
		return false
	}
	return pattern.MatchString(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name))
}

// linkWords reads what a page's links say, in their text and in the labels of their icons.
type linkWords struct {
	// target is that of the link being read, and phrase its text since the last tag that parts words.
	target string
	phrase []byte
}

// signOutAt takes each token in turn. It gives the target of a link that has just said
// that it signs out, or "".
func (w *linkWords) signOutAt(s *scanner) (target string) {
	if s.kind == html.TextToken {
		if w.target != "" {
			w.phrase = append(w.phrase, s.raw()...)
		}
		return ""
	}
	switch s.last.atom {
	case atom.B, atom.Strong, atom.Em, atom.Mark, atom.Code, atom.U:
		return ""
	}
	if labelsSigningOut(html.UnescapeString(string(w.phrase))) {
		target = w.target
	}
	w.phrase = w.phrase[:0]
	if s.last.atom == atom.A || s.tag == atom.Area {
		w.target = s.attr("href")
	}
	if w.target != "" && (labelsSigningOut(s.attr("title")) || labelsSigningOut(s.attr("aria-label")) || labelsSigningOut(s.attr("alt"))) {
		target = w.target
	}
	if s.tag == atom.Area {
		w.target = ""
	}
	return target
}

// labelsSigningOut allows for the user's name, as in "Log out (ann)".
func labelsSigningOut(label string) bool {
	if i := strings.IndexAny(label, "(["); i >= shortestName {
		label = label[:i]
	}
	return NamesSigningOut(strings.TrimSpace(label))
}
