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

// tableRows counts the lines of the table that starts some lines.
func tableRows(lines []string) (rows int) {
	if !strings.Contains(lines[0], "|") || !strings.HasPrefix(strings.TrimSpace(lines[0]), "|") && (len(lines) == 1 || !isRule(lines[1])) {
		return 0
	}
	for rows < len(lines) && (strings.Contains(lines[rows], "|") || isRule(lines[rows])) {
		rows++
	}
	return rows
}

func (g *govspeak) table(lines []string) {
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
	if rule == nil {
		rows = slices.Insert(rows, 0, nil)
	}
	g.endSteps()
	g.out.WriteString("\n")
	for i, row := range rows {
		if i > 0 {
			g.out.WriteString("|" + strings.Join(row, "|") + "|\n")
			continue
		}
		g.out.WriteString("|" + strings.Join(row, "|") + strings.Repeat(" |", columns-max(len(row), 1)+1) + "\n|")
		for column := range columns {
			if column < len(rule) && strings.HasSuffix(rule[column], "-:") && !strings.HasPrefix(rule[column], ":") {
				g.out.WriteString("--:|")
			} else {
				g.out.WriteString("---|")
			}
		}
		g.out.WriteString("\n")
	}
	g.out.WriteString("\n")
}

// cells makes bold those that start with "#", which are a row's headers.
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
