// Package lenient holds what browsers put up with and Go does not: untidy HTTP/1
// answers, old ciphers and incomplete certificate chains. It never passes a body
// that was cut short, or a chain that does not verify.
package lenient

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync/atomic"
)

// MaxHeadSize is the most bytes of headers that an answer may have.
const MaxHeadSize = 256 << 10

// bufferSize lets a 16 KB page arrive in one read.
const bufferSize = 32 << 10

var (
	// ErrMalformed reports an answer that no browser could read, and that would come again.
	ErrMalformed = errors.New("malformed HTTP answer")
	// ErrHeadTooLarge reports headers past MaxHeadSize.
	ErrHeadTooLarge = fmt.Errorf("the response headers are larger than the limit of %d bytes", MaxHeadSize)
)

// part is what comes next on a connection.
type part uint8

const (
	idle part = iota
	head
	sizedBody
	endlessBody
	firstChunk
	chunkData
	nextChunk
)

// Conn gives HTTP/1 answers in the strict form that net/http reads. It rewrites
// headers and chunk sizes as they pass, and leaves the data alone.
type Conn struct {
	net.Conn
	expecting atomic.Bool

	source *bufio.Reader
	next   part
	// left is what remains of a sized body or a chunk.
	left int64
	// allowance is how much more may be read as lines.
	allowance int
	tidied    bytes.Buffer
	answers   int
	err       error
}

// NewConn wraps a new connection, above any TLS.
func NewConn(conn net.Conn) *Conn {
	c := &Conn{Conn: conn, source: bufio.NewReaderSize(conn, bufferSize)}
	c.ExpectAnswer()
	return c
}

// ExpectAnswer must be called before each request is written.
func (c *Conn) ExpectAnswer() { c.expecting.Store(true) }

func (c *Conn) Read(p []byte) (int, error) {
	for c.tidied.Len() == 0 {
		if c.err != nil {
			return 0, c.err
		}
		n, err := c.advance(p)
		c.err = err
		if err != nil {
			c.tidied.Reset()
		}
		if n > 0 {
			return n, nil
		}
	}
	return c.tidied.Read(p)
}

// advance reads data into p, or the next lines into tidied.
func (c *Conn) advance(p []byte) (int, error) {
	// net/http starts to read before it has a request, so only the bytes' arrival tells what they are.
	if _, err := c.source.Peek(1); err != nil {
		return 0, err
	}
	if c.expecting.Swap(false) {
		c.next, c.allowance = head, MaxHeadSize
		c.answers++
	}
	switch c.next {
	case idle:
		return 0, io.EOF // after bytes that nobody asked for, the connection is of no use
	case head:
		return 0, c.readHead()
	case firstChunk, nextChunk:
		return 0, c.readChunkSize()
	case endlessBody:
		return c.source.Read(p)
	}
	n, err := c.source.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	switch {
	case c.left > 0:
	case c.next == chunkData:
		c.next = nextChunk
	default:
		c.next = idle
	}
	return n, err
}

// readLine gives the next line without its LF or CRLF. It is valid until the next read.
func (c *Conn) readLine() ([]byte, error) {
	var long []byte
	for {
		line, err := c.source.ReadSlice('\n')
		c.allowance -= len(line)
		if c.allowance < 0 {
			return nil, ErrHeadTooLarge
		}
		if long != nil || err != nil {
			long = append(long, line...)
			line = long
		}
		switch {
		case err == nil:
			return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
		case errors.Is(err, io.EOF):
			return line, io.ErrUnexpectedEOF
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func (c *Conn) readChunkSize() error {
	c.allowance = MaxHeadSize
	first := c.next == firstChunk
	if !first {
		if rest, err := c.readLine(); err != nil {
			return err
		} else if len(rest) > 0 {
			return errors.New("a chunk of the body is longer than its size says")
		}
		c.tidied.WriteString("\r\n")
	}
	line, err := c.readLine()
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, sizeErr := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 62)
	switch {
	case sizeErr != nil && first && len(line) > 0:
		return c.malformed("its body is not in chunks, though its header says so")
	case err != nil:
		return err
	case sizeErr != nil:
		return errors.New("a chunk of the body has no size")
	}
	c.tidied.Write(append(strconv.AppendUint(c.tidied.AvailableBuffer(), size, 16), "\r\n"...))
	if size > 0 {
		c.next, c.left = chunkData, int64(size)
		return nil
	}
	for len(line) > 0 && err == nil {
		line, err = c.readLine() // trailers are dropped
	}
	c.tidied.WriteString("\r\n")
	c.next = idle
	return err
}

// malformed is lasting only on a new connection: later, an earlier answer may be at fault.
func (c *Conn) malformed(why string) error {
	if c.answers > 1 {
		return fmt.Errorf("%s: %s", ErrMalformed.Error(), why)
	}
	return fmt.Errorf("%w: %s", ErrMalformed, why)
}
