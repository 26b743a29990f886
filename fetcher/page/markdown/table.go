package markdown

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"crawld/fetcher/page/visible"
)

const (
	maxColumns = 200
	// maxPadding bounds the places in a Markdown table, which has no spans, for each cell in the page.
	maxPadding = 8
)

// copyTable keeps a table of data as one, and makes paragraphs of any other.
func (s *simplifier) copyTable(table *html.Node) {
	rows := rowsOf(table)
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	if width < 2 || width > maxColumns || isLayout(table) || isSparse(rows, width) {
		s.copyLayout(table, rows)
		return
	}
	s.copyCaption(table)
	grid := s.add(atom.Table)
	s.inCell = true
	for i, row := range rows {
		line := appendElement(grid, atom.Tr)
		for _, cell := range row {
			target := appendElement(line, atom.Td,
				"colspan", strconv.Itoa(span(cell, "colspan", width)), "rowspan", strconv.Itoa(span(cell, "rowspan", len(rows)-i)))
			s.copyMarked(cell, target)
		}
	}
	s.inCell = false
}

func (s *simplifier) copyLayout(table *html.Node, rows [][]*html.Node) {
	s.copyCaption(table)
	for _, cell := range slices.Concat(rows...) {
		if !isLineNumbers(cell) {
			s.copy(cell)
		}
	}
}

func (s *simplifier) copyCaption(table *html.Node) {
	for child := range table.ChildNodes() {
		if child.DataAtom == atom.Caption {
			s.copy(child)
		}
	}
}

// rowsOf gives the cells of each row that has any.
func rowsOf(n *html.Node) [][]*html.Node {
	var rows [][]*html.Node
	var cells []*html.Node
	for child := range n.ChildNodes() {
		switch child.DataAtom {
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr:
			rows = append(rows, rowsOf(child)...)
		case atom.Td, atom.Th:
			cells = append(cells, child)
		}
	}
	if len(cells) > 0 {
		rows = append(rows, cells)
	}
	return rows
}

// isLayout reports a table that holds another, or that holds headings or code before any header cell.
func isLayout(table *html.Node) bool {
	hasHeader := false
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Th, atom.Thead:
			hasHeader = true
		case atom.Table:
			return true
		case atom.Pre, atom.H1, atom.H2, atom.H3:
			if !hasHeader {
				return true
			}
		}
	}
	return visible.Attr(table, "role") == "presentation"
}

func isSparse(rows [][]*html.Node, width int) bool {
	cells, places := 0, 0
	for i, row := range rows {
		cells += len(row)
		columns := 0
		for _, cell := range row {
			across := span(cell, "colspan", width)
			columns += across
			places += across * span(cell, "rowspan", len(rows)-i)
		}
		places = max(places, columns*len(rows))
	}
	return places > maxPadding*cells
}

func span(cell *html.Node, attribute string, most int) int {
	count, _ := strconv.Atoi(visible.Attr(cell, attribute))
	return min(max(count, 1), most)
}

// renderCell keeps a cell on one line and in one column. The converter does not
// escape a bar in code or a URL, and leaves breaks at a cell's end.
func renderCell(ctx converter.Context, w converter.Writer, n *html.Node) converter.RenderStatus {
	if n.DataAtom != atom.Td {
		return converter.RenderTryNext
	}
	var content bytes.Buffer
	ctx.RenderChildNodes(ctx, &content, n)
	var lines []string
	for line := range strings.Lines(string(ctx.UnEscapeContent(content.Bytes()))) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, bars.Replace(line))
		}
	}
	_, _ = w.WriteString(strings.Join(lines, "<br>")) // into memory
	return converter.RenderSuccess
}

var bars = strings.NewReplacer(`\|`, `\|`, "|", `\|`)
