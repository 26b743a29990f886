// Package migrations holds the schema of both database files as numbered
// goose migrations. A name that ends in _crawl.sql or _inbox.sql is for that
// file alone; any other is for both.
//
// Everything here must also work in the sqlite3 3.37 shell, which has foreign
// keys off and no ->, ->>, jsonb, concat, octet_length or 'subsec'.
package migrations

import "embed"

// Files holds the migrations.
//
//go:embed *.sql
var Files embed.FS
