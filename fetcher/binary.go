package fetcher

import (
	"bytes"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"crawld/fetcher/weburl"
)

var binaryExtensions = strings.Fields(`
	.7z .aac .apk .avi .avif .avro .bin .bmp .br .bz2 .db .deb .dll .dmg .doc .docx .eot .epub .exe .flac
	.gif .gz .heic .ico .iso .jar .jpeg .jpg .jxl .m4a .m4s .m4v .mkv .mov .mp3 .mp4 .mpeg .mpg .msi .odp
	.ods .odt .ogg .opus .otf .parquet .pdf .png .ppt .pptx .psd .rar .rpm .sqlite .swf .tar .tgz .tif
	.tiff .ttf .wasm .wav .webm .webp .whl .wmv .woff .woff2 .xls .xlsx .xz .zip .zst`)

// wantsBuffer reports whether the call asks FourA for raw bytes.
func (c *call) wantsBuffer() bool {
	r := c.request
	if !slices.Contains(onSingleProxy, r.Endpoint) {
		return false
	}
	if given := r.options.get("returnBuffer"); given != nil || r.Binary {
		return r.Binary || string(given) == "true"
	}
	return hasBinaryExtension(c.target.Path)
}

// Intact reports whether e can be expected to return the body undamaged. Browser
// and auto return only text.
func (r *Request) Intact(e Endpoint) bool {
	if e != Browser && e != Auto {
		return true
	}
	target, err := weburl.Wire(r.URL)
	return err != nil || !r.Binary && !hasBinaryExtension(target.Path)
}

func hasBinaryExtension(urlPath string) bool {
	return slices.Contains(binaryExtensions, strings.ToLower(path.Ext(urlPath)))
}

var (
	replacementChar = []byte("\uFFFD")
	declaredCharset = regexp.MustCompile(`(?i)(?:charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)`)
	textualType     = regexp.MustCompile(`(?i)^\s*$|text/|json|[/+]xml|script|yaml|csv|urlencoded`)
)

// isDamaged reports whether FourA lost bytes in sending a body as text. Its
// decoder leaves U+FFFD for each sequence that is not UTF-8, but a sound page
// may hold a few of those too.
func isDamaged(header http.Header, text []byte) bool {
	if !utf8.Valid(text) {
		return true
	}
	contentType := header.Get("Content-Type")
	lost := bytes.Count(text, replacementChar)
	if lost == 0 && (strings.HasPrefix(contentType, "text/") || textualType.MatchString(contentType)) {
		return false
	}
	// Replacing or recoding bytes changes the length.
	length, err := strconv.Atoi(header.Get("Content-Length"))
	lengthKnown := err == nil && header.Get("Content-Encoding") == ""
	if lengthKnown && length == len(text) {
		return false
	}
	if !textualType.MatchString(contentType) || bytes.IndexByte(text, 0) >= 0 {
		return lost > 0 || lengthKnown
	}
	// In a legacy charset, most characters outside ASCII are lost and some survive by chance.
	if survived := countNonASCII(text) - lost; survived > 4*lost {
		return false
	}
	const metaWithin, fewest, sparsest = 2048, 16, 200
	declared := declaredCharset.FindStringSubmatch(contentType + " " + string(cutBytes(text, metaWithin)))
	if declared != nil && foldName(declared[1]) != "utf8" {
		return true
	}
	return lost >= fewest && lost*sparsest >= len(text)
}

func countNonASCII(text []byte) (count int) {
	for _, b := range text {
		if b >= utf8.RuneSelf && utf8.RuneStart(b) {
			count++
		}
	}
	return count
}
