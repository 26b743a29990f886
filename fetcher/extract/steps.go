package extract

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"crawld/fetcher/extract/jsondoc"
	"crawld/fetcher/extract/selector"
	"crawld/fetcher/page"
	"crawld/fetcher/page/markdown"
	"crawld/fetcher/page/number"
	"crawld/fetcher/weburl"
)

// parseStep reads what follows a bar.
func parseStep(text string, takes scope) (part, scope, error) {
	text = strings.TrimSpace(text)
	var step part
	var err error
	switch {
	case strings.HasPrefix(text, "$"):
		step, err = pathStep(text)
	case strings.HasPrefix(text, "match(") && strings.HasSuffix(text, ")"):
		step, err = matchStep(text[len("match(") : len(text)-1])
	case text == "number":
		step = numberStep(func(d *Document) number.Mark { return d.decimalMark() })
	case text == "number(,)" || text == "number(.)":
		step = numberStep(func(*Document) number.Mark { return number.Mark(text[len("number(")]) })
	case text == "url":
		step = convert(toURL)
	case text == "markdown":
		step = convert(toMarkdown)
	case text == "html" && takes == anElement:
		step = convert(toMarkup)
	case text == "html":
		err = errors.New("the step html needs an element, so it comes straight after a selector")
	default:
		err = fmt.Errorf("unknown step %.40q: the steps are number, number(,), number(.), url, html, markdown, match(RE) and a JSONPath", text)
	}
	return step, someData, err
}

// pathStep reads text as JSON first. It gives nothing if that is not JSON.
func pathStep(text string) (part, error) {
	path, err := jsondoc.ParsePath(text)
	if err != nil {
		return nil, fmt.Errorf("bad JSONPath: %s", strings.TrimPrefix(err.Error(), "jsonpath: "))
	}
	return func(d *Document, from match) iter.Seq[match] {
		root, isJSON := d.jsonOf(from)
		if !isJSON {
			return func(func(match) bool) {}
		}
		return d.json.Find(path, root)
	}, nil
}

func matchStep(expression string) (part, error) {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	group := min(1, pattern.NumSubexp())
	return convert(func(d *Document, from match) match {
		text := d.textOf(from)
		if !d.budget.Spend(len(text)) {
			return nil
		}
		found := pattern.FindStringSubmatch(text)
		if found == nil {
			return nil
		}
		return orNull(found[group])
	}), nil
}

func numberStep(mark func(*Document) number.Mark) part {
	return convert(func(d *Document, from match) match {
		if _, isNumber := from.(json.Number); isNumber {
			return from
		}
		if found, ok := number.First(d.figuresOf(from), mark(d)); ok {
			return found
		}
		return nil
	})
}

func toURL(d *Document, from match) match {
	ref := d.textOf(from)
	if ref == "" || len(ref) > weburl.MaxLength || d.base() == nil || !d.budget.Spend(urlSteps+len(ref)+len(d.baseURL())) {
		return nil
	}
	resolved, err := d.base().Parse(ref)
	if err != nil {
		return nil
	}
	return resolved.Href(false)
}

func toMarkup(d *Document, from match) match {
	at := from.(selector.Place)
	var markup strings.Builder
	if source, isXML := d.xml().sources[d.tree().Node(at)]; isXML {
		markup.WriteString(source)
	} else if d.budget.Spend(d.tree().Weight(at)) {
		_ = html.Render(&markup, d.tree().Node(at)) // what the parser built can be written to memory
	}
	d.spendOnText(markup.Len())
	return markup.String()
}

// toMarkdown also reads the HTML that feeds and JSON carry as text.
func toMarkdown(d *Document, from match) match {
	at, isElement := from.(selector.Place)
	if isElement && !d.isXML() {
		return d.markdownOf(d.tree().Node(at), d.tree().Weight(at))
	}
	if isElement && hasElements(d.tree().Node(at)) {
		from = toMarkup(d, at)
	}
	source := d.sourceOf(from)
	if source == "" || !d.budget.Spend(len(source)) {
		return nil
	}
	root, err := page.Tree([]byte(source))
	if err != nil {
		d.fail(err)
		return nil
	}
	return d.markdownOf(root, 0)
}

func (d *Document) markdownOf(node *html.Node, weight int) string {
	if !d.budget.Spend(markdownSteps + 4*weight) {
		return ""
	}
	return markdown.Render(node, d.baseURL())
}

func orNull[T ~string](text T) match {
	if text == "" {
		return nil
	}
	return text
}
