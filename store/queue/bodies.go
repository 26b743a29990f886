package queue

import (
	"bytes"
	"fmt"
	"strings"

	"crawld/store"
	"crawld/store/internal/sqlconn"

	"github.com/jmoiron/sqlx"
	"github.com/zeebo/xxh3"
)

// Validators is what a later request can be made conditional with.
type Validators struct {
	ETag, LastModified string
	// URL is the one that gave them; empty for the request's own.
	URL string
}

// Body is an answer's body, ready to store.
type Body struct {
	// Keep is whether pages is to show it. Otherwise only its hash is stored.
	Keep bool
	// NotModified means that it is the lease's Previous version.
	NotModified bool
	Validators

	hash   [16]byte
	isText bool
	data   store.Blob
	// text is the UTF-8 text where that differs from data.
	text store.Blob
}

// NewBody prepares data, and text where data is not binary, for storing. It
// keeps no reference to either, and does the slow work outside the Writer.
func NewBody(data, text []byte, isText, keep bool) *Body {
	body := &Body{Keep: keep, hash: xxh3.Hash128(data).Bytes(), isText: isText, data: store.Blob{Size: len(data)}}
	if keep {
		body.data = store.Pack(data)
		if isText && !bytes.Equal(data, text) {
			body.text = store.Pack(text)
		}
	}
	return body
}

// Size is the memory that the body holds.
func (b *Body) Size() int { return len(b.data.Data) + len(b.text.Data) }

// Version describes a stored successful answer.
type Version struct {
	Validators
	ContentType string
	// Kept is whether its bytes are stored, and not just their hash.
	Kept bool

	id    int64
	check int64
	hash  [16]byte
}

// connectBodies opens a small pool whose connections stay. Each new one would parse the
// schema and fill a cache of its own, and every call in flight may ask at once.
func connectBodies(path string) (*sqlx.DB, error) {
	const connections = 2
	pool, err := store.Connect(path, "ro")
	if err == nil {
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
	}
	return pool, err
}

// Content returns a version's bytes and their text, which is nil if they are binary.
func (w *Writer) Content(version *Version) (data, text []byte, err error) {
	var stored, storedText store.Blob
	var isText bool
	err = w.bodies.QueryRow(`SELECT size, data, is_text, ifnull(text_size, 0), text_data FROM bodies
		WHERE id = ? AND data IS NOT NULL`, version.id).
		Scan(&stored.Size, &stored.Data, &isText, &storedText.Size, &storedText.Data)
	if err == nil {
		data, err = stored.Unpack()
	}
	switch {
	case err != nil || !isText:
	case storedText.Data == nil:
		text = data
	default:
		text, err = storedText.Unpack()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the last version of a page: %w", err)
	}
	return data, text, nil
}

// requestHash tells requests apart: key finds the last version, and check
// rules out a clash of keys.
type requestHash struct{ key, check int64 }

func hashRequest(job *Job) requestHash {
	method := strings.ToUpper(job.Method)
	if method == "GET" {
		method = ""
	}
	hash := xxh3.HashString128(strings.Join([]string{job.URL, method, job.Headers, job.Options, job.Session, job.Body}, "\x00"))
	return requestHash{int64(hash.Hi), int64(hash.Lo)}
}

func (l *Leases) findPrevious(leases []*Lease) {
	keys := make([]int64, len(leases))
	for i, lease := range leases {
		lease.request = hashRequest(lease.Job)
		keys[i] = lease.request.key
	}
	latest := l.lookups.get(keys)
	var ids []int64
	for _, id := range latest {
		ids = append(ids, id)
	}
	versions := readVersions(l.conn, ids)
	for _, lease := range leases {
		if version := versions[latest[lease.request.key]]; version != nil && version.check == lease.request.check {
			lease.Previous = new(*version)
			lease.Previous.Kept = version.Kept && !lease.Progress.Whole
		}
	}
}

func readVersions(conn *sqlconn.Conn, ids []int64) map[int64]*Version {
	versions := map[int64]*Version{}
	if len(ids) == 0 {
		return versions
	}
	var (
		v    Version
		hash sqlconn.Text
	)
	conn.Each(`SELECT id, request_check, hash, etag, last_modified, validator_url, content_type, data IS NOT NULL
		FROM (SELECT value FROM json_each(?)) CROSS JOIN bodies ON id = value`, []any{sqlconn.IDList(ids)},
		[]any{&v.id, sqlconn.Integer(&v.check), &hash, (*sqlconn.Text)(&v.ETag), (*sqlconn.Text)(&v.LastModified),
			(*sqlconn.Text)(&v.URL), (*sqlconn.Text)(&v.ContentType), &v.Kept},
		func() bool {
			copy(v.hash[:], hash)
			versions[v.id] = new(v)
			return true
		})
	return versions
}
