package site

import (
	"errors"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
)

// goldmark cannot be interrupted, and some input takes it minutes and gigabytes. These keep it near a second and 50 MB.
const (
	// maxMarks counts lines, their nesting, table cells and the characters that may start a span: each costs a node.
	maxMarks = 100_000
	// maxNesting counts the indentation and the quote and list markers that start a line.
	maxNesting = 200
	// maxRescans counts the bytes that are read again, where each mark searches the rest of its paragraph in vain.
	maxRescans = 500_000_000
	// maxConverted stops a long link definition from being multiplied by its uses.
	maxConverted = 16 << 20
)

// ErrIntricate is a body that is past the limits on Markdown.
var ErrIntricate = errors.New("a Markdown body has too much markup, and is shown as plain text; split it into parts, or send it as HTML")

var markdown = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(markup.WithUnsafe()))

func convert(body string) (string, error) {
	body = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(body, "\uFEFF"))
	out := LimitedBuilder{Left: maxConverted}
	if affordable(body) && markdown.Convert([]byte(body), &out) == nil {
		return out.String(), nil
	}
	return "<p>" + strings.ReplaceAll(html.EscapeString(body), "\n\n", "\n<p>"), ErrIntricate
}

func affordable(body string) bool {
	var marks, rescans, definitions, depth int
	type paragraph struct{ bytes, marks, columns int }
	var block paragraph
	for line := range strings.Lines(body) {
		if strings.Trim(line, " \t\n") == "" {
			block = paragraph{}
		} else if block.bytes == 0 || nesting(line) > depth {
			depth = nesting(line) // Blank and lazily continued lines are matched against all that is open.
		}
		spans := 0
		for _, mark := range []string{"[", "<", "*", "_", "`", "~"} {
			spans += strings.Count(line, mark)
		}
		block = paragraph{block.bytes + len(line), block.marks + spans, max(block.columns, strings.Count(line, "|"))}
		marks += 1 + depth/2 + spans + block.columns
		rescans += block.marks * len(line)
		if definitions > 0 || strings.Contains(line, "]:") {
			definitions = max(definitions, block.bytes)
		}
		if marks > maxMarks || rescans > maxRescans || depth > maxNesting {
			return false
		}
	}
	return definitions*strings.Count(body, "[") <= maxRescans
}

func nesting(line string) (depth int) {
	for _, c := range []byte(line) {
		switch {
		case c == ' ':
			depth++
		case c == '\t' || c == '>':
			depth += 4
		case !strings.ContainsRune("-+*.)0123456789", rune(c)):
			return depth
		}
	}
	return depth
}

// LimitedBuilder fails once it has been given Left bytes. It keeps counting across Reset.
type LimitedBuilder struct {
	strings.Builder
	Left int
}

func (b *LimitedBuilder) Write(text []byte) (int, error) {
	b.Left -= len(text)
	if b.Left < 0 {
		return 0, errors.New("the text is too long")
	}
	return b.Builder.Write(text)
}
