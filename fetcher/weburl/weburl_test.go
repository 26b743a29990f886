package weburl

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestSettle(t *testing.T) {
	for raw, want := range map[string]URL{
		"\uFEFF https://example.com/a\r":  {"https://example.com/a", "example.com"},
		"example.com/a":                   {"https://example.com/a", "example.com"},
		"//example.com":                   {"https://example.com", "example.com"},
		"localhost:8080/x":                {"https://localhost:8080/x", "localhost:8080"},
		"[::1]:8080":                      {"https://[::1]:8080", "[::1]:8080"},
		"example.com/?next=http://b/":     {"https://example.com/?next=http://b/", "example.com"},
		"HTTP://Example.COM:80/A|b,c d#f": {"HTTP://Example.COM:80/A|b,c d#f", "example.com"},
		"http://example.com:443":          {"http://example.com:443", "example.com:443"},
		"https://u:p@ss@bücher.example/":  {"https://u:p@ss@bücher.example/", "xn--bcher-kva.example"},
		"http://0x7f.1/":                  {"http://0x7f.1/", "127.0.0.1"},
		"http://intranet":                 {"http://intranet", "intranet"},
	} {
		if got, err := Settle(raw); got != want || err != nil {
			t.Errorf("Settle(%q) = %v, %v; want %v", raw, got, err, want)
		}
	}
}

func TestSettleNamesTheCauseAndNeverThePassword(t *testing.T) {
	for raw, want := range map[string]error{
		" \r":                          errEmpty,
		"url":                          errBareWord,
		"/path":                        errNoHost,
		"http://":                      errNoHost,
		"http:///a":                    errNoHost,
		"http://u:secret@:80/":         errNoHost,
		"http://u:secret@exa mple.com": errHostSpace,
		"http://u:secret/x@h/":         errPort,
		"http://h:65536":               errPort,
		"http://h:0":                   errPort,
		"http://a.example,b":           errHost,
		`http://a.example\@b.example/`: errHost,
		"http://999.1.1.1/":            errHost,
		"u:secret@example.com":         errScheme,
		"mailto:a@example.com":         errScheme,
		"tel:5551234":                  errScheme,
		"ftp://example.com":            errScheme,
		"http:/example.com":            errScheme,
		"a@example.com":                errEmail,
		"http://h/a\r\nHost: b":        errControl,
		"http://h/\xff":                errEncoding,

		"http://h/" + strings.Repeat("a", MaxLength): errTooLong,
	} {
		if _, err := Settle(raw); !errors.Is(err, want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Settle(%.40q) = %v, want %v", raw, err, want)
		}
	}
}

func TestOriginSiteAndRedacted(t *testing.T) {
	u, err := Settle("HTTPS://me:secret@WWW.Example.com:8443/a@b?c")
	if err != nil {
		t.Fatal(err)
	}
	got := [...]string{u.Origin(), u.Site(), u.Redacted()}
	want := [...]string{"https://www.example.com:8443", "example.com:8443", "https://WWW.Example.com:8443/a@b?c"}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWireIsWhatTheServerReceives(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	defer server.Close()
	for typed, want := range map[string]string{
		"":                   "/",
		"?a":                 "/?a",
		"/a?":                "/a?",
		"/?b=2&a=1&k=%252fx": "/?b=2&a=1&k=%252fx",
		"/a|b,c?d|e":         "/a|b,c?d|e",
		"//a%2fb/%7e(c)[d]":  "//a%2fb/%7e(c)[d]",
		"/a b/я?q=я b#frag":  "/a%20b/%D1%8F?q=%D1%8F%20b",
		"/100%/a%2Fb?p=5%":   "/100%25/a%2Fb?p=5%",
	} {
		u, err := Wire(server.URL + typed)
		if err != nil {
			t.Fatal(err)
		}
		if u.String() != server.URL+want {
			t.Errorf("Wire(%q) = %s, want %s", typed, u, want)
		}
		response, err := server.Client().Do(&http.Request{URL: OriginForm(u)})
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if string(got) != want {
			t.Errorf("%q arrived as %q, want %q", typed, got, want)
		}
	}
}

func TestWireKeepsCredentialsAndUsesPunycode(t *testing.T) {
	u, err := Wire("https://me:p%40ss@Bücher.example:443/")
	if want := "https://me:p%40ss@xn--bcher-kva.example/"; err != nil || u.String() != want {
		t.Errorf("got %v, %v; want %s", u, err, want)
	}
}

func FuzzSettle(f *testing.F) {
	for _, seed := range []string{"example.com/a b", "http://u:p@H:80/%zz|?%#", "[::1]:1", "http://ü.example."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := Settle(raw)
		if err != nil {
			return
		}
		if again, err := Settle(u.Text); again != u {
			t.Fatalf("%v settles again as %v, %v", u, again, err)
		}
		wire, err := Wire(u.Text)
		if err != nil || wire.Host != u.Host || strings.ContainsFunc(wire.RequestURI(), func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("Wire(%q) = %v, %v", u.Text, wire, err)
		}
	})
}

func BenchmarkSettle(b *testing.B) {
	for b.Loop() {
		_, _ = Settle("https://shop.example.com/products/12345?colour=red")
	}
}
