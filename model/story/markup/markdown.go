package markup

import (
	"errors"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
)

// goldmark cannot be interrupted, and some input takes it minutes and gigabytes. With maxScanned, these keep a document under a second and near 50 MB.
const (
	// A mark is a line, its nesting, a table cell or a character that may start a span: each costs a node.
	maxBodyMarks, maxDocumentMarks = 100_000, 400_000
	// maxNesting counts the indentation and the quote and list markers that start a line.
	maxNesting = 200
)

var (
	markdown = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough), goldmark.WithRendererOptions(html.WithUnsafe()))
	// kramdown has what govspeak takes from that dialect.
	kramdown = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Footnote, extension.DefinitionList),
		goldmark.WithParserOptions(parser.WithAutoHeadingID(), parser.WithAttribute()), goldmark.WithRendererOptions(html.WithUnsafe()))

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")
)

// Body writes a body as HTML if it starts with a tag, and otherwise as Markdown.
func (w *Writer) Body(source string) {
	if IsHTML(source) {
		w.HTML(source)
	} else if source != "" {
		w.convert(markdown, newlines.Replace(source), nil)
	}
}

func (w *Writer) convert(dialect goldmark.Markdown, source string, abbreviations *abbreviations) {
	out := LimitedBuilder{Left: MaxBytes}
	if w.Stopped() {
		return
	} else if w.afford(source, dialect == kramdown) && dialect.Convert([]byte(source), &out) == nil {
		w.sanitise(out.String(), abbreviations)
		return
	}
	w.plain(source)
}

func (w *Writer) plain(source string) {
	w.Report("a Markdown body has too much markup, and is shown as plain text; shorten it, or send it as HTML")
	for paragraph := range strings.SplitSeq(source, "\n\n") {
		if w.Stopped() {
			return
		}
		w.Put("p", paragraph)
	}
}

// afford charges the document for converting a body, unless that would cost more than is left.
func (w *Writer) afford(source string, numbersHeadings bool) bool {
	// scanned counts the bytes that are read again, where each mark searches the rest of its paragraph in vain.
	var marks, scanned, definitions, depth int
	type paragraph struct{ bytes, marks, columns int }
	var block paragraph
	for line := range strings.Lines(source) {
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
		scanned += block.marks * len(line)
		if definitions > 0 || strings.Contains(line, "]:") {
			definitions = max(definitions, block.bytes)
		}
		if marks > maxBodyMarks || depth > maxNesting {
			return false
		}
	}
	scanned += definitions * strings.Count(source, "[")
	if numbersHeadings { // Each heading's id, and each footnote, is compared with all before it.
		numbered := strings.Count(source, "# ") + strings.Count(source, "[^") + strings.Count(source, "\n=") + strings.Count(source, "\n--")
		scanned += 50 * numbered * numbered
	}
	// A tenth stays for embeds, so that Markdown alone never makes the document too costly for a page.
	if w.marks+marks > maxDocumentMarks || w.scanned+scanned > maxScanned*9/10 {
		return false
	}
	w.marks += marks
	w.scanned += scanned
	return true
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
