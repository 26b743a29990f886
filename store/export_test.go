package store

import (
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
)

// The schema's tests use the writer, which imports this package, so they stand outside it.

type FileKind = fileKind

var MainFile, InboxFile, CreateFile = mainFile, inboxFile, createFile

func (k fileKind) Layout() string       { return k.layout }
func (k fileKind) VersionTable() string { return k.versionTable() }

func (k fileKind) Provider(db *sqlx.DB) (*goose.Provider, error) { return k.provider(db) }
