package page

import (
	"regexp"
	"strings"
)

// These match a whole name, once it is in lower case and without its spaces, dashes and underscores.
var (
	signOut = regexp.MustCompile(`^(?:special:)?(?:user|account|customer|member|session|auth|sso|saml|do|wp)?(?:log|sign)(?:me)?(?:out|off)(?:user|all)?$|` +
		`^(?:endsession|abmelden|ausloggen|(?:se)?d[eé]connecter|d[eé]connexion|cerrarsesi[oó]n|uitloggen|wyloguj|выйти|выход)$`)
	signIn = regexp.MustCompile(`^(?:special:)?(?:user|account|customer|member|auth|sso|wp)?(?:log|sign)(?:in|on)(?:form)?$|` +
		`^(?:anmelden|connexion|iniciarsesi[oó]n|inloggen)$`)

	nameBreaks = strings.NewReplacer(" ", "", "-", "", "_", "", "&nbsp;", "", "\u00a0", "")
)

// NamesSigningOut is whether a link's words, or one part of its URL, say that it ends a
// session. "How to log out" does not.
func NamesSigningOut(name string) bool { return names(signOut, name) }

// NamesSigningIn is the same for a page that asks for a login.
func NamesSigningIn(name string) bool { return names(signIn, name) }

func names(pattern *regexp.Regexp, name string) bool {
	const shortest, longest = 5, 32
	name = strings.TrimSpace(name)
	return len(name) >= shortest && len(name) <= longest && pattern.MatchString(nameBreaks.Replace(strings.ToLower(name)))
}
