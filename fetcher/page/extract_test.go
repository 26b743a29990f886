package page

import (
	"encoding/json"
	"strings"
	"testing"
)

func extract(t *testing.T, spec, text string) (string, bool) {
	t.Helper()
	e, err := NewExtractor(spec)
	if err != nil {
		t.Fatal(err)
	}
	return e.Extract([]byte(text))
}

func TestExtract(t *testing.T) {
	const text = `<h1> Tea &amp; <b>"cake"</b><script>x()</script> </h1><a name=top>A</a><a href="/b">B</a>
		<a href="mailto:c@h" @click=go>C</a><p></p><script type="application/ld+json">{}</script><noscript><img src=i></noscript>`
	for _, c := range []struct {
		spec, want string
		empty      bool
	}{
		{`{"z": "h1", "a": "a", "none": "table"}`, `{"z":"Tea & \"cake\"","a":"A","none":null}`, false},
		{`{"first": "a@href", "all": ["a @HREF"], "texts": ["b, a"]}`, `{"first":"/b","all":["/b","mailto:c@h"],"texts":["\"cake\"","A","B","C"]}`, false},
		{`{"text": "a[href*=\"@\"]", "href": "a[href*='@h']@href"}`, `{"text":"C","href":"mailto:c@h"}`, false},
		{`{"data": "script[type]", "lazy": "img@src"}`, `{"data":"{}","lazy":"i"}`, false},
		{`{"blank": "p", "none": "h1@id", "list": ["li"]}`, `{"blank":"","none":null,"list":[]}`, true},
	} {
		if got, empty := extract(t, c.spec, text); got != c.want || empty != c.empty {
			t.Errorf("%s: got %s, %t; want %s, %t", c.spec, got, empty, c.want, c.empty)
		}
	}
}

func TestBadSpecNamesTheField(t *testing.T) {
	for _, value := range []string{`"p["`, `"a@"`, `"@href"`, `""`, `null`, `1`, `[]`, `["a", "b"]`, `{}`, `"a", "price": "b"`} {
		if _, err := NewExtractor(`{"price": ` + value + `}`); err == nil || !strings.Contains(err.Error(), `"price"`) {
			t.Errorf("%s: got %v", value, err)
		}
	}
	for _, spec := range []string{``, `["h1"]`, `{"a": "h1"`, `{"a": "h1"} x`} {
		if _, err := NewExtractor(spec); err == nil {
			t.Errorf("%s is accepted", spec)
		}
	}
}

func TestExtractFromRowsThatAreNeverClosed(t *testing.T) {
	got, _ := extract(t, `{"n": [".row > span"]}`, numbered(`<div class=row><span>%d</span><br>`, 2000))
	if want := `{"n":[` + strings.TrimSuffix(numbered(`"%d",`, 2000), ",") + `]}`; got != want {
		t.Errorf("got %d bytes, want %d: %.80s", len(got), len(want), got)
	}
}

func TestExtractRefusesHostilePages(t *testing.T) {
	for want, text := range map[string]string{
		"attributes": "<p " + numbered("a%d ", 5000) + ">" + strings.Repeat("<p a>", 1000),
		"unclosed":   "<p>" + numbered("<b id=%d>", 400) + strings.Repeat("<p>x", 50_000),
	} {
		if got, empty := extract(t, `{"p": ["p"]}`, text); !empty || !strings.HasPrefix(got, `{"_error":`) || !strings.Contains(got, want) {
			t.Errorf("%s: got %.80s", want, got)
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(`{"a": ["p, a@href"], "b": "b:not(.x)"}`, "<p><b>\xff<a href=x></p>y")
	f.Fuzz(func(t *testing.T, spec, text string) {
		if e, err := NewExtractor(spec); err == nil {
			if got, _ := e.Extract([]byte(text)); !json.Valid([]byte(got)) {
				t.Fatalf("got %s", got)
			}
		}
	})
}

func BenchmarkExtract(b *testing.B) {
	e, _ := NewExtractor(`{"title": "title", "links": [".row a@href"]}`)
	text := samplePage()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		e.Extract(text)
	}
}
