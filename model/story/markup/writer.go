// Package markup writes safe HTML from what publishers write: HTML, Markdown and govspeak. It imports nothing of this project.
//
// A Writer serves one document, and bounds what that may cost however many bodies it has.
package markup

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"html/template"
	"slices"
	"strings"
	"time"
)

const (
	// MaxBytes is how much HTML a Writer writes.
	MaxBytes = 8 << 20
	// maxScanned is how many bytes one document may have read again, by its Markdown's marks and by its embeds.
	maxScanned  = 200_000_000
	maxProblems = 20
)

// Writer writes HTML that is safe whatever its methods are given, except for the names of elements and classes,
// which are the caller's own.
type Writer struct {
	// Embed writes what a code in the text stands for, such as [Contact:…]. It reports false to leave the code as text.
	Embed func(kind, id string) bool
	// Element may change an element of a body before it is sanitised, and may write something ahead of it.
	Element func(*Tag)

	ctx context.Context //nolint:containedctx // A Writer lives for one call.
	out []byte
	// taken, scanned and marks count what the document has cost so far.
	taken, scanned, marks int
	problems              []string
	// body is the sanitiser of the body that is being written, or nil.
	body *sanitiser
}

// NewWriter returns a Writer, which stops writing once ctx has ended.
func NewWriter(ctx context.Context) *Writer { return &Writer{ctx: ctx} }

// Take returns what has been written since the last call.
func (w *Writer) Take() template.HTML {
	written := strings.TrimSpace(string(w.out))
	w.taken += len(w.out)
	w.out = w.out[:0]
	return template.HTML(written) //nolint:gosec // Every method escapes or sanitises.
}

// Len is the size of what Take would return.
func (w *Writer) Len() int { return len(w.out) }

// ShowsSince reports whether any text, picture or player has been written since Len was some length.
func (w *Writer) ShowsSince(length int) bool {
	for rest := w.out[length:]; len(rest) > 0 && !w.Stopped(); {
		text, tag, _ := bytes.Cut(rest, []byte("<"))
		tag, rest, _ = bytes.Cut(tag, []byte(">"))
		name, _, _ := bytes.Cut(tag, []byte(" "))
		if len(bytes.TrimSpace(text)) > 0 || media[string(name)] {
			return true
		}
		w.Charge(len(text) + len(tag) + 10)
	}
	return w.Stopped()
}

// Rewind takes back the whole elements that have been written since Len was some length.
func (w *Writer) Rewind(length int) { w.out = w.out[:length] }

// Full reports whether the document has reached a limit, so that something may be left out.
func (w *Writer) Full() bool { return w.taken+len(w.out) > MaxBytes || w.scanned > maxScanned }

// Stopped reports whether further work is wasted.
func (w *Writer) Stopped() bool { return w.Full() || w.ctx.Err() != nil }

// Charge counts bytes that the caller reads on the document's behalf, and may read many times.
func (w *Writer) Charge(bytes int) { w.scanned += bytes }

// Report notes something that a reader will miss.
func (w *Writer) Report(format string, args ...any) {
	if len(w.problems) == maxProblems {
		return
	}
	problem := fmt.Sprintf(format, args...)
	if !slices.Contains(w.problems, problem) {
		w.problems = append(w.problems, problem)
	}
}

// Problems lists the first maxProblems problems that were reported.
func (w *Writer) Problems() []string { return w.problems }

func (w *Writer) write(parts ...string) {
	for _, part := range parts {
		w.out = append(w.out, part...)
	}
}

// Text writes text as it is.
func (w *Writer) Text(text string) {
	if !w.Full() {
		w.write(html.EscapeString(text))
	}
}

// Lines writes text, and keeps its line breaks.
func (w *Writer) Lines(text string) {
	separator := ""
	for line := range strings.Lines(strings.TrimSpace(text)) {
		if w.Full() {
			return
		}
		w.write(separator)
		w.Text(strings.TrimSpace(line))
		separator = "<br>\n"
	}
}

