package markup

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Govspeak is built on kramdown. This file has the parts of that dialect which Markdown lacks.

var (
	extensionBlock = regexp.MustCompile(`(?s)\{::(comment|nomarkdown)(?:\s[^{}]*[^{}/]|\s)?\}(.*?)\{:/(?:comment|nomarkdown)?\}`)
	// markdownElement matches the start tag of a block whose content is to be read as Markdown.
	markdownElement = regexp.MustCompile(`(?i)<(div|p|li|dd|td|th|section|aside|blockquote|details|figure|figcaption|address)\s[^<>]*` +
		`\bmarkdown\s*=\s*["']?(?:1|block|span)\b[^<>]*>[ \t\n]*`)
	// literalMarks writes the characters that Markdown and govspeak read as entities, which they do not.
	literalMarks = strings.NewReplacer("*", "&#42;", "_", "&#95;", "[", "&#91;", "`", "&#96;", `\`, "&#92;", "{", "&#123;", "|", "&#124;",
		"$", "&#36;", "\n#", "\n&#35;", "\n-", "\n&#45;", "\n^", "\n&#94;", "\n%", "\n&#37;")
)

// applyExtensions drops comments, keeps {::nomarkdown} text as it is, and opens the elements that ask for it to Markdown.
func applyExtensions(source string) string {
	if strings.Contains(source, "{::") {
		source = extensionBlock.ReplaceAllStringFunc(source, func(block string) string {
			match := extensionBlock.FindStringSubmatch(block)
			if match[1] == "comment" {
				return ""
			}
			return literalMarks.Replace(match[2])
		})
	}
	if strings.Contains(source, "markdown") {
		source = markdownElement.ReplaceAllStringFunc(source, func(tag string) string { return strings.TrimSpace(tag) + "\n\n" })
	}
	return source
}

var (
	attributeList = regexp.MustCompile(`\{:[^{}]*\}|\{barchart[^{}]*\}`)
	listedID      = regexp.MustCompile(`(?:^\{:|\s)(?:\.[\w-]+)*(?:#|id=["'])([A-Za-z][\w:-]*)`)
	headingID     = regexp.MustCompile(`[ \t]\{#([\pL_:][\pL\pN_:.-]*)\}$`)
)

// idIn is the id that a list of attributes gives, such as {:#fees .wide}, or "".
func idIn(list string) string {
	if match := listedID.FindStringSubmatch(list); match != nil {
		return match[1]
	}
	return ""
}

// isAttributeList reports whether a trimmed line gives attributes to the block before or after it.
func isAttributeList(line string) bool {
	return strings.HasPrefix(line, "{:") && strings.IndexByte(line, '}') == len(line)-1
}

// withoutAttributeLists drops kramdown's lists of attributes, and leaves an anchor in place of a list that has an id.
func withoutAttributeLists(text string) string {
	return attributeList.ReplaceAllStringFunc(text, func(list string) string {
		if id := idIn(list); id != "" {
			return `<span id="` + id + `"></span>`
		}
		return ""
	})
}

// An editor's own id for a heading reaches headingIDs as a comment at the end of the heading's text.
const ownIDStart, ownIDEnd = "<!--id ", "-->"

func withOwnID(heading, id string) string { return heading + ownIDStart + id + ownIDEnd }

// headingIDs gives headings the ids that kramdown does, which links within a page and from other sites rely on.
// It counts the repeats of each id.
type headingIDs map[string]int

// Generate implements parser.IDs.
func (used headingIDs) Generate(heading []byte, _ ast.NodeKind) []byte {
	text := strings.TrimSpace(string(heading))
	if at := strings.LastIndex(text, ownIDStart); at >= 0 && strings.HasSuffix(text, ownIDEnd) {
		return []byte(strings.TrimSuffix(text[at+len(ownIDStart):], ownIDEnd))
	}
	id := slugOf(text)
	repeats := used[id]
	used[id]++
	if repeats > 0 {
		id += "-" + strconv.Itoa(repeats)
	}
	return []byte(id)
}

// Put implements parser.IDs. kramdown does not count an editor's own ids.
func (headingIDs) Put([]byte) {}

// slugOf starts at the first letter of the English alphabet, and keeps only those letters, digits and hyphens. A space is a hyphen.
func slugOf(heading string) string {
	var slug []byte
	for _, c := range []byte(heading) {
		switch lower := c | 0x20; {
		case lower >= 'a' && lower <= 'z':
			slug = append(slug, lower)
		case len(slug) == 0:
		case c == ' ' || c == '-':
			slug = append(slug, '-')
		case c >= '0' && c <= '9':
			slug = append(slug, c)
		}
	}
	if len(slug) == 0 {
		return "section"
	}
	return string(slug)
}
