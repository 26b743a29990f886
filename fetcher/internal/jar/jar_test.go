package jar

import (
	"fmt"
	"net/url"
	"testing"
	"time"
)

var now = time.Unix(1_800_000_000, 0)

func at(address string) *url.URL {
	parsed, _ := url.Parse(address)
	return parsed
}

func TestCookiesGoOnlyWhereTheyBelong(t *testing.T) {
	for _, tc := range []struct{ from, line, to, want string }{
		{"http://a.test/", `c={"x":"é"}`, "http://A.test:8080/p", `c={"x":"é"}`},
		{"http://a.test/", "c=1", "http://www.a.test/", ""},
		{"http://www.a.test/", "c=1; Domain=A.test", "http://b.a.test/", "c=1"},
		{"http://a.test/", "c=1; Domain=a.test", "http://ba.test/", ""},
		{"http://a.test/", "c=1; Domain=b.test", "http://b.test/", ""},
		{"http://a.co.uk/", "c=1; Domain=co.uk", "http://b.co.uk/", ""},
		{"http://127.0.0.1/", "c=1; Domain=127.0.0.1", "http://127.0.0.1/", "c=1"},
		{"http://127.0.0.1/", "c=1; Domain=0.0.1", "http://127.0.0.1/", ""},
		{"https://a.test/", "c=1; Secure", "http://a.test/", ""},
		{"http://a.test/d/p", "c=1", "http://a.test/d/q", "c=1"},
		{"http://a.test/d/p", "c=1", "http://a.test/dd", ""},
		{"http://a.test/", "c=1; Max-Age=61", "http://a.test", "c=1"},
		{"http://a.test/", "c=1; Max-Age=60", "http://a.test/", ""},
		{"http://a.test/", "c=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "http://a.test/", ""},
		{"http://a.test/", "c=1; expires=Thu, 01-Jan-70 00:00:01 GMT", "http://a.test/", ""},
		{"http://a.test/", "c=1; expires=Thursday, 01-January-1998 0:0:1 +0100", "http://a.test/", ""},
		{"http://a.test/", "c=1; expires=Sun Nov  6 08:49:37 1994", "http://a.test/", ""},
		{"http://a.test/", "c=1; expires=1 JAN 27 00:00:00", "http://a.test/", ""},
		{"http://a.test/", "c=1; expires=Tue, 01-Jan-69 00:00:01 GMT", "http://a.test/", "c=1"},
		{"http://a.test/", "c=1; expires=31 Feb 2001 00:00:00", "http://a.test/", "c=1"},
		{"http://a.test/", "c=1; expires=1 Jan 2001 24:00:00", "http://a.test/", "c=1"},
		{"http://a.test/", "c=1; expires=1 Jan 1600 00:00:00", "http://a.test/", "c=1"},
		{"http://a.test/", "c=1; expires=1 Jan 2001", "http://a.test/", "c=1"},
		{"http://a.test/", "c=1\r\nX: y", "http://a.test/", ""},
	} {
		var jar Jar
		jar.Receive(at(tc.from), []string{tc.line}, now)
		if got := Header("", jar.For(at(tc.to), now.Add(time.Minute))); got != tc.want {
			t.Errorf("%q from %s: %s gets %q, want %q", tc.line, tc.from, tc.to, got, tc.want)
		}
	}
}

func TestReplacingDeletingAndEvicting(t *testing.T) {
	var jar Jar
	site := at("http://a.test/")
	for _, step := range []struct {
		line, want string
		changed    bool
	}{{"c=1", "d=0; c=1", true}, {"c=1", "d=0; c=1", false}, {"c=2", "d=0; c=2", true}, {"c=; Max-Age=0", "c=0; d=0", true}} {
		changed := jar.Receive(site, []string{step.line}, now)
		if got := Header("c=0; d=0", jar.For(site, now)); got != step.want || changed != step.changed {
			t.Errorf("after %q: %q, changed %t; want %q, %t", step.line, got, changed, step.want, step.changed)
		}
	}

	other := at("http://b.test/")
	jar.Receive(other, []string{"login=1"}, now)
	for i := range 2 * maxPerDomain {
		jar.Receive(site, []string{fmt.Sprint("c", i, "=1")}, now)
	}
	if len(jar.For(site, now)) != maxPerDomain || len(jar.For(other, now)) != 1 {
		t.Errorf("a flood left %d of its own cookies and %d of another site", len(jar.For(site, now)), len(jar.For(other, now)))
	}
}
