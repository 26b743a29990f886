package store

import (
	"bytes"
	"database/sql/driver"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
	"modernc.org/sqlite"
)

// Blob is bytes in the form that the sqlite3 shell's sqlar_uncompress reads: a
// zlib stream, or the bytes themselves where len(Data) equals Size.
type Blob struct {
	Size int
	Data []byte
}

// Below this size, compressing costs more time than it saves in writing.
const minCompressed = 1200

type packer struct {
	out  bytes.Buffer
	zlib *zlib.Writer
}

var packers = sync.Pool{New: func() any {
	writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // fails only for a bad level
	return &packer{zlib: writer}
}}

// Pack compresses data where that makes it smaller. The Blob never aliases data.
func Pack(data []byte) Blob {
	packed := data
	if len(data) >= minCompressed {
		p := packers.Get().(*packer)
		defer func() {
			if p.out.Cap() <= 1<<20 {
				packers.Put(p)
			}
		}()
		p.out.Reset()
		p.zlib.Reset(&p.out)
		_, _ = p.zlib.Write(data) // a bytes.Buffer takes all
		_ = p.zlib.Close()
		if p.out.Len() < len(data) {
			packed = p.out.Bytes()
		}
	}
	return Blob{Size: len(data), Data: append([]byte{}, packed...)}
}

// Unpack returns the original bytes.
func (b Blob) Unpack() ([]byte, error) {
	if b.Size <= 0 || b.Size == len(b.Data) {
		return b.Data, nil
	}
	var err error
	reader, _ := unpackers.Get().(io.ReadCloser)
	if reader == nil {
		reader, err = zlib.NewReader(bytes.NewReader(b.Data))
	} else {
		err = reader.(zlib.Resetter).Reset(bytes.NewReader(b.Data), nil)
	}
	data := make([]byte, b.Size)
	if err == nil {
		_, err = io.ReadFull(reader, data)
	}
	if err != nil {
		return nil, fmt.Errorf("unpack a stored body: %w", err)
	}
	unpackers.Put(reader)
	return data, nil
}

var unpackers sync.Pool

// The view pages calls this function of the shell's, and SQLite resolves every
// view when a migration alters a table.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("sqlar_uncompress", 2,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			data, isBlob := args[0].([]byte)
			size, _ := args[1].(int64)
			if !isBlob {
				return args[0], nil
			}
			return Blob{Size: int(size), Data: data}.Unpack()
		})
}
