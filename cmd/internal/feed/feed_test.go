package feed

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"crawld/store"
)

// read gives each row as its URL, then name=value for the other filled columns.
func read(f Feed, arg string) (rows, notes []string, err error) {
	if f.Defaults == nil {
		f.Defaults = NewRow(nil)
	}
	f.Note = func(text string) { notes = append(notes, text) }
	f.Add = func(_ int64, row []string) error {
		text := row[urlColumn]
		for i, value := range row {
			if i != urlColumn && value != "" {
				text += " " + store.InputColumns[i] + "=" + value
			}
		}
		rows = append(rows, text)
		return nil
	}
	err = f.Read(arg)
	return rows, notes, err
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func wantRows(t *testing.T, f Feed, text string, want ...string) {
	t.Helper()
	f.Stdin = strings.NewReader(text)
	if got, _, err := read(f, "-"); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q\ngot  %q, %v\nwant %q", text, got, err, want)
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	const a, b = "https://shop.example/p?f=id,url,name", "https://shop.example/é|b;c"
	for _, text := range []string{
		a + "\n" + b,
		"\uFEFF" + a + "\r\n\r\n  " + b + " \r\n\x1a",
		"\n# mine\nURL\n" + a + "\nurl\n" + b + "\n",
		"url\r" + a + "\r" + b + "\r",
		"\"url\"\n\"" + a + "\"\n" + b + "\n",
		"#https://shop.example/old\n#note\n\u202a" + a + "\u202c\n" + b + "\u200e\n",
		utf16(a + "\r\n" + b + "\r\n"),
		strings.TrimPrefix(a, "https://") + "\n" + b,
	} {
		wantRows(t, Feed{}, text, a, b)
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"name,url,run_at\n27\" café,\"https://shop.example/1,2\",2027-01-02\n,https://shop.example/3\n",
		"sep=;\r\nPrices;;\r\n;;\r\nname;URL;Run At\r\n\"27\"\" café\";https://shop.example/1,2;2027-01-02;\r\n;;\r\n;shop.example/3;\r\n",
		utf16("name\tUrl\trun_at\r\n27\" café\thttps://shop.example/1,2\t2027-01-02\r\nname\tUrl\trun_at\r\n\tshop.example/3\t\r\n"),
		"name , url , run_at\n# note\n27\" café , \"https://shop.example/1,2\", 2027-01-02\n , shop.example/3 ,",
		`{"name": "27\" café", "URL": "https://shop.example/1,2", "run_at": "2027-01-02"}` + "\r\n\n" + `{"url": "shop.example/3", "depth": null}`,
	} {
		wantRows(t, Feed{}, text, `https://shop.example/1,2 run_at=2027-01-02 meta={"name":"27\" café"}`, "https://shop.example/3")
	}
}

func TestColumns(t *testing.T) {
	defaults := NewRow(map[string]string{"endpoint": "single", "meta": `{"from": "flag", "sku": "none"}`})
	wantRows(t, Feed{Defaults: defaults}, "url,endpoint,meta,sku,sku,,assets\na.example,,,1,2,3,TRUE\nb.example,proxy,\"{\"\"own\"\": 1}\",4\n",
		`https://a.example endpoint=single meta={"from":"flag","sku":"1","sku_2":"2","column_6":"3"} assets=1`,
		`https://b.example endpoint=proxy meta={"own":1,"sku":"4"}`)
	wantRows(t, Feed{URLColumn: "product link", AsMeta: []string{"all"}}, "Product Link,url,method\na.example,slug,express\n",
		`https://a.example meta={"url":"slug","method":"express"}`)
	wantRows(t, Feed{}, `{"url": "a.example", "headers": {"A": "b"}, "fallback": ["proxy", "auto"], "id": 12345678901234567890}`,
		`https://a.example headers={"A": "b"} meta={"id":12345678901234567890} fallback=proxy,auto`)

	_, notes, _ := read(Feed{Stdin: strings.NewReader(`{"url": "a.example", "batch": "B7", "sku": 1}`)}, "-")
	if len(notes) != 1 || !strings.Contains(notes[0], "settings: batch.") {
		t.Errorf("notes = %q, want one that names batch", notes)
	}
}

func TestRowsThatStartWithAHash(t *testing.T) {
	wantRows(t, Feed{}, "sku,url\n#1002,a.example\n# one, two\n#note\n#N/A,b.example\n",
		`https://a.example meta={"sku":"#1002"}`, `https://b.example meta={"sku":"#N/A"}`)
	wantRows(t, Feed{}, "url,sku\n#https://a.example/old,1\n")
}

func TestQuotesKeepALineWhole(t *testing.T) {
	wantRows(t, Feed{}, "url\n\"a.example/my file,2.pdf\"\n", "https://a.example/my file,2.pdf")
}

func TestOddURLsAreKept(t *testing.T) {
	urls := []string{
		"https://a.example/go?to=x,https://b.example/", "https://a.example/w_1,h_2/https://b.example/a.png",
		"https://a.example/می\u200cروم", "https://wiki.corp",
	}
	wantRows(t, Feed{}, strings.Join(urls, "\n"), urls...)
}

func TestNamedEncoding(t *testing.T) {
	western, err := ParseEncoding("Windows-1252")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"url;name\na.example/\xe9;5 \x80", "\uFEFFurl;name\na.example/é;5 €"} {
		wantRows(t, Feed{Encoding: western}, text, `https://a.example/é meta={"name":"5 €"}`)
	}
	strict, _ := ParseEncoding("utf-8")
	if rows, _, err := read(Feed{Encoding: strict, Stdin: strings.NewReader("a.example/\xe9")}, "-"); err == nil {
		t.Errorf("invalid UTF-8 was read as %q", rows)
	}
}

