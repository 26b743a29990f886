package tables

import "github.com/zeebo/xxh3"

// ExtractHash gives the value of endings.extract_hash for an extract.
func ExtractHash(extract string) int64 { return int64(xxh3.HashString(extract)) }

// FieldsOf is the fields of the row e of endings, wherever they are held. Unlike
// results.extracted, it has those of a job that failed for an empty required field.
const FieldsOf = `ifnull(e.extracted, (SELECT extracted FROM endings WHERE job_id = e.fields_job))`
