package sitemap

import (
	"bufio"
	"bytes"
	"html"
	"regexp"
	"strings"

	"crawld/fetcher/weburl"
)

// maxKept is the most that is kept of one text or tag. A URL that is cut there is too long to use.
const maxKept = 8 * weburl.MaxLength

// tags splits XML into tags and the text between them. Unlike an XML parser, it
// finds no fault in anything.
type tags struct {
	source *bufio.Reader
	// text is what came before the current tag, unescaped.
	text []byte
	// prefix and name are in lower case.
	prefix, name string
	// opens and closes are both set for <empty/>.
	opens, closes bool
	raw           []byte
}

// next moves to the next tag. It gives io.EOF if there is no whole one.
func (t *tags) next() error {
	t.text = t.text[:0]
	for {
		if err := t.readThrough("<"); err != nil {
			return err
		}
		t.addText(unescape(t.raw))
		ahead, err := t.source.Peek(len("![CDATA["))
		switch {
		case len(ahead) == 0:
			return err
		case string(ahead) == "![CDATA[":
			_, _ = t.source.Discard(len(ahead)) // it is in the buffer
			err = t.readThrough("]]>")
			t.addText(t.raw)
		case bytes.HasPrefix(ahead, []byte("!--")):
			err = t.readThrough("-->")
		case ahead[0] == '!' || ahead[0] == '?':
			err = t.readThrough(">")
		case ahead[0] == '/' || ahead[0] >= 'A':
			return t.readTag()
		default:
			t.addText([]byte("<"))
			err = nil
		}
		if err != nil {
			return err
		}
	}
}

func (t *tags) addText(text []byte) {
	if len(t.text) == 0 {
		text = bytes.TrimSpace(text)
	}
	t.text = appendKept(t.text, text)
}

func appendKept(kept, more []byte) []byte {
	return append(kept, more[:min(len(more), maxKept-len(kept))]...)
}

// readThrough skips past the next end, and leaves what came before it in raw.
func (t *tags) readThrough(end string) error {
	t.raw = t.raw[:0]
	for tail := make([]byte, 0, 8); ; {
		piece, err := t.source.ReadSlice(end[len(end)-1])
		if err != nil && err != bufio.ErrBufferFull { //nolint:errorlint // bufio returns it bare
			return err
		}
		t.raw = appendKept(t.raw, piece)
		tail = append(tail, piece[max(0, len(piece)-len(end)):]...)
		tail = append(tail[:0], tail[max(0, len(tail)-len(end)):]...)
		if string(tail) == end {
			t.raw = bytes.TrimSuffix(t.raw, tail)
			return nil
		}
	}
}

func (t *tags) readTag() error {
	if err := t.readThrough(">"); err != nil {
		return err
	}
	// In "a <b </title>", the tag is the last.
	name, isEnd := bytes.CutPrefix(t.raw[bytes.LastIndexByte(t.raw, '<')+1:], []byte("/"))
	t.opens, t.closes = !isEnd, isEnd || bytes.HasSuffix(name, []byte("/"))
	if end := bytes.IndexAny(name, " \t\r\n/"); end >= 0 {
		name = name[:end]
	}
	full := strings.ToLower(string(name))
	colon := strings.IndexByte(full, ':')
	t.prefix, t.name = full[:colon+1], full[colon+1:]
	return nil
}

var attributePattern = regexp.MustCompile(`([^\s="']+)\s*=\s*("[^"]*|'[^']*|\S*)`)

// attribute gives the value that the current tag has for name, or "".
func (t *tags) attribute(name string) string {
	for rest := t.raw; bytes.IndexByte(rest, '=') >= 0; {
		match := attributePattern.FindSubmatchIndex(rest)
		if match == nil {
			break
		}
		if strings.EqualFold(string(rest[match[2]:match[3]]), name) {
			return string(unescape(bytes.TrimLeft(rest[match[4]:match[5]], `"'`)))
		}
		rest = rest[match[1]:]
	}
	return ""
}

// entity needs its semicolon, as many sitemaps leave the "&" of "?a&copy=1" unescaped.
var entity = regexp.MustCompile(`&#?\w+;`)

func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '&') < 0 {
		return text
	}
	return entity.ReplaceAllFunc(text, func(written []byte) []byte {
		meant := html.UnescapeString(string(written))
		if len(meant) > 1 && strings.HasSuffix(meant, ";") {
			return written // only its start is an entity, as in "&region;"
		}
		return []byte(meant)
	})
}
