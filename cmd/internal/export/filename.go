package export

import (
	"cmp"
	"mime"
	"net/url"
	"path"
	"strings"

	"crawld/cmd/internal/plain"
	"crawld/fetcher/weburl"
)

// These keep a name under 255 bytes and a path under 1,024, suffixes included.
const (
	maxNameSize      = 120
	maxExtensionSize = 10
	maxDirsSize      = 600
)

// fileName is where a URL's body belongs. Different URLs may ask for the same one.
type fileName struct {
	dirs            []string
	stem, extension string
}

// The system's own table differs between machines, and gives .jfif for a JPEG.
var extensions = map[string]string{
	"text/html": ".html", "application/xhtml+xml": ".html", "text/plain": ".txt", "text/css": ".css",
	"text/csv": ".csv", "text/javascript": ".js", "application/javascript": ".js", "application/json": ".json",
	"text/xml": ".xml", "application/xml": ".xml", "application/pdf": ".pdf", "image/jpeg": ".jpg",
	"image/png": ".png", "image/gif": ".gif", "image/webp": ".webp", "image/avif": ".avif", "image/svg+xml": ".svg",
}

func nameFor(address, contentType string) fileName {
	settled, _ := weburl.Resolve(address, address)
	rest := strings.TrimPrefix(settled.Text, settled.Origin())
	rest, query, _ := strings.Cut(rest, "?")
	segments := strings.Split(rest, "/")
	name := fileName{dirs: []string{safeName(settled.Host)}}
	if strings.HasPrefix(name.dirs[0], indexName) {
		name.dirs[0] += "~"
	}
	size := 0
	for _, segment := range segments[:len(segments)-1] {
		if dir := safeName(segment); segment != "" && size+len(dir) < maxDirsSize {
			name.dirs, size = append(name.dirs, dir), size+len(dir)+1
		}
	}

	last := cmp.Or(segments[len(segments)-1], "index")
	name.extension = path.Ext(last)
	if len(name.extension) > maxExtensionSize || "x"+name.extension != safeName("x"+name.extension) {
		name.extension = ""
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	byType := extensions[mediaType]
	if byType == ".html" && name.extension != ".html" && name.extension != ".htm" {
		name.extension = "" // so that page.php opens in a browser
	}
	last = strings.TrimSuffix(last, name.extension)
	if query != "" {
		last += "@" + query
	}
	name.stem, name.extension = safeName(last), cmp.Or(name.extension, byType)
	return name
}

// safeName makes a part of a URL readable, and harmless on common file systems
// and in a shell's glob: never hidden, never an option and never "..".
func safeName(part string) string {
	if decoded, err := url.PathUnescape(part); err == nil {
		part = decoded
	}
	name := strings.Map(func(r rune) rune {
		if r == '\uFFFD' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, plain.Line(part))
	name = strings.TrimRight(strings.ToValidUTF8(name[:min(len(name), maxNameSize)], ""), ". ")
	if name == "" || strings.ContainsRune(".-+=@ ", rune(name[0])) {
		return "_" + name
	}
	return name
}
