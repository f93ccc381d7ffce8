package markup

import (
	"regexp"
	"strings"
)

// maxGovspeakBytes bounds the time that the patterns take for one body.
const maxGovspeakBytes = 2 << 20

// Govspeak writes a body in GOV.UK's dialect of Markdown, which it first rewrites as Markdown with HTML.
func (w *Writer) Govspeak(source string) {
	source = applyExtensions(newlines.Replace(source))
	if len(source) > maxGovspeakBytes {
		w.plain(source)
		return
	}
	marked := breakAtMarkers(withButtons(source))
	if lines := strings.Count(marked, "\n"); lines > maxBodyMarks || w.marks+lines > maxDocumentMarks {
		w.plain(source)
		return
	}
	g := govspeak{lines: strings.Split(marked, "\n"), abbreviations: map[string]string{}}
	for g.at < len(g.lines) && !w.Stopped() {
		g.next()
	}
	if !w.convert(kramdown, strings.Join(g.out, "\n")+"\n", newAbbreviations(g.abbreviations)) {
		w.plain(source)
	}
}

var (
	abbreviation  = regexp.MustCompile(`^\s*\*\[([^\]]+)\]:(.*)$`)
	step          = regexp.MustCompile(`^[ \t]*s(\d+\.\s)`)
	ownNumber     = regexp.MustCompile(`^(\s*[*+-]\s+\d+)([.)])`)
	priorityList  = regexp.MustCompile(`^\$PriorityList:\d+\s*$`)
	numberedEmbed = regexp.MustCompile(`^!([!@])(\d+)`)
	// innerTag matches a tag that stands within a block of HTML, whose indentation Markdown would take for code after a blank line.
	innerTag = regexp.MustCompile(`(?i)^[ \t]+<(/?(t[rdh]|thead|tbody|tfoot|caption|li)|/(table|[uo]l|div))[\s>]`)
)

// govspeak rewrites a body a line at a time.
type govspeak struct {
	lines []string
	// at is the current line.
	at  int
	out []string
	// blockStart is the place in out of the line after the last blank one.
	blockStart    int
	open          []box
	abbreviations map[string]string
	inSteps       bool
	// nextID is an editor's id for the next block.
	nextID string
}

// next rewrites the current line, or the table that starts there.
func (g *govspeak) next() {
	markers := 0
	for markers < maxMarkers && g.marker() {
		markers++
	}
	rows := g.tableRows()
	switch {
	case rows > 0:
		g.table(g.lines[g.at : g.at+rows])
	case markers > 0:
		g.unlessBlank(g.lines[g.at])
	default:
		g.line(g.lines[g.at])
	}
	g.at += max(rows, 1)
	g.endCallouts()
}

func (g *govspeak) emit(lines ...string) {
	for _, line := range lines {
		g.out = append(g.out, line)
		if strings.TrimSpace(line) == "" {
			g.blockStart = len(g.out)
		}
	}
}

func (g *govspeak) unlessBlank(line string) {
	if strings.TrimSpace(line) != "" {
		g.line(line)
	}
}

func (g *govspeak) endSteps() {
	if g.inSteps {
		g.emit("", "</div>", "")
	}
	g.inSteps = false
}

func (g *govspeak) line(line string) {
	trimmed := strings.TrimSpace(line)
	if isAttributeList(trimmed) {
		g.identify(idIn(trimmed))
		return
	}
	isStep := step.MatchString(line)
	if isStep && !g.inSteps {
		g.emit("", `<div class="steps">`, "")
		g.inSteps = true
	} else if !isStep && trimmed != "" {
		g.endSteps()
	}
	if defined := abbreviation.FindStringSubmatch(line); defined != nil {
		g.abbreviations[defined[1]] = strings.TrimSpace(defined[2])
		return
	}
	g.emit(inlineMarkdown(g.blockMarkdown(line)))
	if trimmed != "" && g.nextID != "" {
		g.identify(g.nextID)
	}
}

