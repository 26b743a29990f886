package product

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"crawld/fetcher/page/number"
)

// An amount is a sum of money in a page's shown text.
type amount struct {
	span  // with its sign
	value json.Number
	sign  string // of its currency, or "" where the page draws it
	box   *box
	nth   int  // counts changes of value, so an amount that is repeated for screen readers keeps its number
	hints hint // of the elements that hold it alone
	role  role
	score float64 // how much it looks like the product's price
}

var (
	numeral = regexp.MustCompile(`\p{Nd}+(?:[.,'’٫٬]\p{Nd}+| \d{3}\b)*(?:€\d\d\b)?`)
	noCents = regexp.MustCompile(`^[.,][-–]`)
)

// amountsIn gives the numbers that have a currency's sign, or that stand alone in an element for a price.
func (p *page) amountsIn(l *layout) []*amount {
	var amounts []*amount
	var numbers []span
	for _, at := range numeral.FindAllStringIndex(l.text, -1) {
		numbers = append(numbers, span{at[0], at[1]})
	}
	taken := 0
	for i, digits := range numbers {
		before, after := l.signBefore(digits), l.signAfter(digits)
		if before.start < taken {
			before = span{}
		}
		if i+1 < len(numbers) && after.size() > 0 && l.signBefore(numbers[i+1]) == after &&
			(before.size() > 0 || l.signAfter(numbers[i+1]).size() == 0 && l.distance(numbers[i+1], after) <= l.distance(digits, after)) {
			after = span{} // it is the next number's
		}
		a := &amount{span: digits}
		for _, sign := range []span{after, before} {
			if sign.size() > 0 {
				a.span = a.join(sign)
				a.sign = plainer(a.sign, l.text[sign.start:sign.end])
			}
		}
		text := l.text[digits.start:digits.end]
		if strings.Contains(text, "€") {
			a.sign = "€"
		}
		a.box = l.boxAround(a.span)
		a.value, _ = number.First(text, p.markFor(text, a.sign))
		if isPlausible(a.value) && p.isMoney(a, text) && !strings.HasPrefix(strings.TrimSpace(l.text[digits.end:min(len(l.text), digits.end+2)]), "%") {
			if len(amounts) > 0 {
				a.nth = amounts[len(amounts)-1].nth
				if !isSame(a.value, amounts[len(amounts)-1].value) {
					a.nth++
				}
			}
			amounts = append(amounts, a)
			taken = a.end
		}
	}
	return amounts
}

// plainer gives the sign that leaves less doubt about the currency, as CAD does beside $.
func plainer(sign, other string) string {
	if len(currenciesOf(sign)) == 1 {
		return sign
	}
	return other
}

func (s span) join(other span) span {
	return span{min(s.start, other.start), max(s.end, other.end)}
}

// distance tells how loosely a number and a sign go together.
func (l *layout) distance(digits, sign span) int {
	both := digits.join(sign)
	return 4*l.boxAround(both).size() + digits.gapTo(sign) + strings.Count(l.text[both.start:both.end], "\t")
}

// isMoney asks more of an amount whose sign is missing or may be a word, such as "ft".
func (p *page) isMoney(a *amount, digits string) bool {
	isNamed := a.box.hints&hintPrice != 0 || a.box.parent != nil && a.box.parent.hints&hintPrice != 0
	if a.sign == "" {
		return isNamed && a.box.size() == a.size() && (a.box.hints&hintPrice != 0 || strings.ContainsAny(digits, ".,"))
	}
	isWord := slices.Contains([]string{"r", "ft", "din", "dh", "tk", "kn", "fr.", "rm", "tl"}, strings.ToLower(a.sign))
	isAtHome := func(code string) bool { return code == currencyOf(p.country) || code == currencyOf(p.languageHome) }
	return !isWord || isNamed || slices.ContainsFunc(currenciesOf(a.sign), isAtHome)
}

// markFor settles 1.299 and 1,299. Few prices have three decimals, whatever language a page declares.
func (p *page) markFor(digits, sign string) number.Mark {
	hasMills := slices.Contains([]string{"KWD", "BHD", "OMR", "JOD", "TND"}, sign)
	if hasMills || sign == "$" && currencyOf(p.country) == "USD" {
		return p.mark
	}
	return groupingMark(digits)
}

// groupingMark gives the mark under which a lone point or comma before three digits groups them.
func groupingMark(digits string) number.Mark {
	if strings.Contains(digits, ",") {
		return number.Point
	}
	return number.Comma
}

const longestSign = 12 // bytes

// signBefore gives the longest sign of a currency just before digits, or an empty span.
func (l *layout) signBefore(digits span) span {
	end := len(strings.TrimRight(l.text[:digits.start], " \t\n"))
	for start := max(0, end-longestSign); start < end; start++ {
		sign := span{start, end}
		if l.isSign(sign) && !strings.HasSuffix(l.text[:end], "-") && l.isClose(digits, sign) {
			return sign
		}
	}
	return span{}
}

// signAfter gives the longest sign of a currency just after digits, or an empty span.
func (l *layout) signAfter(digits span) span {
	for _, from := range []int{digits.end + len(noCents.FindString(l.text[digits.end:min(len(l.text), digits.end+4)])), digits.end} {
		start := len(l.text) - len(strings.TrimLeft(l.text[from:], " \t\n"))
		for end := min(len(l.text), start+longestSign); end > start; end-- {
			sign := span{start, end}
			if l.isSign(sign) && l.isClose(digits, sign) {
				return sign
			}
		}
	}
	return span{}
}

// isClose reports whether a number and a sign share a line, or else an element that holds little more.
func (l *layout) isClose(digits, sign span) bool {
	both := digits.join(sign)
	return !strings.Contains(l.text[both.start:both.end], "\n") || l.boxAround(both).size() < both.size()+12
}

// isSign reports whether s is a currency's sign or code, and not just a part of a word.
func (l *layout) isSign(s span) bool {
	text := l.text[s.start:s.end]
	if _, isListed := signs[strings.ToLower(text)]; !isListed && !isCode(text) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	previous, _ := utf8.DecodeLastRuneInString(l.text[:s.start])
	next, _ := utf8.DecodeRuneInString(l.text[s.end:])
	isCased := func(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }
	return (!isCased(first) || !isCased(previous)) && (!isCased(last) || !isCased(next))
}
