package weburl

import "testing"

func TestIdentity(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	for given, want := range map[string]string{
		"/%7e%41/%2f%c3%a9?%61=%3d":                     "/~A/%2F%C3%A9?a=%3D",
		"/a?utm_source=x&id=1&UTM_Medium=y&gclid=z":     "/a?id=1",
		"/a?PHPSESSID=1":                                "/a",
		"/a;jsessionid=1F.node2?b=1":                    "/a?b=1",
		"/a?sid=" + token:                               "/a",
		"/a;v=1;sid=" + token + "/b?sessionid=" + token: "/a;v=1/b",
		"/(S(lit3py55t21z5v55vlm25s55))/a":              "/a",
		"/a%7cb?c=%7Bd%7D":                              "/a|b?c={d}",
		// These may all be pages of their own.
		"/a?sid=5&ref=b&source=c&b=1&a=2": "", "/a?": "", "/a;v=1": "", "/100%": "", "/%%341": "", "/a?q=a+b%20c&&": "",
		"/a?cftoken=2": "", "/a?utm_source=x;id=2": "", "/a?session_id=12": "", "/(S(1))/a": "",
	} {
		if want == "" {
			want = given
		}
		if got := (URL{Text: "http://h" + given}).Identity("cftoken"); got != "http://h"+want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestWith(t *testing.T) {
	for given, want := range map[string]string{
		"/": "/?p%5B%5D=a%2Bb", "/?": "/?p%5B%5D=a%2Bb", "/?a=%7e": "/?a=%7e&p%5B%5D=a%2Bb", "/?p[]=1&a&p%5b%5d=2": "/?p%5B%5D=a%2Bb&a",
	} {
		if got := (URL{Text: "http://h" + given}).With("p[]", "a+b").Text; got != "http://h"+want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}