// blockMarkdown rewrites what starts a line.
func (g *govspeak) blockMarkdown(line string) string {
	class := ""
	if len(g.open) > 0 {
		class = g.open[len(g.open)-1].class
	}
	switch {
	case g.inSteps:
		return step.ReplaceAllString(line, "$1")
	case strings.HasPrefix(line, "!!"):
		return numberedEmbed.ReplaceAllString(line, "[Image:#$2]")
	case strings.HasPrefix(line, "!@"):
		return numberedEmbed.ReplaceAllString(line, "\n[Attachment:#$2]\n\n")
	case strings.HasPrefix(line, "#"):
		return heading(line)
	case priorityList.MatchString(line):
		return ""
	case innerTag.MatchString(line):
		return strings.TrimSpace(line)
	case class == "legislative-list":
		return ownNumber.ReplaceAllString(line, `$1\$2`)
	case class == "address" || class == "contact":
		return strings.TrimRight(strings.TrimSpace(line), `\`) + "  " // Two spaces keep the line break.
	}
	return withHeadingID(line)
}

// heading normalises a heading's line, which may lack the space after its marks, or have marks after its text.
func heading(line string) string {
	text := strings.TrimLeft(line, "#")
	level := min(len(line)-len(text), 6)
	text, id := cutHeadingID(text)
	if !strings.HasSuffix(text, `\#`) {
		text = strings.TrimRight(text, "#")
	}
	line = line[:level] + " " + strings.TrimSpace(text)
	if id != "" {
		return withOwnID(line, id)
	}
	return line
}

// withHeadingID keeps the {#id} of a line that an underline may make a heading.
func withHeadingID(line string) string {
	if text, id := cutHeadingID(line); id != "" {
		return withOwnID(text, id)
	}
	return line
}

// cutHeadingID takes {#id} off the end of a line.
func cutHeadingID(line string) (text, id string) {
	text = strings.TrimRight(line, " \t")
	if !strings.HasSuffix(text, "}") {
		return text, ""
	}
	match := headingID.FindStringSubmatch(text)
	if match == nil {
		return text, ""
	}
	return strings.TrimRight(strings.TrimSuffix(text, match[0]), " \t"), match[1]
}

// identify gives an id to the block that has just been written or, after a blank line, to the next one.
func (g *govspeak) identify(id string) {
	g.nextID = ""
	switch last := len(g.out) - 1; {
	case id == "":
	case g.blockStart > last:
		g.nextID = id
	case strings.HasPrefix(g.out[last], "#"):
		g.out[last] = withOwnID(g.out[last], id)
	default:
		first := g.out[g.blockStart]
		indentation := first[:len(first)-len(strings.TrimLeft(first, " "))]
		g.out[g.blockStart] = indentation + `<div id="` + id + `"></div>` + "\n\n" + first
	}
	if g.nextID == "" && len(g.out) > g.blockStart {
		g.emit("") // A list of attributes ends its block.
	}
}

var button = regexp.MustCompile(`(?m)(^ {4})?\{button[^{}]*\}\s*(\[[^\[\]]+\]\([^()]+\))\s*\{/button\}`)

// withButtons rewrites govspeak's buttons, wherever their lines break. An indented button is an example, and stays as code.
func withButtons(source string) string {
	if !strings.Contains(source, "{/button}") {
		return source
	}
	return button.ReplaceAllStringFunc(source, func(written string) string {
		match := button.FindStringSubmatch(written)
		if match[1] != "" {
			return written
		}
		return `<span class="button">` + Line(match[2]) + `</span>`
	})
}

// inlineRules rewrite what stands within a line. A line without a rule's hint is spared its pattern.
var inlineRules = []struct {
	hint        string
	pattern     *regexp.Regexp
	replacement string
}{
	{"x[", regexp.MustCompile(`\bx(\[[^\[\]]*\]\([^()]*\))x`), "$1"},
	{"[Fraction:", regexp.MustCompile(`\[Fraction:\s*([0-9a-zA-Z]+)/([0-9a-zA-Z]+)\s*\]`), "<sup>$1</sup>⁄<sub>$2</sub>"},
	{"![Inline", regexp.MustCompile(`!\[InlineAttachment:`), "[embed:attachments:image:"},
	// Markdown takes an address with spaces only in angle brackets.
	{"](", regexp.MustCompile(`\]\(\s*((?:https?:|mailto:|/)[^\s()<>"']*(?: +[^\s()<>"']+)+)\s*\)`), "](<$1>)"},
	// Markdown does not end bold text between a colon and a word, as in **Phone:**0300.
	{"**", regexp.MustCompile(`(^|\s)\*\*([^*\s][^*]*[:.?!)])\*\*([\pL\pN])`), "$1<strong>$2</strong>$3"},
}

func inlineMarkdown(text string) string {
	if strings.Contains(text, "{") {
		text = withoutAttributeLists(text)
	}
	for _, rule := range inlineRules {
		if strings.Contains(text, rule.hint) {
			text = rule.pattern.ReplaceAllString(text, rule.replacement)
		}
	}
	return text
}
