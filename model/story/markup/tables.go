package markup

import (
	"slices"
	"strings"
)

// Govspeak takes tables that Markdown does not: without a header, with rules such as "- | -", and with rows of any length.

const maxColumns = 100

func isRule(line string) bool {
	return strings.Contains(line, "-") && strings.ContainsAny(line, "|+") && strings.Trim(line, "|+-: \t") == ""
}

// tableRows counts the lines of the table that starts at the current line.
func (g *govspeak) tableRows() (rows int) {
	lines := g.lines[g.at:]
	isRuled := len(lines) > 1 && isRule(lines[1])
	if !strings.Contains(lines[0], "|") || !isRuled && !strings.HasPrefix(strings.TrimSpace(lines[0]), "|") {
		return 0
	}
	for rows < len(lines) && (strings.Contains(lines[rows], "|") || isRule(lines[rows])) {
		rows++
	}
	return rows
}

// cutBoxEnd takes off a table's last row the marker that ends the box around it, and reports whether there was one.
func (g *govspeak) cutBoxEnd(row *string) (found bool) {
	if len(g.open) > 0 && g.open[len(g.open)-1].closing != "" {
		*row, found = strings.CutSuffix(strings.TrimSpace(*row), g.open[len(g.open)-1].closing)
	}
	return found
}

func (g *govspeak) table(lines []string) {
	endsBox := g.cutBoxEnd(&lines[len(lines)-1])
	var rows [][]string
	var rule []string
	columns := 0
	for _, line := range lines {
		if !isRule(line) {
			rows = append(rows, cells(line))
			columns = max(columns, len(rows[len(rows)-1]))
		} else if len(rows) == 1 {
			rule = cells(line)
		}
	}
	for i := 1; i < len(rows); i++ {
		if rows[i][0] == "#" { // A row's header may be empty.
			rows[i][0] = " "
		}
	}
	if rule == nil {
		rows = slices.Insert(rows, 0, nil)
	}
	g.endSteps()
	g.emit("", "|"+strings.Join(rows[0], "|")+strings.Repeat(" |", max(columns-max(len(rows[0]), 1), 0)+1), delimiterRow(rule, columns))
	for _, row := range rows[1:] {
		g.emit("|" + strings.Join(row, "|") + "|")
	}
	if g.nextID != "" {
		g.identify(g.nextID)
	}
	g.emit("")
	if endsBox {
		g.closeFrom(len(g.open) - 1)
	}
}

// delimiterRow keeps the columns that a rule aligns to the right.
func delimiterRow(rule []string, columns int) string {
	row := "|"
	for column := range columns {
		if column < len(rule) && strings.HasSuffix(rule[column], "-:") && !strings.HasPrefix(rule[column], ":") {
			row += "--:|"
		} else {
			row += "---|"
		}
	}
	return row
}

// cells splits a table's row. Cells that start with "#" are the row's headers, and are made bold.
func cells(line string) []string {
	line = strings.ReplaceAll(inlineMarkdown(strings.TrimSpace(line)), `\|`, "&#124;")
	row := strings.SplitN(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|", maxColumns)
	for i, cell := range row {
		row[i] = strings.TrimSpace(strings.ReplaceAll(cell, "|", "&#124;"))
		if strings.HasPrefix(row[i], "# ") {
			row[i] = "<strong>" + row[i][2:] + "</strong>"
		}
	}
	return row
}
