package page

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// In a script, the tokenizer forgets "<!--" at a "<" that starts no tag. The standard and the scanner do not.
var tokenizerStrays = regexp.MustCompile(`(?is)<script.*<!--.*<(?:[^a-z/].*)?<script`)

// agreesWithTokenizer compares the tags, their places and their attributes.
func agreesWithTokenizer(text []byte) error {
	s, tokens, end := newScanner(text), html.NewTokenizer(bytes.NewReader(text)), 0
	nextTag := func() bool {
		for s.next() {
			if s.kind != html.TextToken {
				return true
			}
		}
		return false
	}
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		end += len(tokens.Raw())
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken && kind != html.EndTagToken {
			continue
		}
		token := tokens.Token()
		if token.DataAtom == atom.Noscript || token.DataAtom == atom.Noframes || kind == html.SelfClosingTagToken {
			tokens.NextIsNotRawText()
		}
		if !nextTag() || s.at != end || s.tag|s.closedTag() != token.DataAtom || (kind == html.EndTagToken) != (s.kind == html.EndTagToken) {
			return fmt.Errorf("%v ends at %d, but the scanner has %q at %d", token, end, s.raw(), s.at)
		}
		for _, want := range token.Attr {
			isPlain := !slices.ContainsFunc([]byte(want.Key), func(c byte) bool { return c >= 0x80 })
			if got, found := s.lookup(want.Key); isPlain && (!found || got != want.Val) {
				return fmt.Errorf("%s in %q is %q, want %q", want.Key, s.raw(), got, want.Val)
			}
		}
	}
	if nextTag() {
		return fmt.Errorf("%q is no tag", s.raw())
	}
	return nil
}

func TestScannerAgreesWithTheTokenizer(t *testing.T) {
	pieces := strings.Split(`<a|<A href=|</a|<script|<script>|</script>|</SCRIPT |<style>|</style>|<title|</title>|<noscript>|<plaintext>|`+
		"<!--|-->|--!>|<!|<?|</|<|>|>|>|/|/>|=|\"|'| | |\n|\r|\x00|-|!|x|href|&amp;|&copy|&#47;|&|<![CDATA[|<!doctype", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text []byte
		for range random.IntN(16) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		if err := agreesWithTokenizer(text); err != nil && !tokenizerStrays.Match(text) {
			t.Fatalf("%q: %v", text, err)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(`<script><!--<script></script><a href=no>--></script><!--><a HREF='a&amp;b&copy=1' b=c/><title/><a =b href>`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := agreesWithTokenizer(text); err != nil && !tokenizerStrays.Match(text) {
			t.Fatal(err)
		}
	})
}
