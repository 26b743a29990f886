// Package storetest helps the tests of the store's packages.
package storetest

import (
	"path/filepath"
	"testing"

	"crawld/store"
)

// Open returns a new database, which is closed when the test ends.
func Open(t testing.TB) *store.DB {
	t.Helper()
	path := filepath.Join(t.TempDir(), "crawl.db")
	Require(t, store.Init(path))
	db, err := store.Open(path)
	Require(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Require ends the test if err is not nil.
func Require(t interface {
	Helper()
	Fatal(...any)
}, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
