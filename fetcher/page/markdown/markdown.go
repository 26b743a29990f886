// Package markdown writes a part of a page as Markdown.
package markdown

import (
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"

	"crawld/fetcher/page/visible"
)

// Render gives n as CommonMark with GitHub's tables, and leaves n as it is. Links
// and images are made absolute against base, the URL that the page's links start from.
func Render(n *html.Node, base string) string {
	if n == nil {
		return ""
	}
	text, err := newConverter().ConvertNode(simplify(n, base))
	if err != nil {
		return visible.Text(n) // only a mistake in newConverter fails
	}
	return string(text)
}

// newConverter is called for each page, because a shared one takes a lock at every node.
func newConverter() *converter.Converter {
	c := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithHorizontalRule("---"),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithHeaderPromotion(true),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		),
	))
	c.Register.Renderer(renderDocument, converter.PriorityEarly)
	c.Register.Renderer(renderCell, converter.PriorityEarly)
	c.Register.EscapedChar('[', ']')
	c.Register.UnEscaper(escapeBracket, converter.PriorityEarly)
	return c
}

// escapeBracket has every bracket in the text escaped. The converter would search
// the rest of the line at each "[", and would let a "]" end a link's text.
func escapeBracket(text []byte, i int) int {
	if text[i] == '[' || text[i] == ']' {
		return 1
	}
	return -1
}

func renderDocument(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	if n.Type != html.DocumentNode {
		return converter.RenderTryNext
	}
	ctx.RenderChildNodes(exactURLs{ctx}, w, n)
	return converter.RenderSuccess
}

// exactURLs stops the converter from spelling each query anew, after which a link
// would no longer equal the URL of the page that it leads to.
type exactURLs struct{ converter.Context }

var linkEnders = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `\`, "%5C")

func (exactURLs) AssembleAbsoluteURL(_ converter.Context, _, url string) string {
	return linkEnders.Replace(url)
}

func (c exactURLs) WithValue(key, value any) converter.Context {
	return exactURLs{c.Context.WithValue(key, value)}
}
