package reread

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"crawld/cmd/internal/plain"
	"crawld/fetcher/extract"
)

const (
	samplesShown = 3
	sampleLength = 40 // characters
)

// Tally counts how often each field was found. The zero value is ready for use.
type Tally struct {
	// Of the Pages, Lacking have an empty required field, and Refused are past a limit.
	Pages, Lacking, Refused int64

	fields []*fieldTally
	byPath map[string]*fieldTally
}

type fieldTally struct {
	path string
	// asked counts pages or, for a field inside records, records.
	asked, found int64
	inRecords    bool
	samples      []string
}

// Add counts one page.
func (t *Tally) Add(spec *extract.Spec, result extract.Result) {
	t.Pages++
	if len(result.Missing) > 0 {
		t.Lacking++
	}
	if result.Refused {
		t.Refused++
	}
	for _, path := range spec.Paths() {
		t.field(path)
	}
	spec.Walk(result.JSON, func(value extract.Seen) {
		f := t.field(value.Path)
		f.asked++
		f.inRecords = value.InRecord
		if !value.Found {
			return
		}
		f.found++
		if len(f.samples) < samplesShown && !value.Records {
			f.addSample(value.JSON)
		}
	})
}

func (t *Tally) field(path string) *fieldTally {
	if t.byPath == nil {
		t.byPath = map[string]*fieldTally{}
	}
	if t.byPath[path] == nil {
		t.byPath[path] = &fieldTally{path: path}
		t.fields = append(t.fields, t.byPath[path])
	}
	return t.byPath[path]
}

func (f *fieldTally) addSample(value json.RawMessage) {
	sample := fmt.Sprintf("%.*s", sampleLength, value)
	if len(sample) < len(value) {
		sample += "…"
	}
	if !slices.Contains(f.samples, sample) {
		f.samples = append(f.samples, sample)
	}
}

// NeverFound names the fields that were empty wherever they were looked for.
func (t *Tally) NeverFound() (paths []string) {
	for _, f := range t.fields {
		if f.found == 0 && f.asked > 0 {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// AllFound reports whether every field has been found, so that further pages cannot change NeverFound.
func (t *Tally) AllFound() bool {
	return !slices.ContainsFunc(t.fields, func(f *fieldTally) bool { return f.found == 0 })
}

// WriteTable writes a line for each field, with a few of its values.
func (t *Tally) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FIELD\tFOUND\tSAMPLES")
	for _, f := range t.fields {
		unit := "pages"
		if f.inRecords || f.asked == 0 && t.Refused < t.Pages {
			unit = "records"
		}
		fmt.Fprintf(table, "%s\t%d of %d %s\t%s\n", plain.Line(f.path), f.found, f.asked, unit, plain.Line(strings.Join(f.samples, ", ")))
	}
	return table.Flush()
}
