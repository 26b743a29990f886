package meta

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

// JSONLD gives the objects in the page's JSON-LD scripts, in order, as compact JSON.
// A script that holds a list gives each of its objects, a "@graph" stays inside
// its object, and a script that is not JSON is skipped.
func JSONLD(doc *html.Node) []json.RawMessage {
	var objects []json.RawMessage
	for script := range elements(doc, atom.Script) {
		mediaType, _, _ := strings.Cut(visible.Attr(script, "type"), ";")
		if strings.EqualFold(strings.TrimSpace(mediaType), "application/ld+json") {
			objects = append(objects, objectsIn(visible.Text(script))...)
		}
	}
	return objects
}

// Templates often put raw line breaks in strings, which JSON forbids.
var rawBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

// objectsIn ignores what surrounds the JSON, such as a CDATA wrapper or a semicolon.
func objectsIn(script string) []json.RawMessage {
	script = strings.TrimPrefix(strings.TrimLeft(script, "/* \n\t"), "<![CDATA[")
	start := strings.IndexAny(script, "{[")
	if start < 0 {
		return nil
	}
	var value json.RawMessage
	var compact bytes.Buffer
	err := json.NewDecoder(strings.NewReader(rawBreaks.Replace(script[start:]))).Decode(&value)
	if err != nil || json.Compact(&compact, value) != nil {
		return nil
	}
	var list []json.RawMessage
	if json.Unmarshal(compact.Bytes(), &list) != nil {
		return []json.RawMessage{compact.Bytes()}
	}
	return slices.DeleteFunc(list, func(item json.RawMessage) bool { return item[0] != '{' })
}
