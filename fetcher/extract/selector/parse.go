package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"

	"crawld/fetcher/page"
)

// SyntaxError is a mistake in a selector.
type SyntaxError struct {
	// Offset is where the part with the mistake starts, in bytes.
	Offset int
	Cause  error
}

func (e *SyntaxError) Error() string { return "bad CSS selector: " + e.Cause.Error() }

const (
	spacePattern = `(?:[ \t\r\n\f]|/\*(?s:.*?)\*/)`
	namePattern  = `(?:[-\w]|[^\x00-\x7f]|\\[[:xdigit:]]{1,6}(?:\r\n|[ \t\r\n\f])?|\\.)+`
)

var (
	spaces      = regexp.MustCompile(`^` + spacePattern + `+`)
	anySpace    = regexp.MustCompile(spacePattern)
	typeName    = regexp.MustCompile(`^(?:\*\|\*|\*|` + namePattern + `)`)
	markAndName = regexp.MustCompile(`^(?:[#.]|::?)(?:` + namePattern + `)?`)
)

// Parse reads a group of selectors. Its errors are of type *SyntaxError.
func Parse(text string) (*Selector, error) {
	p := &parser{rest: text}
	group, finds, err := p.group()
	if err == nil && p.rest != "" {
		err = p.unexpected()
	}
	if err != nil {
		return nil, &SyntaxError{len(text) - len(p.rest), err}
	}
	if _, err := cascadia.ParseGroup(text); err != nil {
		return nil, &SyntaxError{0, err}
	}
	return &Selector{group, finds, p.reads}, nil
}

// parser takes a selector apart as far as the tests of single nodes.
type parser struct {
	rest string
	// subject describes what the compound that was read last may match.
	subject page.Sought
	reads   []page.Sought
}

func (p *parser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too soon")
	}
	return fmt.Errorf("unexpected %.1q", p.rest)
}

func (p *parser) take(pattern *regexp.Regexp) string {
	taken := pattern.FindString(p.rest)
	p.rest = p.rest[len(taken):]
	return taken
}

func (p *parser) nextIsOneOf(marks string) bool {
	return p.rest != "" && strings.IndexByte(marks, p.rest[0]) >= 0
}

func (p *parser) group() (group anyOf, subjects []page.Sought, err error) {
	for {
		one, err := p.chain()
		if err != nil {
			return nil, nil, err
		}
		group, subjects = append(group, one), append(subjects, p.subject)
		if !p.nextIsOneOf(",") {
			return group, subjects, nil
		}
		p.rest = p.rest[1:]
	}
}

// chain reads compounds and the combinators between them.
func (p *parser) chain() (test, error) {
	p.take(spaces)
	chain, err := p.compound()
	for err == nil {
		space := p.take(spaces)
		left := &related{remembered: remembered{chain}}
		switch {
		case p.nextIsOneOf(">"):
			left.move, p.rest = toParent, p.rest[1:]
		case p.nextIsOneOf("+"):
			left.move, p.rest = toPreviousElement, p.rest[1:]
		case p.nextIsOneOf("~"):
			left.move, left.repeat, p.rest = toPrevious, true, p.rest[1:]
		case space == "" || p.rest == "" || p.nextIsOneOf(",)"):
			return chain, nil
		default:
			left.move, left.repeat = toParent, true
		}
		p.take(spaces)
		chain, err = p.compound()
		chain = append(chain, left)
	}
	return nil, err
}

func (p *parser) compound() (allOf, error) {
	var tests allOf
	var written []string
	anyType := p.nextIsOneOf("*")
	for len(tests) == 0 || p.nextIsOneOf("#.[:") {
		start := p.rest
		one, err := p.simple()
		if err != nil {
			return nil, err
		}
		tests, written = append(tests, one), append(written, start[:len(start)-len(p.rest)])
	}
	p.subject = describe(written)
	if slices.ContainsFunc(written, looksInside.MatchString) {
		p.reads = append(p.reads, p.subject)
	}
	if anyType && len(tests) > 1 {
		return tests[1:], nil // as in cascadia, where "*:contains(a)" also passes text
	}
	return tests, nil
}

