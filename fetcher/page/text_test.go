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
		{"meta in mixed case", "<META ChArSeT = koi8-r>\xc4", "text/html", false, "<META ChArSeT = koi8-r>д"},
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
		{"late meta", ascii + "<p>" + meta + "\xe4", "text/html", false, ascii + "<p>" + meta + "д"},
		{"meta beats valid UTF-8", meta + "да", "text/html", false, meta + "РґР°"},
		{"meta without a type", meta + "\xe4", "", false, meta + "д"},
		{"meta in plain text", meta + "\xe4", "text/plain", false, meta + "ä"},
		{"unknown label in the header", meta + "\xe4", "text/html; charset=none", false, meta + "д"},
		{"untidy header", "\xe4", `text/html;; q; Charset="cp1251"; charset=utf-8`, false, "д"},
		{"GB 18030 as GB 2312", "\x95\x32\x82\x36", "text/html; charset=gb2312", false, "𠀀"},
		{"a stray NUL", meta + "\x00\xe4", "text/html", false, meta + "\x00д"},
		{"style sheet", `@charset "koi8-r";` + "\xc4", "text/css", false, `@charset "koi8-r";д`},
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

func TestDeclarations(t *testing.T) {
	for markup, want := range map[string]string{
		`<META HTTP-EQUIV=content-type CONTENT="text/html; CHARSET = 'cp1251'">`: "д",
		`<meta name=description content="charset=cp1251">`:                       "ä",
		`<!-- <meta charset=koi8-r> --><script>"<meta charset=gbk>"</script>`:    "ä",
		`<meta charset=nonsense><meta charset=" cp1251 "><meta charset=koi8-r>`:  "д",
		`<?xml version="1.0" encoding="cp1251"?>`:                                "д",
		`<?xml version="1.0" encoding="koi8-r"?><meta charset=cp1251>`:           "д",
		`<meta charset=utf-16>`:         "\uFFFD",
		`<meta charset=x-user-defined>`: "ä",
	} {
		if text, _ := Text([]byte(markup+"\xe4"), "text/html", false); string(text) != markup+want {
			t.Errorf("got %q, want %q at its end", text, want)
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
