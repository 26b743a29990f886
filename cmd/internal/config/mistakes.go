package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
)

// describe names the line and key at fault without quoting the file, which may
// hold a proxy's password.
func describe(err error, text string) string {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var unknown []string
		for _, missing := range strict.Errors {
			line, _ := missing.Position()
			unknown = append(unknown, fmt.Sprintf("line %d: unknown key %s", line, strings.Join(missing.Key(), ".")))
		}
		return strings.Join(unknown, "; ")
	}
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err.Error()
	}
	line, _ := bad.Position()
	where := strings.TrimSuffix(fmt.Sprintf("line %d: %s", line, strings.Join(bad.Key(), ".")), ": ")
	lines := strings.Split(text, "\n")
	return where + ": " + cause(strings.TrimPrefix(bad.Error(), "toml: "), lines[min(line, len(lines))-1])
}

var (
	wrongType = regexp.MustCompile(`^cannot (?:decode|store) .* (\S+)$`)
	// freeText matches the parts of a line in which any character may stand.
	freeText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|#.*`)
)

// cause puts the decoder's complaint about a line in the words of whoever wrote it.
func cause(complaint, line string) string {
	for _, r := range freeText.ReplaceAllString(line, "") {
		switch {
		case r <= unicode.MaxASCII:
		case unicode.IsSpace(r):
			return fmt.Sprintf("there is a no-break space or another special space (%U): type a plain space in its place", r)
		case unicode.Is(unicode.Quotation_Mark, r):
			return fmt.Sprintf(`there is a curly quote (%c): type a straight " in its place`, r)
		case !unicode.IsGraphic(r):
			return fmt.Sprintf("there is an invisible character (%U): type the line again", r)
		}
	}
	if match := wrongType.FindStringSubmatch(complaint); match != nil {
		return "it takes " + valueFor(strings.TrimPrefix(match[1], "*"))
	}
	switch {
	case strings.Contains(complaint, "escape"):
		return `a backslash in "double quotes" starts an escape: put the text in 'single quotes'`
	case strings.Contains(complaint, "at start of value"):
		return "text needs double quotes, and true and false are written in lower case"
	case strings.HasPrefix(complaint, "expected newline"):
		return complaint + `: a number is written as 1200 or 0.5, and anything with a unit in quotes, as "2s"`
	}
	return complaint
}

func valueFor(goType string) string {
	switch goType {
	case "float64":
		return "a number without quotes, such as 0.5"
	case "int", "int64":
		return "a whole number without quotes, such as 10"
	case "bool":
		return "true or false, without quotes"
	case "string":
		return "text in double quotes"
	}
	return "another kind of value: see the configuration page of the manual"
}
