package weburl

import "testing"

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"https://ann:s3cret@shop.example/a":              "https://shop.example/a",
		"https://ann:s3@cret@shop.example/":              "https://shop.example/",
		"https://ann:s3/cret@shop.example/":              "…@shop.example/",
		"ftp://ann:s3cret@shop.example/":                 "…@shop.example/",
		"https://shop.example/?to=http://a:s3cret@b.org": "https://shop.example/?to=http://b.org",
		"https://shop.example/@ann?mail=a@b.org":         "https://shop.example/@ann?mail=a@b.org",
	} {
		if got := Redact(url); got != want {
			t.Errorf("Redact(%q) = %q, want %q", url, got, want)
		}
	}
}

func TestRedactText(t *testing.T) {
	for text, want := range map[string]string{
		`sent to ftp://ann:s3cret@a.example/ by socks5://b:c@d.example`: `sent to ftp://a.example/ by socks5://d.example`,
		`{"location":"https:\/\/ann:s3cret@a.example"}`:                 `{"location":"https:\/\/a.example"}`,
		`{"location":"//ann:s3cret@a.example"}`:                         `{"location":"//a.example"}`,
		`https://a.example?mail=a@b.org //@ann`:                         `https://a.example?mail=a@b.org //@ann`,
	} {
		if got := RedactText(text); got != want {
			t.Errorf("RedactText(%q) = %q, want %q", text, got, want)
		}
	}
}