func TestPythonsNonNumbersAreNull(t *testing.T) {
	wantRows(t, Feed{}, `{"url": "a.example/NaN", "priority": NaN, "a": [NaN, -Infinity], "b": "\" NaN"}`,
		`https://a.example/NaN meta={"a":[null, null],"b":"\" NaN"}`)
}

func TestRespellTime(t *testing.T) {
	for text, want := range map[string]string{
		"2027/03/04":                "2027-03-04 00:00:00",
		"2027.03.04":                "2027-03-04 00:00:00",
		"2027/3/4 9:30\u202fpm":     "2027-03-04 21:30:00",
		"4 Mar 2027 09:30:05.5 UTC": "2027-03-04 09:30:05.5",
		"2027-03-04T09:30:00+0200":  "2027-03-04 07:30:00",
		"2027-03-04 09:30:00+02":    "2027-03-04 07:30:00",
		"1800000000.5":              "1800000000.5",
		"03/04/2027":                "03/04/2027",
		"2027/02/30":                "2027/02/30",
		"2027/03/04 09:30 CET":      "2027/03/04 09:30 CET",
	} {
		if got := respellTime(text); got != want {
			t.Errorf("respellTime(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"link,sku\na.example,1":                               "line 1: this is not a URL",
		"a.example\n\nb.example/ https://c.example":           "line 3: a list has one URL",
		"https://a.example/1 Blue kettle":                     "line 1: a list has one URL",
		"a.example/1\u00a0Kettle":                             "line 1: a list has one URL",
		"url\na.example/1,Kettle":                             "line 2: the row has several cells",
		"url\na.example\n#N/A":                                "line 3: #N/A stands where the URL should be",
		"url,name\n#REF!,Kettle":                              "line 2: #REF! stands where",
		"url\n#N/A,Kettle":                                    "line 2: the row has several cells",
		"url,a\nhttps://a.example/1|https://a.example/2,x":    "line 2: there are two URLs",
		"https://https://a.example/":                          "line 1: there are two URLs here, or http:// twice",
		"url,a\nkettle.jpg,x":                                 "line 2: this does not look like a site",
		"url,a\n12.50,x":                                      "line 2: this does not look like a site",
		"a.example/p/\u200b1":                                 "invisible character (U+200B)",
		"a.example/a-long-pa…":                                "cut short",
		"a.example/1_x000D_":                                  "line break",
		"sku,url\n#1002,":                                     "line 2: the cell under url is empty",
		"sku,url\n#A-1,n/a":                                   "line 2: this is not a URL",
		"url,name\nhttps://a.example/ https://b.example/,x":   "line 2: there are two URLs",
		"# from shop.example\n{\"url\": \"a.example\"}":       "line 1: JSON Lines cannot have a comment",
		"//shop.example\n{\"url\": \"a.example\"}":            "line 1: JSON Lines cannot have a comment",
		"url\na.example/\xe9":                                 "--encoding NAME",
		"a.example/caf\xe9":                                   "line 1: the text is not UTF-8",
		"url,name\na.example,caf\xe9":                         "line 2: the text is not UTF-8",
		"url,name\na.example,\"two\nlines\"\n\n,x":            "line 5: the cell under url is empty",
		"url,name\na.example/1,2,x":                           "line 2: the row has 3 cells",
		"url,name\na.example,\"open\nb.example,x\n":           "line 2: a quoted cell is not closed",
		"url,a,b\na.example,27\",\"open\nb.example,x,y\n":     "line 2: a quoted cell is not closed",
		"title\nurl,URL\n":                                    "line 2: two columns are called url",
		"url,method\na.example,express":                       "line 2: method \"express\"",
		"url,endpoint,method\na.example,browser,POST":         "line 2: browser can only GET",
		"url,extract\na.example,{\"a\": \"[\"}":               "line 2: extract",
		"url,exclude\na.example,(":                            "line 2: exclude takes",
		"url,meta,sku\na.example,5,x":                         "line 2: meta must be a JSON object",
		"{\"url\": \"a.example\"}\n{\"url\": \"b.example\"},": "line 2: this is not one whole JSON object",
		`{"link": "a.example"}`:                               "line 1: the object has no url",
		`[{"url": "a.example"}]`:                              "is a JSON array",
		"<?xml version=\"1.0\"?>":                             "--sitemap",
		"PK\x03\x04\x00":                                      "is not UTF-8 text",
	} {
		if _, _, err := read(Feed{Stdin: strings.NewReader(text)}, "-"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestAnEndlessRowIsRefused(t *testing.T) {
	for _, start := range []string{"a.example\n", "url,name\na.example,\""} {
		_, _, err := read(Feed{Stdin: io.MultiReader(strings.NewReader(start), endless{})}, "-")
		if err == nil || !strings.Contains(err.Error(), "line 2: the row is longer") {
			t.Errorf("%q: got %v", start, err)
		}
	}
}

func TestArguments(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("bare.csv", []byte("https://shop.example/1,A-1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for arg, isURL := range map[string]bool{
		"example.com": true, "shop.example/urls.txt": true, "localhost:8080/a": true, "127.0.0.1/a": true,
		"shop.co.uk": true, "https://urls.txt": true, "gov.md/a": true,
		"urls.txt": false, "urls.cvs": false, "urls": false, "./urls.com": false, "data/urls.txt": false,
		"lists.d/urls": false, "urls.zip": false, "/urls.txt": false, "": false, "bare.csv": false,
	} {
		if rows, _, err := read(Feed{}, arg); (err == nil) != isURL {
			t.Errorf("%q: got %q, %v", arg, rows, err)
		}
	}
}

func TestAnyCellReachesMeta(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("a,;\t\"\n |\\é")), 0, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		left, right := "<"+cell.Draw(t, "left")+">", "<"+cell.Draw(t, "right")+">"
		_ = writer.WriteAll([][]string{{"left", "url", "right"}, {left, "https://a.example", right}})
		rows, _, err := read(Feed{Stdin: strings.NewReader(text.String())}, "-")
		if err != nil || len(rows) != 1 {
			t.Fatalf("got %q, %v", rows, err)
		}
		var meta map[string]string
		err = json.Unmarshal([]byte(strings.TrimPrefix(rows[0], "https://a.example meta=")), &meta)
		if err != nil || !maps.Equal(meta, map[string]string{"left": left, "right": right}) {
			t.Fatalf("got %q, %v", rows, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("title\nurl;sku\n\"a.example\";27\"\n")
	f.Add(`{"url": "a.example", "meta": {"a": 1}, "b": [2]}`)
	f.Fuzz(func(t *testing.T, text string) {
		rows, _, _ := read(Feed{Stdin: strings.NewReader(text)}, "-")
		for _, row := range rows {
			if !strings.HasPrefix(strings.ToLower(row), "http") {
				t.Errorf("queued %q", row)
			}
		}
	})
}
