package store

// RobotsFile is a row of robots.
type RobotsFile struct {
	URL       string
	FetchedAt Time
	Status    int
	// Body is empty where the site has no such file.
	Body []byte
}

// Robots returns the cached robots.txt at url, and whether there is one.
func (tx *Tx) Robots(url string) (RobotsFile, bool) {
	file := RobotsFile{URL: url}
	found := tx.row(`SELECT fetched_at, status, body FROM robots WHERE url = ?`, []any{url},
		(*looseTime)(&file.FetchedAt), integer(&file.Status), &file.Body)
	return file, found
}

// SaveRobots caches a robots.txt.
func (tx *Tx) SaveRobots(file RobotsFile) {
	tx.exec(`INSERT OR REPLACE INTO robots (url, fetched_at, status, body) VALUES (?, ?, ?, ?)`,
		file.URL, file.FetchedAt, file.Status, file.Body)
}
