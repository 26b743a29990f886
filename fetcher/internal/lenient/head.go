package lenient

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"golang.org/x/net/http/httpguts"
)

// maxJunk is how many stray bytes may come before the status line.
const maxJunk = 4

// fields gathers an answer's header lines.
type fields struct {
	out *bytes.Buffer
	// continuable means that the last line was kept, so an indented one adds to it.
	continuable bool
	// length is negative if none is given.
	length                   int64
	lengthsDiffer, isChunked bool
	hasLocation              bool
	// packing lists the transfer encodings that compress.
	packing []byte
}

// readHead reads a status line and headers by Chromium's rules, and works out how the body ends.
func (c *Conn) readHead() error {
	status, isOld, err := c.readStatus()
	if err != nil {
		return err
	}
	f := fields{out: &c.tidied, length: -1}
	for {
		line, err := c.readLine()
		if errors.Is(err, io.ErrUnexpectedEOF) && len(line) == 0 && status/100 == 3 && f.hasLocation {
			break // a redirect has said all that it needs to
		}
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		for piece := range bytes.SplitSeq(line, []byte("\r")) {
			f.add(piece)
		}
	}
	if len(f.packing) > 0 {
		f.write([]byte("Content-Encoding"), f.packing[1:])
	}
	switch {
	case status/100 == 1 && status != http.StatusSwitchingProtocols:
		c.next = head
	case f.isChunked && !isOld:
		c.next = firstChunk
		c.tidied.WriteString("\r\nTransfer-Encoding: chunked")
	case f.lengthsDiffer:
		return c.malformed("it gives several lengths")
	case f.length >= 0:
		c.startSizedBody(f.length)
	default:
		c.next = endlessBody
	}
	c.tidied.WriteString("\r\n\r\n")
	return nil
}

func (c *Conn) startSizedBody(length int64) {
	c.next, c.left = sizedBody, length
	if length == 0 {
		c.next = idle
	}
	c.tidied.WriteString("\r\nContent-Length: ")
	c.tidied.Write(strconv.AppendInt(c.tidied.AvailableBuffer(), length, 10))
	if int64(c.source.Buffered()) > length {
		c.tidied.WriteString("\r\nConnection: close") // or the excess would pass for the next answer
	}
}

// readStatus reads the status line. isOld means HTTP/1.0, which has no chunks.
func (c *Conn) readStatus() (status int, isOld bool, err error) {
	const protocol = "HTTP"
	for junk := 0; ; junk++ {
		start, err := c.source.Peek(len(protocol))
		switch {
		case bytes.EqualFold(start, []byte(protocol)):
			return c.readStatusLine()
		case errors.Is(err, io.EOF):
			return 0, false, io.ErrUnexpectedEOF
		case err != nil:
			return 0, false, err
		case junk == maxJunk:
			return 0, false, c.malformed("it does not start with a status line")
		}
		_, _ = c.source.Discard(1) // it is in the buffer
	}
}

func (c *Conn) readStatusLine() (status int, isOld bool, err error) {
	line, err := c.readLine()
	if err != nil {
		return 0, false, err
	}
	version, rest, _ := bytes.Cut(line[len("HTTP"):], []byte(" "))
	rest = bytes.TrimLeft(rest, " \t")
	code := rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789"))]
	if len(code) == 0 {
		code = []byte("200")
	}
	status, _ = strconv.Atoi(string(code))
	if len(code) != 3 || status < http.StatusContinue {
		return 0, false, c.malformed(fmt.Sprintf("its status is %.20s", code))
	}
	isOld = !bytes.Contains(version, []byte(".")) || string(version) < "/1.1"
	if isOld {
		c.tidied.WriteString("HTTP/1.0 ")
	} else {
		c.tidied.WriteString("HTTP/1.1 ")
	}
	c.tidied.Write(code)
	return status, isOld, nil
}

// add passes on a header line, drops one that is none, and keeps back those that frame the body.
func (f *fields) add(line []byte) {
	if len(line) > 0 && (line[0] == ' ' || line[0] == '\t') {
		if f.continuable {
			f.out.WriteByte(' ')
			f.writeValue(line)
		}
		return
	}
	name, value, found := bytes.Cut(line, []byte(":"))
	name = bytes.TrimRight(name, " \t")
	is := func(known string) bool { return len(name) == len(known) && bytes.EqualFold(name, []byte(known)) }
	f.continuable = false
	switch {
	case !found || !httpguts.ValidHeaderFieldName(string(name)) || is("Trailer"):
	case is("Content-Length"):
		f.addLengths(value)
	case is("Transfer-Encoding"):
		f.addEncodings(value)
	default:
		f.write(name, value)
		f.continuable, f.hasLocation = true, f.hasLocation || is("Location")
	}
}

// addLengths ignores what is not a number.
func (f *fields) addLengths(list []byte) {
	for item := range bytes.SplitSeq(list, []byte(",")) {
		if length, err := strconv.ParseInt(string(bytes.TrimSpace(item)), 10, 64); err == nil && length >= 0 {
			f.lengthsDiffer = f.lengthsDiffer || f.length >= 0 && f.length != length
			f.length = length
		}
	}
}

func (f *fields) addEncodings(list []byte) {
	for item := range bytes.SplitSeq(list, []byte(",")) {
		item = bytes.TrimSpace(item)
		if bytes.EqualFold(item, []byte("chunked")) {
			f.isChunked = true
		} else {
			f.packing = append(append(f.packing, ','), item...)
		}
	}
}

func (f *fields) write(name, value []byte) {
	f.out.WriteString("\r\n")
	f.out.Write(name)
	f.out.WriteString(": ")
	f.writeValue(value)
}

// writeValue spells control characters as a URL would.
func (f *fields) writeValue(value []byte) {
	value = bytes.Trim(value, " \t")
	start := 0
	for i, c := range value {
		if c < ' ' && c != '\t' || c == 0x7f {
			fmt.Fprintf(f.out, "%s%%%02X", value[start:i], c)
			start = i + 1
		}
	}
	f.out.Write(value[start:])
}