func (p *parser) simple() (test, error) {
	switch {
	case p.nextIsOneOf(":"):
		return p.pseudoClass()
	case p.nextIsOneOf("["):
		matcher, err := p.through(']')
		return plain{matcher, attributeSteps}, err
	case p.nextIsOneOf("#."):
		matcher, err := p.next(len(markAndName.FindString(p.rest)))
		return plain{matcher, attributeSteps}, err
	}
	name := typeName.FindString(p.rest)
	if name == "" {
		return nil, p.unexpected()
	}
	if name == "*|*" {
		p.rest, name = p.rest[len("*|"):], "*"
	}
	matcher, err := p.next(len(name))
	return plain{matcher, oneStep}, err
}

// next has cascadia read the next length bytes.
func (p *parser) next(length int) (cascadia.Sel, error) {
	matcher, err := cascadia.Parse(p.rest[:length])
	if err == nil {
		p.rest = p.rest[length:]
	}
	return matcher, err
}

// through has cascadia read up to the first closing mark that makes sense to
// it. Earlier ones are inside a string or a regular expression.
func (p *parser) through(closing byte) (matcher cascadia.Sel, err error) {
	const maxTries = 200
	for i, tries := 0, 0; i < len(p.rest) && tries < maxTries; i++ {
		if p.rest[i] != closing {
			continue
		}
		tries++
		matcher, err = p.next(i + 1)
		if err == nil {
			return matcher, nil
		}
	}
	if err == nil {
		err = fmt.Errorf("%q is missing", string(closing))
	}
	return nil, err
}

func (p *parser) pseudoClass() (test, error) {
	written := markAndName.FindString(p.rest)
	name := strings.ToLower(written[1:])
	hasArgument := strings.HasPrefix(p.rest[len(written):], "(")
	if hasArgument && (name == "not" || name == "has" || name == "haschild") {
		p.rest = p.rest[len(written)+1:]
		return p.inner(name)
	}

	start := p.rest
	var matcher cascadia.Sel
	var err error
	if hasArgument {
		matcher, err = p.through(')')
	} else {
		matcher, err = p.next(len(written))
	}
	if err != nil {
		return nil, err
	}
	how := counting{fromEnd: strings.Contains(name, "last-"), sameType: strings.HasSuffix(name, "-of-type")}
	switch name {
	case "nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type":
		step, offset := readFormula(start[len(written)+1 : len(start)-len(p.rest)-1])
		return nth{step, offset, how}, nil
	case "first-child", "last-child", "first-of-type", "last-of-type":
		return nth{0, 1, how}, nil
	case "only-child", "only-of-type":
		return allOf{nth{0, 1, how}, nth{0, 1, counting{fromEnd: true, sameType: how.sameType}}}, nil
	case "contains", "matches":
		return plain{matcher, (*Tree).Weight}, nil
	case "containsown", "matchesown", "empty":
		return plain{matcher, childSteps}, nil
	case "lang", "enabled", "disabled":
		return plain{matcher, ancestorSteps}, nil
	}
	return plain{matcher, attributeSteps}, nil
}

// inner reads the selectors in the brackets of :not, :has or :haschild.
func (p *parser) inner(name string) (test, error) {
	group, _, err := p.group()
	if err != nil {
		return nil, err
	}
	if !p.nextIsOneOf(")") {
		return nil, p.unexpected()
	}
	p.rest = p.rest[1:]
	if name == "not" {
		return not{group}, nil
	}
	return &has{remembered{group}, name == "has"}, nil
}

// readFormula reads one such as "2n+1" or "odd" that cascadia has accepted.
func readFormula(formula string) (step, offset int) {
	formula = strings.ToLower(anySpace.ReplaceAllString(formula, ""))
	switch formula {
	case "odd":
		return 2, 1
	case "even":
		return 2, 0
	}
	before, after, hasStep := strings.Cut(formula, "n")
	if !hasStep {
		before, after = "0", formula
	}
	if strings.Trim(before, "+-") == "" {
		before += "1"
	}
	step, _ = strconv.Atoi(before)
	offset, _ = strconv.Atoi(after) // 0 if there is none
	return step, offset
}
