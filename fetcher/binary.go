package fetcher

import (
	"path"
	"slices"
	"strings"

	"crawld/fetcher/weburl"
)

var binaryExtensions = strings.Fields(`
	.7z .aac .apk .avi .avif .avro .bin .bmp .br .bz2 .db .deb .dll .dmg .doc .docx .eot .epub .exe .flac
	.gif .gz .heic .ico .iso .jar .jpeg .jpg .jxl .m4a .m4s .m4v .mkv .mov .mp3 .mp4 .mpeg .mpg .msi .odp
	.ods .odt .ogg .opus .otf .parquet .pdf .png .ppt .pptx .psd .rar .rpm .sqlite .swf .tar .tgz .tif
	.tiff .ttf .wasm .wav .webm .webp .whl .wmv .woff .woff2 .xls .xlsx .xz .zip .zst`)

// WantsBytes reports whether FourA is asked for raw bytes. urlPath is that of r.URL.
func (r *Request) WantsBytes(urlPath string) bool {
	if !slices.Contains(onSingleProxy, r.Endpoint) {
		return false
	}
	if given := r.Options.Get("returnBuffer"); given != nil || r.Binary {
		return r.Binary || string(given) == "true"
	}
	return hasBinaryExtension(urlPath)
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
