package body

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// Encodings is the Accept-Encoding value for what Decode reads.
const Encodings = "gzip, deflate, br, zstd"

const (
	maxLayers = 3
	// wideWindow is the most history that a br or zstd stream may make its decoder keep.
	wideWindow = 16 << 20
)

// ErrEncoding reports a body that does not decode as its Content-Encoding says.
var ErrEncoding = errors.New("unreadable content encoding")

// A codec opens a decoder on data and lends it to use.
type codec struct {
	wide bool
	open func(data []byte, use func(io.Reader) error) error
}

var codecs = map[string]codec{
	"gzip":    {open: openGzip},
	"x-gzip":  {open: openGzip},
	"deflate": {open: openDeflate},
	"br":      {open: openBrotli, wide: true},
	"zstd":    {open: openZstd, wide: true},
}

// otherCodings do change a body, but were not asked for. Any other name is a
// server's mistake, such as "utf-8" or "none", which browsers ignore.
var otherCodings = []string{"compress", "x-compress", "bzip2", "x-bzip2", "lzma", "xz", "lz4", "snappy", "sdch", "dcb", "dcz", "aes128gcm", "exi"}

// wideTrials bounds the wide decoders that run outside the budget. Their work
// is short and needs only a processor, so more of them would not be faster.
var wideTrials = make(chan struct{}, 2*runtime.GOMAXPROCS(0))

// Decode replaces the body that Read returned with its form without the
// Content-Encoding. With an error comes what was decoded up to it.
func (a *Account) Decode(ctx context.Context, encoding string, limit int) ([]byte, error) {
	if strings.Count(encoding, ",") >= maxLayers {
		return nil, fmt.Errorf("%w: more than %d layers", ErrEncoding, maxLayers)
	}
	for _, layer := range slices.Backward(strings.Split(encoding, ",")) {
		name := strings.ToLower(strings.TrimSpace(layer))
		if slices.Contains(otherCodings, name) {
			return nil, fmt.Errorf("%w: %q is not supported", ErrEncoding, name)
		}
		codec, known := codecs[name]
		if !known {
			continue
		}
		decoded, err := a.decodeLayer(ctx, codec, limit)
		if err != nil && !errors.Is(err, ErrTooLarge) && ctx.Err() == nil {
			err = fmt.Errorf("%w: %s: %w", ErrEncoding, name, err)
		}
		a.replace(decoded)
		if decoded == nil {
			return nil, err
		}
		if err != nil {
			return *decoded, err
		}
	}
	return *a.current, nil
}

func (a *Account) decodeLayer(ctx context.Context, codec codec, limit int) (*[]byte, error) {
	if !codec.wide {
		return a.inflate(ctx, codec, limit)
	}
	// A decoder that waited for the budget would hold its window meanwhile. So
	// try for a small body first, and start a large one again with the window paid for.
	decoded, err := a.tryWide(ctx, codec, min(limit, Small))
	if limit <= Small || !errors.Is(err, ErrTooLarge) {
		return decoded, err
	}
	a.free(decoded)
	if err := a.Budget.take(ctx, a, wideWindow); err != nil {
		return nil, err
	}
	defer a.Budget.give(wideWindow)
	return a.inflate(ctx, codec, limit)
}

func (a *Account) tryWide(ctx context.Context, codec codec, limit int) (*[]byte, error) {
	wideTrials <- struct{}{}
	defer func() { <-wideTrials }()
	return a.inflate(ctx, codec, limit)
}

func (a *Account) inflate(ctx context.Context, codec codec, limit int) (decoded *[]byte, err error) {
	packed := *a.current
	err = codec.open(packed, func(r io.Reader) (err error) {
		decoded, err = a.fill(ctx, r, min(5*len(packed), Small, limit), limit)
		return err
	})
	return decoded, err
}

var (
	gzipReaders   = sync.Pool{New: func() any { return &GzipReader{source: bufio.NewReader(nil)} }}
	brotliReaders = sync.Pool{New: func() any { return new(brotli.Reader) }}
	zstdReaders   sync.Pool
)

// lend runs use on a source over data, and empties the source afterwards so
// that a pooled decoder does not keep data alive.
func lend(data []byte, use func(source *bytes.Reader) error) error {
	source := bytes.NewReader(data)
	defer source.Reset(nil)
	return use(source)
}

func openGzip(data []byte, use func(io.Reader) error) error {
	reader := gzipReaders.Get().(*GzipReader)
	defer gzipReaders.Put(reader)
	return lend(data, func(source *bytes.Reader) error {
		reader.source.Reset(source)
		if err := reader.Reset(reader.source); err != nil {
			return err
		}
		return use(reader)
	})
}

// openDeflate reads zlib, which the standard means by "deflate", and the bare
// stream that many servers send under that name. zlib's trailer is ignored, as gzip's is.
func openDeflate(data []byte, use func(io.Reader) error) error {
	// RFC 1950: the method is 8, and the first two bytes are a multiple of 31.
	if len(data) >= 2 && data[0]&0x8f == 8 && binary.BigEndian.Uint16(data)%31 == 0 {
		data = data[2:]
	}
	return use(flate.NewReader(bytes.NewReader(data)))
}

func openBrotli(data []byte, use func(io.Reader) error) error {
	reader := brotliReaders.Get().(*brotli.Reader)
	return lend(data, func(source *bytes.Reader) error {
		if err := reader.Reset(source); err != nil {
			return err
		}
		if err := use(reader); err != nil {
			if err.Error() == "brotli: excessive input" {
				return nil // the stream has ended, and browsers ignore what follows
			}
			return err // a reader stopped midway keeps unread input, so it is not reused
		}
		brotliReaders.Put(reader)
		return nil
	})
}

func openZstd(data []byte, use func(io.Reader) error) (err error) {
	reader, pooled := zstdReaders.Get().(*zstd.Decoder)
	if !pooled {
		reader, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(wideWindow))
		if err != nil {
			return err
		}
	}
	defer zstdReaders.Put(reader)
	return lend(data, func(source *bytes.Reader) error {
		if err := reader.Reset(source); err != nil {
			return err
		}
		return use(reader)
	})
}
