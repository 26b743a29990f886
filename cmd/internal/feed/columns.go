package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"crawld/store"
)

var wordBreaks = strings.NewReplacer(" ", "_", "-", "_")

// columnKey makes "Run At" and run_at the same name.
func columnKey(name string) string { return wordBreaks.Replace(strings.ToLower(trim(name))) }

func (f *Feed) isURLColumn(name string) bool {
	if f.URLColumn == "" {
		return strings.EqualFold(trim(name), "url")
	}
	return columnKey(name) == columnKey(f.URLColumn)
}

// toMeta is the destination of a column that is not an input column.
const toMeta = -1

// destination is the place in a Row of a file's column, or toMeta.
func (f *Feed) destination(name string) int {
	if f.isURLColumn(name) {
		return urlColumn
	}
	key := columnKey(name)
	if key == "url" || slices.ContainsFunc(f.AsMeta, func(own string) bool { return own == "all" || columnKey(own) == key }) {
		return toMeta
	}
	return column(key)
}

// noteSettings says which of a file's columns steer its jobs, since a column
// may be called like an input column by chance.
func (f *Feed) noteSettings(taken []bool) {
	var names []string
	for i, name := range store.InputColumns {
		if taken[i] && i != urlColumn && i != metaColumn {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		f.Note(fmt.Sprintf("%s: taken as job settings: %s. To keep one as your own data, give --as-meta NAME.",
			f.sources[len(f.sources)-1].name, strings.Join(names, ", ")))
	}
}

func (f *Feed) urlName() string { return cmp.Or(f.URLColumn, "url") }
