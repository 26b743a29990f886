package store

import "modernc.org/sqlite"

// fdatasync is as durable as fsync, and spares each commit a write of the file's
// times. Where the system lacks it, fsync stays.
func init() { _, _ = sqlite.Fdatasync(true) }
