package sitestate

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
)

// RobotsFile is a row of robots.
type RobotsFile struct {
	URL       string
	FetchedAt store.Time
	Status    int
	// Body is empty where the site has no such file.
	Body []byte
}

// Robots returns the cached robots.txt at url, and whether there is one.
func (t Tables) Robots(url string) (RobotsFile, bool) {
	file := RobotsFile{URL: url}
	found := t.conn.Row(`SELECT fetched_at, status, body FROM robots WHERE url = ?`, []any{url},
		(*sqlconn.LooseTime)(&file.FetchedAt), sqlconn.Integer(&file.Status), &file.Body)
	return file, found
}

// SaveRobots caches a robots.txt.
func (t Tables) SaveRobots(file RobotsFile) {
	t.conn.Exec(`INSERT OR REPLACE INTO robots (url, fetched_at, status, body) VALUES (?, ?, ?, ?)`,
		file.URL, file.FetchedAt, file.Status, file.Body)
}
