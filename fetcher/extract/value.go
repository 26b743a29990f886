package extract

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"crawld/fetcher/extract/selector"
	"crawld/fetcher/page"
)

const (
	// stepMark stands between the parts of a value.
	stepMark = " | "
	// maxMarks bounds those in one value, since reading it tries each as the end of a part.
	maxMarks = 50
)

// Value is one parsed value of the language, such as "a.more@href | url". It is
// safe for concurrent use.
type Value struct {
	parts []part
	gives scope
	// sought describes the elements of an HTML page whose content it may read.
	sought []page.Sought
}

// A match is what a part takes and gives: an element, as a selector.Place, or
// data, as a value of package jsondoc. The whole page is selector.Root.
type match = any

// A part is a selector, a name or a step. It gives any number of matches for each one that it takes.
type part func(d *Document, from match) iter.Seq[match]

// scope is the kind of match that a part will take.
type scope int

const (
	wholePage scope = iota
	anElement
	someData
)

// ParseValue reads a value that is to be looked for in a whole page. An error names the place in it.
func ParseValue(text string) (*Value, error) {
	if len(text) > maxSpecBytes {
		return nil, fmt.Errorf("the value is longer than %d bytes", maxSpecBytes)
	}
	return parseValue(text, wholePage)
}

func parseValue(text string, inside scope) (*Value, error) {
	if strings.Count(text, stepMark) > maxMarks {
		return nil, fmt.Errorf("the value has more than %d bars", maxMarks)
	}
	v := &Value{gives: inside}
	parse := v.parseSource
	for start := 0; start <= len(text); parse = parseStep {
		length, err := v.addPart(text[start:], parse)
		if err != nil {
			if syntax, ok := errors.AsType[*selector.SyntaxError](err); ok {
				start += syntax.Offset
			}
			return nil, fmt.Errorf("at character %d of %.200q: %w", utf8.RuneCountInString(text[:start])+1, text, err)
		}
		start += length + len(stepMark)
	}
	return v, nil
}

// addPart reads the first part of text, and gives its length. A bar ends the
// part only if what comes before it makes sense, since selectors, paths and
// regular expressions can all hold one.
func (v *Value) addPart(text string, parse func(string, scope) (part, scope, error)) (length int, mistake error) {
	for piece := range strings.SplitSeq(text, stepMark) {
		length += len(piece)
		next, gives, err := parse(text[:length], v.gives)
		if err == nil {
			v.parts, v.gives = append(v.parts, next), gives
			return length, nil
		}
		if mistake == nil {
			mistake = err
		}
		length += len(stepMark)
	}
	return 0, mistake
}

var (
	// attributeSuffix cannot match inside a selector: there "@" is quoted, so a
	// quote follows it, or escaped.
	attributeSuffix = regexp.MustCompile(`(?s)^(|.*[^\\])@([^\s@"'\[\]()>,=]+)\s*$`)
	// crampedStep finds a step whose bar lacks a space.
	crampedStep = regexp.MustCompile(`(\S\|\s*|\s\|)(number|url|html|markdown|match\(|\$)`)
)

// parseSource reads what comes before the steps.
func (v *Value) parseSource(text string, inside scope) (part, scope, error) {
	source, gives, err := v.parseBareSource(text, inside)
	if crampedStep.MatchString(text) && err != nil {
		err = fmt.Errorf("%w; a step's bar needs a space on each side", err)
	}
	return source, gives, err
}

func (v *Value) parseBareSource(text string, inside scope) (part, scope, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == ":scope" && inside != wholePage || trimmed == "$" && inside == someData {
		return convert(func(_ *Document, record match) match { return record }), inside, nil
	}
	if strings.HasPrefix(trimmed, "$") {
		if inside == wholePage {
			v.sought = shownAsText.Finds
		}
		return parseStep(trimmed, inside)
	}
	if value, isName := namedValues[trimmed]; isName {
		v.sought = value.sought
		return named(trimmed, value.read), someData, nil
	}
	if inside == someData {
		return nil, 0, errors.New(`these records are not elements, so their fields are paths, such as "$.name"`)
	}

	var attribute string
	if found := attributeSuffix.FindStringSubmatch(text); found != nil {
		text, attribute = found[1], found[2]
	}
	if strings.Contains(attribute, "|") {
		return nil, 0, fmt.Errorf("%q is not the name of an attribute", attribute)
	}
	if attribute != "" && strings.TrimSpace(text) == "" {
		if inside == wholePage {
			return nil, 0, errors.New(`an attribute needs a selector before it, such as "a@href", except in a record`)
		}
		return attributeOf(attribute), someData, nil
	}
	sel, err := selector.Parse(text)
	if err != nil {
		return nil, 0, orUnknownName(trimmed, err)
	}
	v.sought = sel.Reads
	if inside == wholePage { // a record is sought whole
		v.sought = slices.Concat(sel.Reads, sel.Finds)
	}
	if attribute != "" {
		return chain(elements(sel), attributeOf(attribute)), someData, nil
	}
	return elements(sel), anElement, nil
}

func elements(sel *selector.Selector) part {
	return func(d *Document, from match) iter.Seq[match] {
		return func(yield func(match) bool) {
			for at := range sel.Find(d.tree(), from.(selector.Place)) {
				if !yield(at) {
					return
				}
			}
		}
	}
}

// attributeOf gives nothing for an element that lacks the attribute.
func attributeOf(name string) part {
	return func(d *Document, from match) iter.Seq[match] {
		return func(yield func(match) bool) {
			for _, attr := range d.tree().Node(from.(selector.Place)).Attr {
				if strings.EqualFold(attr.Key, name) {
					d.spendOnText(len(attr.Val))
					yield(strings.TrimSpace(attr.Val))
					return
				}
			}
		}
	}
}

// convert makes a part that gives one match for each that it takes.
func convert(to func(*Document, match) match) part {
	return func(d *Document, from match) iter.Seq[match] {
		return func(yield func(match) bool) { yield(to(d, from)) }
	}
}

func chain(parts ...part) part {
	if len(parts) == 1 {
		return parts[0]
	}
	first, rest := parts[0], chain(parts[1:]...)
	return func(d *Document, from match) iter.Seq[match] {
		return func(yield func(match) bool) {
			for between := range first(d, from) {
				for found := range rest(d, between) {
					if !yield(found) {
						return
					}
				}
			}
		}
	}
}

// matches stops early if the page passes a limit.
func (v *Value) matches(d *Document, inside match) iter.Seq[match] {
	return func(yield func(match) bool) {
		for found := range chain(v.parts...)(d, inside) {
			d.budget.Spend(matchSteps * len(v.parts))
			if d.Err() != nil || !yield(found) {
				return
			}
		}
	}
}

// Text gives the value's first match on a page. A JSON number or boolean is given as
// written, and no match, null or an empty list or object as "". The error is that of
// Document.Err, or says that the match is a list or an object.
func (v *Value) Text(d *Document) (string, error) {
	var text string
	d.attendTo(v.sought)
	for found := range v.matches(d, selector.Root) {
		if hasMembers(found) {
			return "", errors.New("it gives a list or an object, where one of its members is wanted")
		}
		text = d.textOf(found)
		break
	}
	if err := d.Err(); err != nil {
		return "", err
	}
	return text, nil
}

func hasMembers(m match) bool {
	list, _ := m.([]any)
	object, _ := m.(map[string]any)
	return len(list) > 0 || len(object) > 0
}
