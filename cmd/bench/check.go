package main

import (
	"bufio"
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"

	"github.com/klauspost/compress/zlib"
	_ "modernc.org/sqlite"
)

// A reader passes the URL and checksum of each page that a contender stored to found.
type reader func(found func(url string, sum uint32) error) error

// check requires that each page was stored once, with the right bytes, and nothing else.
func (w workload) check(read reader) error {
	missing, differing := maps.Clone(w.want), 0
	err := read(func(url string, sum uint32) error {
		want, ok := missing[url]
		if !ok {
			return fmt.Errorf("%s was stored twice, or never asked for", url)
		}
		if sum != want {
			differing++
		}
		if differing > w.mayDiffer {
			return fmt.Errorf("%s was stored with the wrong bytes", url)
		}
		delete(missing, url)
		return nil
	})
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("%d of %d pages were not stored", len(missing), len(w.want))
	}
	return err
}

// readDB takes a query for url, size and data, which is a zlib stream unless it is size bytes long.
func readDB(path, query string) reader { return readSums(path, query, crc32.ChecksumIEEE) }

func readSums(path, query string, sum func([]byte) uint32) reader {
	return func(found func(string, uint32) error) error {
		db, err := sql.Open("sqlite", path)
		if err != nil {
			return err
		}
		defer db.Close()
		rows, err := db.Query(query)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var (
				url  string
				size int
				data []byte
			)
			if err = rows.Scan(&url, &size, &data); err == nil && len(data) != size {
				data, err = inflate(data, size)
			}
			if err = errors.Join(err, found(url, sum(data))); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}

func inflate(data []byte, size int) ([]byte, error) {
	stream, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	page := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = page.ReadFrom(stream)
	return page.Bytes(), err
}

// readLog reads a peer's lines of URL and length, each followed by the body, or
// without bodies its lines of URL and checksum.
func readLog(path string, bodies bool) reader {
	return func(found func(string, uint32) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for in := bufio.NewReaderSize(file, 1<<20); err == nil; {
			var url string
			var number uint32
			if _, err = fmt.Fscanln(in, &url, &number); errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil && bodies {
				body := make([]byte, number)
				_, err = io.ReadFull(in, body)
				number = crc32.ChecksumIEEE(body)
			}
			if err == nil {
				err = found(url, number)
			}
		}
		return err
	}
}
