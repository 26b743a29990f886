package export

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"crawld/store/report"

	"github.com/go-faster/jx"
)

// maxFields bounds the columns made from meta and extracted.
const maxFields = 1000

// cell is a value of a table. The zero value is NULL.
type cell struct {
	text string
	kind cellKind
}

type cellKind int

const (
	absent cellKind = iota
	isText
	isJSON // a number, a boolean, a list or an object
)

func textCell(text string) cell {
	if text == "" {
		return cell{}
	}
	return cell{text, isText}
}

func numberCell(n int64) cell { return cell{strconv.FormatInt(n, 10), isJSON} }

func nonZeroCell(n int64) cell {
	if n == 0 {
		return cell{}
	}
	return numberCell(n)
}

func jsonCell(text string) cell {
	if text == "" || !jx.Valid([]byte(text)) {
		return textCell(text)
	}
	return cell{text, isJSON}
}

// resultColumns are those of the view results, in the order of appendResult.
var resultColumns = []string{
	"seq", "job_id", "url", "endpoint", "batch", "dedupe_key", "meta", "state", "outcome", "status", "final_url",
	"content_type", "headers", "fetched_at", "attempts", "credits_billed", "error", "changed", "extracted", "host",
	"parent_id", "crawl_id", "ended_at", "redirects", "same_as",
}

func appendResult(cells []cell, r *report.ExportRow) []cell {
	var changed cell
	if r.Changed.Valid {
		if changed = numberCell(0); r.Changed.Bool {
			changed = numberCell(1)
		}
	}
	return append(cells,
		numberCell(r.Seq), numberCell(r.JobID), textCell(r.URL), textCell(r.Endpoint), textCell(r.Batch),
		textCell(r.DedupeKey), jsonCell(r.Meta), textCell(r.State), textCell(r.Outcome), nonZeroCell(r.Status),
		textCell(r.FinalURL), textCell(r.ContentType), jsonCell(r.Headers), textCell(r.FetchedAt),
		numberCell(r.Attempts), numberCell(r.CreditsBilled), textCell(r.Error), changed, jsonCell(r.Extracted),
		textCell(r.Host), nonZeroCell(r.ParentID), nonZeroCell(r.CrawlID), textCell(r.EndedAt),
		jsonCell(r.Redirects), nonZeroCell(r.SameAs))
}

// fieldSet is the members of one JSON column that have columns of their own.
type fieldSet struct {
	prefix string
	names  []string
	index  map[string]int
}

func newFieldSet(prefix string) *fieldSet { return &fieldSet{prefix: prefix, index: map[string]int{}} }

// eachMember visits the members of text if it is a JSON object.
func eachMember(text string, visit func(name []byte, value *jx.Decoder) error) {
	if text == "" {
		return
	}
	decoder := jx.GetDecoder()
	defer jx.PutDecoder(decoder)
	decoder.ResetBytes([]byte(text))
	_ = decoder.ObjBytes(func(d *jx.Decoder, name []byte) error { return visit(name, d) }) // anything else has no fields
}

// appendCells appends a cell for each field, filled from a JSON object.
func (s *fieldSet) appendCells(cells []cell, object string) []cell {
	start := len(cells)
	cells = append(cells, make([]cell, len(s.names))...)
	eachMember(object, func(name []byte, value *jx.Decoder) error {
		i, known := s.index[string(name)]
		switch kind := value.Next(); {
		case !known || kind == jx.Null:
			return value.Skip()
		case kind == jx.String:
			text, err := value.Str()
			cells[start+i] = cell{text, isText}
			return err
		}
		raw, err := value.Raw()
		if err == nil {
			cells[start+i] = cell{string(raw), isJSON}
		}
		return err
	})
	return cells
}

// learnFields adds the names in a JSON object to a set, which may hold up to limit of them.
func (e *Export) learnFields(s *fieldSet, object string, limit int) {
	eachMember(object, func(name []byte, value *jx.Decoder) error {
		switch _, known := s.index[string(name)]; {
		case known:
		case len(s.names) == limit:
			e.tooManyFields = true
		default:
			s.index[string(name)] = len(s.names)
			s.names = append(s.names, string(name))
		}
		return value.Skip()
	})
}

// findFields goes through the results once for the names in meta and extracted.
func (e *Export) findFields(ctx context.Context) (meta, extracted *fieldSet, err error) {
	meta, extracted = newFieldSet("meta."), newFieldSet("extracted.")
	err = e.Results.Each(ctx, report.ExportFields, func(r *report.ExportRow) error {
		e.learnFields(extracted, r.Extracted, maxFields-len(meta.names))
		e.learnFields(meta, r.Meta, maxFields-len(extracted.names))
		return nil
	})
	return meta, extracted, err
}

// columnNames names the fixed columns and then the fields. A field whose
// name is not its alone, in any letter case, gets the prefix of its set.
// So does one with a reserved name.
func columnNames(fixed, reserved []string, sets ...*fieldSet) []string {
	names := slices.Clone(fixed)
	uses := map[string]int{"": 1}
	for _, name := range slices.Concat(fixed, reserved) {
		uses[name]++
	}
	for _, set := range sets {
		for _, name := range set.names {
			uses[strings.ToLower(name)]++
		}
	}
	for _, set := range sets {
		for _, name := range set.names {
			if uses[strings.ToLower(name)] > 1 {
				for name = set.prefix + name; uses[strings.ToLower(name)] > 0; {
					name += "_"
				}
				uses[strings.ToLower(name)]++
			}
			names = append(names, name)
		}
	}
	return names
}
