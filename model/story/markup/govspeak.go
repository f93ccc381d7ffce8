package markup

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxGovspeakBytes bounds the time that the patterns take for one body.
const maxGovspeakBytes = 2 << 20

// Govspeak writes a body in GOV.UK's dialect of Markdown, which it first rewrites as Markdown with HTML.
func (w *Writer) Govspeak(source string) {
	source = newlines.Replace(source)
	if len(source) > maxGovspeakBytes || w.marks+strings.Count(source, "\n") > maxDocumentMarks {
		w.plain(source)
		return
	}
	g := govspeak{abbreviations: map[string]string{}}
	for lines := strings.Split(source, "\n"); len(lines) > 0 && !w.Stopped(); {
		lines = lines[g.next(lines):]
	}
	w.convert(kramdown, g.out.String(), newAbbreviations(g.abbreviations))
}

// fence is a pair of markers around some lines. class is as GOV.UK's own HTML has it.
type fence struct{ opening, closing, class, heading string }

// A marker comes before any that it starts with.
var fences = []fence{
	{"$CTA", "$CTA", "call-to-action", ""}, {"$AI", "$AI", "additional-information", ""}, {"$A", "$A", "address", ""}, {"$C", "$C", "contact", ""},
	{"$D", "$D", "form-download", ""}, {"$E", "$E", "example", ""}, {"$P", "$P", "place", ""}, {"$I", "$I", "information", ""}, {"$!", "$!", "summary", ""},
	{"$LegislativeList", "$EndLegislativeList", "legislative-list", ""},
	{"{stat-headline}", "{/stat-headline}", "stat-headline", ""}, {"{::highlight-answer}", "{:/highlight-answer}", "highlight-answer", ""},
	devolved("england", "England"), devolved("england-wales", "England and Wales"), devolved("scotland", "Scotland"),
	devolved("wales", "Wales"), devolved("northern-ireland", "Northern Ireland"), devolved("london", "London"),
}

func devolved(key, place string) fence {
	return fence{":" + key + ":", ":" + key + ":", "devolved-content", "**This section applies to " + place + "**\n\n"}
}

// callouts start a line, and end with that or with a later line of the paragraph.
var callouts = map[byte]string{'^': "info-notice", '%': "help-notice", '@': "advisory"}

var (
	abbreviation  = regexp.MustCompile(`^\s*\*\[([^\]]+)\]:(.*)$`)
	step          = regexp.MustCompile(`^s(\d+)\.\s`)
	tightHeading  = regexp.MustCompile(`^(#{1,6})([^#].*?)#*$`)
	ownNumber     = regexp.MustCompile(`^(\s*[*+-]\s+\d+)([.)])`)
	attributeList = regexp.MustCompile(`\{:[^{}]*\}|\{barchart[^{}]*\}`)
	externalLink  = regexp.MustCompile(`\bx(\[[^\[\]]*\]\([^()]*\))x`)
	numberedImage = regexp.MustCompile(`^!!(\d+)`)
	fraction      = regexp.MustCompile(`\[Fraction:\s*([0-9a-zA-Z]+)/([0-9a-zA-Z]+)\s*\]`)
	spacedAddress = regexp.MustCompile(`\]\(\s*((?:https?:|mailto:|/)[^\s()<>"']*(?: +[^\s()<>"']+)+)\s*\)`)
	button        = regexp.MustCompile(`\{button[^{}]*\}(.*?)\{/button\}`)
)

type govspeak struct {
	out           strings.Builder
	open          []fence
	abbreviations map[string]string
	inSteps       bool
}

