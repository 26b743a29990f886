package tables

// A value of lookups is the id of a body, or of a job that release 0.1.0 found by a link.
// Below zero it is the number of a URL in a crawl, with the last bits of that crawl's id.

// URLEntry gives the value for the URL number n of a crawl.
func URLEntry(crawl, n int64) int64 { return -((crawl&(1<<31-1))<<32 | n) }

// URLNumber gives the number back.
func URLNumber(entry int64) int64 { return -entry & (1<<32 - 1) }

// LookupUnused is whether a row of lookups is for something that has been deleted.
const LookupUnused = `iif(value < 0, NOT EXISTS (SELECT 1 FROM crawls WHERE id & 2147483647 = (-value >> 32)),
	NOT EXISTS (SELECT 1 FROM bodies WHERE id = value) AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = value))`
