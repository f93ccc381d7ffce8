package markup

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

// CommonMark takes any tag for HTML, and all that follows one up to a blank line, or after <script> up to the end.
// This file narrows that to what writers mean.

// IsAllHTML reports whether a body is HTML, as against Markdown, which may start with a tag too: a picture, say.
// Such Markdown has text outside all elements.
func IsAllHTML(body string) bool {
	if !IsHTML(body) {
		return false
	}
	start := strings.TrimLeft(body, " \t\r\n\uFEFF")
	first, _ := leadingTag([]byte(start[:min(len(start), 50)]))
	if !isInLine(first) && !hasBareLine(body) {
		return true
	}
	return !hasTextOutsideElements(body)
}

func isInLine(name string) bool { return kinds[name] == inline || name == "img" || name == "br" }

// hasBareLine reports whether any line starts with something other than a tag. It spares most HTML a second pass.
func hasBareLine(body string) bool {
	for line := range strings.Lines(body) {
		if !strings.ContainsRune("< \t\r\n", rune(line[0])) {
			return true
		}
	}
	return false
}

func hasTextOutsideElements(body string) bool {
	tokens := html.NewTokenizer(strings.NewReader(strings.TrimPrefix(body, "\uFEFF")))
	tokens.AllowCDATA(true)
	depth := 0
	for token := tokens.Next(); token != html.ErrorToken; token = tokens.Next() {
		switch token {
		case html.StartTagToken:
			if name, _ := tokens.TagName(); !voids[string(name)] {
				depth++
			}
		case html.EndTagToken:
			depth = max(depth-1, 0)
		case html.TextToken:
			raw := bytes.TrimSpace(tokens.Raw())
			if depth == 0 && len(raw) > 0 && !bytes.HasPrefix(raw, []byte("<![CDATA[")) {
				return true
			}
		default:
		}
	}
	return false
}

var tagStart = regexp.MustCompile(`^ {0,3}<(/?)([a-zA-Z][a-zA-Z0-9:-]{0,40})`)

// leadingTag gives the name, in lower case, of the tag that starts a text, or "".
func leadingTag(text []byte) (name string, isEnd bool) {
	match := tagStart.FindSubmatch(text[:min(len(text), 50)])
	if match == nil {
		return "", false
	}
	return strings.ToLower(string(match[2])), len(match[1]) > 0
}

// rawBlocks is goldmark's parser of HTML blocks. It leaves a line that starts with a picture, or with a tag that is only
// mentioned, to a paragraph, and ends a block where its first element ends.
type rawBlocks struct{ parser.BlockParser }

// rawBlockState is what rawBlocks knows of one source.
type rawBlockState struct {
	endTags
	// lastCommentEnd is the offset of the last "-->", or -1.
	lastCommentEnd int
	// name is the element that starts the open block, and depth counts the open elements with that name.
	name  string
	depth int
}

var rawBlockKey = parser.NewContextKey()

func newRawBlockState(source string) *rawBlockState {
	return &rawBlockState{endTags: endTags{source: source}, lastCommentEnd: strings.LastIndex(source, "-->")}
}

func (b rawBlocks) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	state := pc.Get(rawBlockKey).(*rawBlockState)
	line, segment := reader.PeekLine()
	name, isEnd := leadingTag(line)
	isUnclosed := (IsUnseen(name) || name == "pre") && !state.follows(name, segment.Start)
	isOpenComment := name == "" && bytes.Contains(line, []byte("<!--")) && state.lastCommentEnd < segment.Start
	if isUnclosed || isOpenComment || name == "img" || name == "br" {
		return nil, parser.NoChildren
	}
	node, next := b.BlockParser.Open(parent, reader, pc)
	state.name, state.depth = name, 0
	if !isEnd && !voids[name] {
		state.count(line)
	}
	return node, next
}

func (b rawBlocks) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	state := pc.Get(rawBlockKey).(*rawBlockState)
	line, _ := reader.PeekLine()
	isTag := bytes.HasPrefix(bytes.TrimSpace(line), []byte("<"))
	if state.name != "" && state.depth <= 0 && !isTag {
		return parser.Close
	}
	if state.name != "" && state.depth <= 0 {
		state.name, _ = leadingTag(bytes.TrimSpace(line))
		state.depth = 0
	}
	if !voids[state.name] {
		state.count(line)
	}
	return b.BlockParser.Continue(node, reader, pc)
}

func (s *rawBlockState) count(line []byte) {
	line = bytes.ToLower(line)
	for _, after := range []string{">", " ", "\n"} {
		s.depth += bytes.Count(line, []byte("<"+s.name+after)) - bytes.Count(line, []byte("</"+s.name+after))
	}
}

// showMentionedTags turns into text the tags within paragraphs that a writer only mentions, as in "a <script> tag" or "List<String>".
func (w *Writer) showMentionedTags(document ast.Node, source []byte, ends *endTags) {
	// unpaired are the tags of the current block whose elements would hide their content, and that no other tag has matched yet.
	var unpaired, mentioned []*ast.RawHTML
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // The function never fails.
		if node.Type() == ast.TypeBlock {
			mentioned, unpaired = append(mentioned, unpaired...), nil
		}
		tag, isTag := node.(*ast.RawHTML)
		if !isTag || !entering {
			return ast.WalkContinue, nil
		}
		written := tag.Segments.Value(source)
		name, isEnd := leadingTag(written)
		switch {
		case bytes.HasSuffix(written, []byte("/>")) || name == "iframe" && bytes.Contains(written, []byte("src")):
		case IsUnseen(name) && isEnd:
			unpaired, mentioned = w.pairEndTag(tag, unpaired, mentioned, source)
		case IsUnseen(name):
			unpaired = append(unpaired, tag)
		case isBareTag(name, written) && !ends.follows(name, tag.Segments.At(0).Start):
			mentioned = append(mentioned, tag)
		}
		return ast.WalkContinue, nil
	})
	for _, tag := range mentioned {
		tag.Parent().ReplaceChild(tag.Parent(), tag, ast.NewString(tag.Segments.Value(source)))
	}
}

// pairEndTag matches an end tag with the last unpaired tag. An end tag that does not match counts as mentioned.
func (w *Writer) pairEndTag(end *ast.RawHTML, unpaired, mentioned []*ast.RawHTML, source []byte) (_, _ []*ast.RawHTML) {
	name, _ := leadingTag(end.Segments.Value(source))
	if len(unpaired) > 0 {
		if opened, _ := leadingTag(unpaired[len(unpaired)-1].Segments.Value(source)); opened == name {
			w.Report("a paragraph's <%s> is left out with its content; put it in backticks to show it", name)
			return unpaired[:len(unpaired)-1], mentioned
		}
	}
	if name == "iframe" {
		return unpaired, mentioned
	}
	return unpaired, append(mentioned, end)
}

// isBareTag reports whether a tag has no attributes, and would need an end tag if it were an element.
func isBareTag(name string, written []byte) bool {
	return len(written) == len(name)+len("<>") && !voids[name] && !impliedEnd[name]
}
