package page

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	const meta = `<meta charset="windows-1251">`
	const declaration = `<?xml version="1.0" encoding="windows-1251"?>`
	ascii := strings.Repeat("a", 2000)
	for _, c := range []struct {
		name, body, contentType string
		decoded                 bool
		want                    string
	}{
		{"named only in meta", meta + "\xe4\xe0", "text/html", false, meta + "да"},
		{"header beats meta", meta + "\xe4", "text/html; charset=iso-8859-1", false, meta + "ä"},
		{"mark beats header", "\uFEFFда", "text/html; charset=windows-1251", false, "да"},
		{"already decoded", meta + "да", "text/html; charset=koi8-r", true, meta + "да"},
		{"late UTF-8", ascii + "да", "text/html", false, ascii + "да"},
		{"undeclared legacy", "caf\xe9", "text/plain", false, "café"},
		{"broken UTF-8", "a\xffb", "text/html;charset=utf-8", false, "a\uFFFDb"},
		{"JSON", `"да"`, "application/json; charset=iso-8859-1", false, `"да"`},
		{"XML declaration", declaration + "\xe4\xe0", "application/rss+xml", false, declaration + "да"},
		{"UTF-16 by mark", "\xff\xfea\x00b\x00", "text/plain", false, "ab"},
		{"UTF-16 by header", "a\x00b\x00", "text/plain; charset=UTF-16LE", false, "ab"},
		{"ISO-2022-JP", "\x1b$B$\"\x1b(B", "text/plain; charset=iso-2022-jp", false, "あ"},
		{"text of an unknown type", "a: да", "application/yaml", false, "a: да"},
		{"SVG", "<svg/>", "image/svg+xml", false, "<svg/>"},
		{"starts like a bitmap", "BMW", "text/plain", false, "BMW"},
		{"empty", "", "", false, ""},
	} {
		body := []byte(c.body)
		text, ok := Text(body, c.contentType, c.decoded)
		if !ok || string(text) != c.want || string(body) != c.body {
			t.Errorf("%s: got %.80q, %t", c.name, text, ok)
		} else if c.want == c.body && c.body != "" && &text[0] != &body[0] {
			t.Errorf("%s: the text is a copy", c.name)
		}
	}
}

func TestBinaryHasNoText(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	for contentType, body := range map[string]string{
		"image/png": png, "text/html": png, "": png, "application/pdf": "%PDF-1.4", "application/octet-stream": "\xfa\xfb",
	} {
		if text, ok := Text([]byte(body), contentType, false); ok {
			t.Errorf("%q: got %q", contentType, text)
		}
	}
}

func TestIsHTML(t *testing.T) {
	for contentType, want := range map[string]bool{
		"Text/HTML; charset=x": true, "application/xhtml+xml": true, "": true, "text/plain": false, "application/json": false,
	} {
		if IsHTML([]byte("\uFEFF <!doctype html>"), contentType) != want {
			t.Errorf("%q: want %t", contentType, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte("<meta charset=gbk>\xe4"), "text/html", false)
	f.Add([]byte("\xff\xfea"), "", true)
	f.Fuzz(func(t *testing.T, body []byte, contentType string, decoded bool) {
		if text, _ := Text(body, contentType, decoded); !utf8.Valid(text) {
			t.Fatalf("got %q", text)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for name, body := range map[string][]byte{"ASCII": samplePage(), "UTF-8": append(samplePage(), "é"...)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				Text(body, "text/html", false)
			}
		})
	}
}