// In writes an element, given as name or name.class, around some content. It leaves out an element that would be empty,
// and reports whether it wrote one.
func (w *Writer) In(element string, content func()) bool {
	name, class, _ := strings.Cut(element, ".")
	return w.unlessEmpty(func() { w.start(name, "class", class) }, content, name)
}

// Put writes an element that holds only text.
func (w *Writer) Put(element, text string) { w.In(element, func() { w.Text(text) }) }

// Under writes a heading of a level from 2, unless the content that follows is empty.
func (w *Writer) Under(level int, heading string, content func()) bool {
	return w.unlessEmpty(func() { w.Put(Heading(level), heading) }, content, "")
}

// Heading names the element of a level.
func Heading(level int) string { return "h" + string(rune('0'+min(level, 6))) }

func (w *Writer) unlessEmpty(opening, content func(), closing string) bool {
	before := len(w.out)
	opening()
	opened := len(w.out)
	if !w.Stopped() {
		content()
	}
	if len(w.out) == opened {
		w.out = w.out[:before]
		return false
	}
	if closing != "" {
		w.write("</", closing, ">")
	}
	return true
}

// start writes a start tag. attributes alternates names and values, and an attribute without a value is left out.
func (w *Writer) start(name string, attributes ...string) {
	w.write("<", name)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" || pair[0] == "alt" {
			w.write(" ", pair[0], `="`, html.EscapeString(pair[1]), `"`)
		}
	}
	w.write(">")
}

// Link writes only the text where the address is empty or unsafe, and within another link.
func (w *Writer) Link(address, text string) {
	address = Href(address)
	if address == "" || w.body.within("a") {
		w.Text(text)
		return
	}
	w.unlessEmpty(func() { w.start("a", "href", address) }, func() { w.Text(text) }, "a")
}

// Anchor writes a place that a link to #id leads to.
func (w *Writer) Anchor(id string) {
	w.start("span", "id", id)
	w.write("</span>")
}

// Time writes a time in a layout, at the offset that it has.
func (w *Writer) Time(t time.Time, layout string) {
	w.start("time", "datetime", t.Format(time.RFC3339))
	w.write(t.Format(layout), "</time>")
}

// Block is In for an element that cannot stand in a paragraph. It first ends any open paragraph of a body.
func (w *Writer) Block(element string, content func()) bool {
	w.body.endParagraph()
	return w.In(element, content)
}

// Figure writes some media with a caption, unless there is no media.
func (w *Writer) Figure(media, caption func()) bool {
	return w.Block("figure", func() {
		before := len(w.out)
		media()
		if len(w.out) > before {
			w.In("figcaption", caption)
		}
	})
}

// Table writes the rows that it is given. A row whose header is "" holds the columns' headers.
func (w *Writer) Table(rows func(row func(header string, cells []string))) {
	row := func(header string, cells []string) {
		if len(cells) == 0 {
			return
		}
		first, others := "th", "td"
		if header == "" {
			first, others = others, first
		}
		w.write("<tr><", first, ">")
		w.Text(header)
		for _, cell := range cells {
			w.write("<", others, ">")
			w.Text(cell)
		}
	}
	w.unlessEmpty(func() { w.start("table", "tabindex", "0") }, func() { rows(row) }, "table")
}

// Image writes nothing for an address that is empty or unsafe.
func (w *Writer) Image(address, alt string) {
	if Source(address) != "" {
		w.start("img", "src", Source(address), "alt", alt, "loading", "lazy")
	}
}

// Player writes an audio or a video element, and nothing for an address that is empty or unsafe.
// subtitles are the addresses of WebVTT files.
func (w *Writer) Player(element, address, poster string, subtitles ...string) {
	if Source(address) == "" {
		return
	}
	if element != "video" {
		poster = ""
	}
	w.start(element, "src", Source(address), "poster", Source(poster), "controls", "controls", "preload", "none")
	for _, track := range subtitles {
		if Source(track) != "" {
			w.start("track", "kind", "captions", "src", Source(track))
		}
	}
	w.write("</", element, ">")
}
