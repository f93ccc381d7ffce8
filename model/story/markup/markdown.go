package markup

import (
	"errors"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
)

// goldmark cannot be interrupted, and some input takes it minutes and gigabytes.
// With maxScanned, these keep a document under a second and near 50 MB.
const (
	// A mark is a line, its nesting, a table cell or a character that may start a span: each costs a node.
	maxBodyMarks, maxDocumentMarks = 100_000, 400_000
	// maxNesting counts the indentation and the quote and list markers that start a line.
	maxNesting = 200
)

var (
	markdown = newDialect([]goldmark.Extender{extension.Table, extension.Strikethrough})
	// kramdown has what govspeak takes from that dialect.
	kramdown = newDialect([]goldmark.Extender{extension.Table, extension.Footnote, extension.DefinitionList}, parser.WithAutoHeadingID())

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")
)

func newDialect(extensions []goldmark.Extender, options ...parser.Option) goldmark.Markdown {
	blocks := parser.DefaultBlockParsers()
	for i, block := range blocks {
		if block.Value == parser.NewHTMLBlockParser() {
			blocks[i].Value = rawBlocks{parser.NewHTMLBlockParser()}
		}
	}
	options = append(options, parser.WithBlockParsers(blocks...), parser.WithInlineParsers(parser.DefaultInlineParsers()...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
	return goldmark.New(goldmark.WithParser(parser.NewParser(options...)), goldmark.WithExtensions(extensions...),
		goldmark.WithRendererOptions(html.WithUnsafe()))
}

// Body writes a body that is HTML or Markdown.
func (w *Writer) Body(source string) {
	if IsAllHTML(source) {
		w.HTML(source)
		return
	}
	if source == "" || w.convert(markdown, newlines.Replace(source), nil) {
		return
	}
	if IsHTML(source) {
		w.HTML(source)
	} else {
		w.plain(newlines.Replace(source))
	}
}

// convert writes nothing, and reports false, where a body would cost too much.
func (w *Writer) convert(dialect goldmark.Markdown, source string, abbreviations *abbreviations) bool {
	if w.Stopped() {
		return true
	}
	if !w.afford(source, dialect == kramdown) {
		return false
	}
	state := newRawBlockState(source)
	context := parser.NewContext(parser.WithIDs(headingIDs{}))
	context.Set(rawBlockKey, state)
	bytes := []byte(source)
	document := dialect.Parser().Parse(text.NewReader(bytes), parser.WithContext(context))
	if strings.Contains(source, "<") {
		w.showMentionedTags(document, bytes, &state.endTags)
	}
	out := LimitedBuilder{Left: MaxBytes}
	if dialect.Renderer().Render(&out, bytes, document) != nil {
		return false
	}
	w.sanitise(out.String(), abbreviations)
	return true
}

// comments are left out even of a body that is shown as plain text.
var comments = regexp.MustCompile(`(?s)<!--.*?-->`)

func (w *Writer) plain(source string) {
	w.Report("a Markdown body has too much markup, and is shown as plain text; shorten it, or send it as HTML")
	for paragraph := range strings.SplitSeq(comments.ReplaceAllString(source, ""), "\n\n") {
		if w.Stopped() {
			return
		}
		w.Put("p", paragraph)
	}
}

// afford charges the document for converting a body. It reports false, and charges nothing, if the cost is more than is left.
func (w *Writer) afford(source string, hasFootnotes bool) bool {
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
	if hasFootnotes { // Each footnote is compared with all before it.
		footnotes := strings.Count(source, "[^")
		scanned += 50 * footnotes * footnotes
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

// LimitedBuilder is a strings.Builder whose Write fails after Left bytes. It keeps counting across Reset.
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
