// Package number reads numbers as people write them: 1.299,00 €, $1,299, 1 299 or 1'299.50.
package number

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Mark is a decimal mark. It matters only where the text leaves room for doubt, as 1,299 does.
type Mark rune

// SureMark is a decimal mark in every language: the Arabic one.
const SureMark = '٫'

// The two decimal marks.
const (
	Point Mark = '.'
	Comma Mark = ','
)

// MarkOf returns the decimal mark of a language tag such as "de-AT", or Point if the tag is empty or unknown.
// It is slower than First, so call it once for a page.
func MarkOf(tag string) Mark {
	// The CLDR form turns "no" into "nb", under which Norwegian is known.
	sample := message.NewPrinter((language.Default | language.Macro | language.CLDR).Make(tag)).Sprint(0.5)
	if strings.ContainsRune(sample, rune(Comma)) {
		return Comma
	}
	return Point
}

// First returns the first number in text, with all of its digits, and whether there is one.
// A lone point or comma before three digits is the decimal mark if it is mark, and else groups thousands.
func First(text string, mark Mark) (json.Number, bool) {
	start := strings.IndexFunc(text, unicode.IsDigit)
	if start < 0 {
		return "", false
	}
	before := text[max(0, start-lookBack):start]
	runs := digitRuns(text[start:])

	var whole, fraction string
	if len(runs) == 1 && barePoint.MatchString(before) {
		before = strings.TrimSuffix(before, ".")
		fraction = runs[0].digits
	} else {
		whole, fraction = split(runs, mark)
	}

	number := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if fraction != "" {
		number += "." + fraction
	}
	if minus.MatchString(before) {
		number = "-" + number
	}
	return json.Number(number), true
}

// lookBack is enough bytes for a sign, a currency and the character before them.
const lookBack = 24

var (
	// barePoint ends the text before the digits of .5 or $.99, but not those of Rs.500.
	barePoint = regexp.MustCompile(`(^|[\s\p{Zs}\p{Sc}(+−-])\.$`)
	// minus ends the text before the digits of -5 or -$5, but not those of A-5 or "Shirt - $5".
	minus = regexp.MustCompile(`(^|[^\pL\pN-])[-−–－]([A-Z]{0,2}\p{Sc}\p{Zs}?)?$`)
)

// A run is digits in a row, in ASCII, and the separator that joins them to the run before.
type run struct {
	separator rune
	digits    string
}

const (
	groupOnly = ' ' // stands for every separator that can only group
	euro      = '€' // the decimal mark of 19€99
)

// separators gives the plain form of each character that may stand between digits.
var separators = map[rune]rune{
	'.': '.', '．': '.', ',': ',', '，': ',', SureMark: SureMark, euro: euro,
	' ': groupOnly, '\u00a0': groupOnly, '\u2007': groupOnly, '\u2009': groupOnly, '\u200a': groupOnly, '\u202f': groupOnly,
	'\'': groupOnly, '’': groupOnly, 'ʼ': groupOnly, '٬': groupOnly,
}

// digitRuns cuts the start of text, which is a digit, into runs joined by single separators.
func digitRuns(text string) []run {
	var runs []run
	var separator rune
	for {
		rest := strings.TrimLeftFunc(text, unicode.IsDigit)
		if len(rest) == len(text) {
			return runs
		}
		runs = append(runs, run{separator, strings.Map(asciiDigit, text[:len(text)-len(rest)])})
		next, size := utf8.DecodeRuneInString(rest)
		separator = separators[next]
		if separator == 0 {
			return runs
		}
		text = rest[size:]
	}
}

// asciiDigit relies on Unicode keeping the ten digits of each script together and in order.
func asciiDigit(digit rune) rune {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (digit-zero)%10
}

// split returns the digits before and after the decimal mark. Runs that belong to a later number are left out.
func split(runs []run, mark Mark) (whole, fraction string) {
	count := grouped(runs)
	if count == 2 && runs[1].separator == rune(mark) && !isFraction(runs, count, mark) {
		count = 1
	}
	var digits strings.Builder
	for _, group := range runs[:count] {
		digits.WriteString(group.digits)
	}
	if isFraction(runs, count, mark) {
		fraction = runs[count].digits
	}
	return digits.String(), fraction
}

// grouped returns how many runs form a whole number: 1,234,567, the Indian 12,34,567, or else just the first.
func grouped(runs []run) int {
	first := runs[0].digits
	if len(runs) == 1 || len(first) > 3 || first[0] == '0' {
		return 1
	}
	separator := runs[1].separator
	if separator == SureMark || separator == euro {
		return 1
	}
	count := 1
	for i := 1; i < len(runs) && runs[i].separator == separator; i++ {
		switch size := len(runs[i].digits); {
		case size == 3:
			count = i + 1
		case size != 2 || separator != ',':
			return count
		}
	}
	return count
}

// isFraction reports whether runs[i] is the fraction of the whole number that the runs before it form.
func isFraction(runs []run, i int, mark Mark) bool {
	if i == len(runs) {
		return false
	}
	separator := runs[i].separator
	switch {
	case separator == groupOnly, i > 1 && separator == runs[1].separator:
		return false
	case separator == euro:
		return len(runs[i].digits) == 2
	}
	isList := i+1 < len(runs) && runs[i+1].separator == separator // 1,2,3
	return !isList || separator == rune(mark)
}
