package markup

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// box is a pair of markers around some lines. class is as GOV.UK's own HTML has it.
type box struct {
	opening, closing, class, heading string
	// lastLine is where a callout ends. It has no closing marker, which has been taken off that line.
	lastLine int
}

func fenced(marker, class string) box { return box{opening: marker, closing: marker, class: class} }

func devolved(key, place string) box {
	marker := ":" + key + ":"
	return box{opening: marker, closing: marker, class: "devolved-content", heading: "**This section applies to " + place + "**"}
}

// boxes lists govspeak's boxes. A marker comes before any shorter marker that it starts with.
var boxes = []box{
	fenced("$CTA", "call-to-action"), fenced("$AI", "additional-information"), fenced("$A", "address"), fenced("$C", "contact"),
	fenced("$D", "form-download"), fenced("$E", "example"), fenced("$P", "place"), fenced("$I", "information"), fenced("$!", "summary"),
	{opening: "$LegislativeList", closing: "$EndLegislativeList", class: "legislative-list"},
	{opening: "{stat-headline}", closing: "{/stat-headline}", class: "stat-headline"},
	{opening: "{::highlight-answer}", closing: "{:/highlight-answer}", class: "highlight-answer"},
	devolved("england", "England"), devolved("england-wales", "England and Wales"), devolved("scotland", "Scotland"),
	devolved("wales", "Wales"), devolved("northern-ireland", "Northern Ireland"), devolved("london", "London"),
}

// callouts are the classes of the boxes that one character starts.
var callouts = map[byte]string{'^': "info-notice", '%': "help-notice", '@': "advisory"}

const (
	// maxBoxDepth and maxMarkers, of one line, bound how often a line is searched. Further markers stay as text.
	maxBoxDepth, maxMarkers = 10, 20
	// maxLookAhead is how many lines are searched for a marker that may end a box.
	maxLookAhead = 50
)

// breakAtMarkers starts a line at each of the markers that govspeak finds anywhere. The others count only at the start of a line.
func breakAtMarkers(source string) string {
	for _, b := range boxes {
		if b.opening[0] == '$' {
			continue
		}
		if _, rest, found := strings.Cut(source, b.opening); found && strings.Contains(rest, b.closing) {
			source = strings.ReplaceAll(source, b.opening, "\n"+b.opening)
		}
	}
	return source
}

// marker takes the first marker off the current line, with the text before it, and reports whether the line had one.
func (g *govspeak) marker() bool {
	line := &g.lines[g.at]
	for depth := len(g.open) - 1; depth >= 0; depth-- {
		before, after, found := g.cutClosing(*line, depth)
		if found {
			g.unlessBlank(before)
			g.closeFrom(depth)
			*line = after
			return true
		}
	}
	text := strings.TrimLeft(*line, " \t")
	if text == "" || len(g.open) >= maxBoxDepth {
		return false
	}
	for _, b := range boxes {
		if rest, found := strings.CutPrefix(text, b.opening); found && (endsMarker(b.opening, rest) || g.endsParagraph(b.closing)) {
			g.begin(b)
			*line = strings.TrimLeft(rest, " \t")
			return true
		}
	}
	return callouts[text[0]] != "" && g.callout(text)
}

// cutClosing splits a line at the marker that closes an open box. The innermost box's marker may stand anywhere, and an outer box's must
// have a line of its own. Govspeak also accepts a lone "$".
func (g *govspeak) cutClosing(line string, depth int) (before, after string, found bool) {
	closing := g.open[depth].closing
	if closing == "" {
		return "", "", false
	}
	if alone := strings.TrimSpace(line); alone == closing || alone == "$" && closing[0] == '$' {
		return "", "", true
	}
	isInnermost := depth == len(g.open)-1 || g.open[depth+1].closing == ""
	before, after, found = strings.Cut(line, closing)
	return before, after, found && isInnermost && endsMarker(closing, after)
}

// endsMarker tells $A from the start of $AI or $AUD.
func endsMarker(marker, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return marker[0] != '$' || marker == "$!" || !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

// endsParagraph reports whether a marker ends a line of the current paragraph.
func (g *govspeak) endsParagraph(marker string) bool {
	for _, line := range g.ahead() {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasSuffix(line, marker) {
			return line != ""
		}
	}
	return false
}

func (g *govspeak) ahead() []string { return g.lines[g.at:min(g.at+maxLookAhead, len(g.lines))] }

// callout opens a box that ends where its marker ends a line, or else with its first line. "@" also starts names, so it needs both markers.
func (g *govspeak) callout(text string) bool {
	marker := text[:1]
	rest := strings.TrimLeft(text[1:], " \t")
	whole := g.lines[g.at]
	g.lines[g.at] = rest
	length := calloutLength(g.ahead(), marker)
	if length == 0 && marker == "@" {
		g.lines[g.at] = whole
		return false
	}
	last := g.at + max(length-1, 0)
	if length > 0 {
		g.lines[last] = strings.TrimSuffix(strings.TrimRight(g.lines[last], " \t"), marker)
	}
	if length == 0 && rest == "" { // A lone "^" is kramdown's end of a block, which parts two lists.
		g.emit("", "<!---->", "")
	} else {
		g.begin(box{class: callouts[marker[0]], lastLine: last})
	}
	return true
}

var percentage = regexp.MustCompile(`\d%$`)

// calloutLength counts the lines up to a closing marker, and is 0 where there is none. The first line has lost its opening marker.
func calloutLength(lines []string, marker string) int {
	spansParagraphs := marker == "^" || lines[0] == ""
	for i, line := range lines {
		line = strings.TrimSpace(line)
		startsAnother := i > 0 && len(line) > 1 && strings.HasPrefix(line, marker)
		if startsAnother || line == "" && !spansParagraphs {
			return 0
		}
		if strings.HasSuffix(line, marker) && (i == 0 || !percentage.MatchString(line[max(len(line)-2, 0):])) {
			return i + 1
		}
	}
	return 0
}

func (g *govspeak) begin(b box) {
	g.endSteps()
	g.emit("", `<div class="`+b.class+`">`, "", b.heading, "")
	g.open = append(g.open, b)
}

func (g *govspeak) closeFrom(depth int) {
	for len(g.open) > depth {
		g.endSteps()
		g.emit("", "</div>", "")
		g.open = g.open[:len(g.open)-1]
	}
}

// endCallouts closes the callouts whose last line is before the current line.
func (g *govspeak) endCallouts() {
	for depth, b := range g.open {
		if b.closing == "" && b.lastLine < g.at {
			g.closeFrom(depth)
			return
		}
	}
}