// next rewrites the first of some lines, and returns how many it has used up. It may leave part of that line for the next call.
func (g *govspeak) next(lines []string) int {
	line := strings.TrimSpace(lines[0])
	if len(g.open) > 0 {
		innermost := g.open[len(g.open)-1]
		before, after, found := cutMarker(lines[0], innermost.closing)
		if found {
			g.line(before)
			g.close()
			lines[0] = after
			return 0
		}
	}
	for _, f := range fences {
		if strings.HasPrefix(line, f.opening) && endsMarker(f.opening, line[len(f.opening):]) && len(g.open) < maxDepth/10 {
			g.begin(f)
			lines[0] = line[len(f.opening):]
			return 0
		}
	}
	rows := tableRows(lines)
	if rows > 0 {
		g.table(lines[:rows])
		return rows
	}
	if len(line) > 1 && callouts[line[0]] != "" && (line[0] != '@' || strings.HasSuffix(line, "@")) {
		return g.callout(lines, line[0])
	}
	g.line(lines[0])
	return 1
}

// endsMarker tells $A from the start of $AI or $AUD.
func endsMarker(marker, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return marker[0] != '$' || marker == "$!" || !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

func cutMarker(line, marker string) (before, after string, found bool) {
	before, after, found = strings.Cut(line, marker)
	return before, after, found && endsMarker(marker, after)
}

func (g *govspeak) begin(f fence) {
	g.endSteps()
	g.out.WriteString("\n\n<div class=\"" + f.class + "\">\n\n" + f.heading)
	g.open = append(g.open, f)
}

func (g *govspeak) close() {
	g.endSteps()
	g.out.WriteString("\n\n</div>\n\n")
	g.open = g.open[:len(g.open)-1]
}

func (g *govspeak) endSteps() {
	if g.inSteps {
		g.out.WriteString("\n\n</div>\n\n")
	}
	g.inSteps = false
}

func (g *govspeak) callout(lines []string, marker byte) (used int) {
	used = 1
	for i, line := range lines[:min(len(lines), 20)] {
		line = strings.TrimSpace(line)
		if line == "" {
			break
		} else if line[len(line)-1] == marker {
			used = i + 1
			break
		}
	}
	text := strings.TrimSpace(strings.Join(lines[:used], "\n"))
	g.begin(fence{class: callouts[marker]})
	g.out.WriteString(inlineMarkdown(strings.TrimSuffix(text[1:], string(marker))))
	g.close()
	return used
}

func (g *govspeak) line(line string) {
	class := ""
	if len(g.open) > 0 {
		class = g.open[len(g.open)-1].class
	}
	isStep := step.MatchString(line)
	if isStep && !g.inSteps {
		g.out.WriteString("\n\n<div class=\"steps\">\n\n")
		g.inSteps = true
	} else if !isStep && strings.TrimSpace(line) != "" {
		g.endSteps()
	}
	switch defined := abbreviation.FindStringSubmatch(line); {
	case defined != nil:
		g.abbreviations[defined[1]] = strings.TrimSpace(defined[2])
		return
	case isStep:
		line = line[1:]
	case strings.HasPrefix(line, "!!"):
		line = numberedImage.ReplaceAllString(line, "[Image:$1]")
	case strings.HasPrefix(line, "#"):
		line = tightHeading.ReplaceAllString(strings.TrimSpace(line), "$1 $2")
	case class == "legislative-list":
		line = ownNumber.ReplaceAllString(line, `$1\$2`)
	case class == "address" || class == "contact":
		line = strings.TrimRight(strings.TrimSpace(line), `\`) + "  " // Two spaces keep the line break.
	}
	g.out.WriteString(inlineMarkdown(line) + "\n")
}

func inlineMarkdown(text string) string {
	if strings.Contains(text, "{") {
		text = button.ReplaceAllString(attributeList.ReplaceAllString(text, ""), `<span class="button">$1</span>`)
	}
	if strings.Contains(text, "x[") {
		text = externalLink.ReplaceAllString(text, "$1")
	}
	if strings.Contains(text, "[Fraction:") {
		text = fraction.ReplaceAllString(text, "<sup>$1</sup>⁄<sub>$2</sub>")
	}
	if strings.Contains(text, "](") { // Markdown takes an address with spaces only in angle brackets.
		text = spacedAddress.ReplaceAllString(text, "](<$1>)")
	}
	return text
}
