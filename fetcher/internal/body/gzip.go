package body

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// GzipMagic starts every gzip member.
const GzipMagic = "\x1f\x8b"

const gzipTrailerSize = 8

// GzipReader reads every member of a gzip stream. As browsers do, it ignores the
// trailers, which servers omit or get wrong, and whatever follows the last. A member
// that is cut short is still an error, since its data marks its own end.
type GzipReader struct {
	source *bufio.Reader
	header gzip.Reader
	data   io.ReadCloser
	// ended is what every further Read gives.
	ended error
}

// Reset starts on the member that comes next in source.
func (g *GzipReader) Reset(source *bufio.Reader) error {
	g.source, g.ended = source, nil
	if err := g.header.Reset(source); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if g.data == nil {
		g.data = flate.NewReader(source)
		return nil
	}
	return g.data.(flate.Resetter).Reset(source, nil)
}

func (g *GzipReader) Read(p []byte) (n int, err error) {
	if g.ended != nil {
		return 0, g.ended
	}
	n, err = g.data.Read(p)
	if errors.Is(err, io.EOF) {
		err = g.nextMember()
	}
	g.ended = err
	return n, err
}

func (g *GzipReader) nextMember() error {
	next, err := g.source.Peek(gzipTrailerSize + len(GzipMagic))
	if err != nil {
		return err
	}
	if string(next[gzipTrailerSize:]) != GzipMagic {
		return io.EOF
	}
	_, _ = g.source.Discard(gzipTrailerSize) // it is in the buffer
	return g.Reset(g.source)
}
