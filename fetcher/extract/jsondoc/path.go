package jsondoc

import (
	"iter"
	"math"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"crawld/fetcher/extract/effort"
)

// filterSteps is what the simplest filter costs for one value.
const filterSteps = 10

// Path is a parsed JSONPath query. It is safe for concurrent use.
type Path struct {
	segments []*spec.Segment
	filters  map[*spec.FilterSelector]reach
}

// reach is how much of a document a filter can read to test one value. The
// library cannot be stopped inside a filter, so each test is paid for beforehand.
type reach struct {
	whole    bool // the document, rather than the value
	descents int
}

var (
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// fromRootToMany finds a query from "$" that is more than a row of names and indexes.
	fromRootToMany = regexp.MustCompile(`\$(?:\[-?\d*\])*(?:\.\.|\[-?\d*[^-\d\]])`)
)

// ParsePath reads a query as RFC 9535 defines it.
func ParsePath(text string) (*Path, error) {
	parsed, err := jsonpath.Parse(text)
	if err != nil {
		return nil, err
	}
	p := &Path{parsed.Query().Segments(), map[*spec.FilterSelector]reach{}}
	for _, segment := range p.segments {
		for _, selector := range segment.Selectors() {
			if filter, ok := selector.(*spec.FilterSelector); ok {
				shape := quoted.ReplaceAllString(filter.String(), "")
				p.filters[filter] = reach{fromRootToMany.MatchString(shape), strings.Count(shape, "..")}
			}
		}
	}
	return p, nil
}

// Find gives the values that a path picks from root. It stops early if the budget runs out.
func (r *Reader) Find(path *Path, root any) iter.Seq[any] {
	return func(yield func(any) bool) {
		s := search{r, path, root, yield}
		s.from(root, path.segments)
	}
}

// search's methods report whether to go on.
type search struct {
	*Reader
	path  *Path
	root  any
	yield func(any) bool
}

func (s *search) from(value any, segments []*spec.Segment) bool {
	if !s.budget.Spend(1) {
		return false
	}
	if len(segments) == 0 {
		return s.yield(value)
	}
	for _, selector := range segments[0].Selectors() {
		filter, _ := selector.(*spec.FilterSelector)
		for _, child := range s.candidates(selector, value) {
			if (filter == nil || s.passes(filter, child)) && !s.from(child, segments[1:]) {
				return false
			}
		}
	}
	if segments[0].IsDescendant() {
		for _, child := range s.children(value) {
			if !s.from(child, segments) {
				return false
			}
		}
	}
	return true
}

func (s *search) candidates(selector spec.Selector, value any) (found []any) {
	switch selector.(type) {
	case spec.WildcardSelector, *spec.FilterSelector:
		found = s.children(value)
	default:
		found = selector.Select(value, s.root)
	}
	s.budget.Spend(1 + len(found))
	return found
}

func (s *search) passes(filter *spec.FilterSelector, value any) bool {
	if s.budget.Spent() {
		return false
	}
	reach, read := s.path.filters[filter], value
	if reach.whole {
		read = s.root
	}
	// Each descent after the first can read a value again from every level above it.
	steps := float64(weight(read)) * math.Pow(float64(s.deepest), float64(max(reach.descents-1, 0)))
	return s.budget.Spend(filterSteps+int(min(steps, math.MaxInt32/2))) && filter.Eval(value, s.root)
}

// weight is the number of steps that it takes to read all of a value.
func weight(value any) int {
	steps := 1
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			steps += 1 + weight(member)
		}
	case []any:
		for _, item := range value {
			steps += weight(item)
		}
	case string:
		steps += len(value) / (16 * effort.BytesPerStep)
	}
	return steps
}
