package story

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// ftTree is a body in the FT's content-tree format, rewritten as the bodyXML that says the same.
type ftTree struct {
	xml strings.Builder
	// copies are the picture sets and clip sets that a full tree has expanded, as the FT's API would give them.
	copies []members
	// unshown are the types of the nodes that have nothing for a reader.
	unshown []string
	depth   int
}

// maxTreeDepth is deeper than the format nests.
const maxTreeDepth = 20

// bodyTreeOf converts a document's bodyTree. The result is empty for a document that also has a body or bodyXML.
func bodyTreeOf(m members) *ftTree {
	if m.Get("bodyTree") == nil || m.has("body") || m.has("bodyXML") {
		return new(ftTree)
	}
	return treeOf(m.object("bodyTree"))
}

func treeOf(root members) *ftTree {
	t := new(ftTree)
	if root.has("body") {
		root = root.object("body")
	}
	t.children(root)
	return t
}

// treeElements has the element of each type of node that only holds its children.
var treeElements = map[string]string{
	"paragraph": "p", "strong": "strong", "emphasis": "em", "strikethrough": "s", "subscript": "sub", "superscript": "sup", "break": "br",
	"thematic-break": "hr", "blockquote": "blockquote", "list-item": "li", "scrolly-heading": "h2",
	"table": "table", "table-caption": "caption", "table-header": "thead", "table-body": "tbody", "table-row": "tr",
}

// treeBoxes are the types of the nodes that stand apart from the text.
var treeBoxes = markup.Set("layout timeline in-numbers info-box info-pair carousel")

// treeContent are the types of the nodes that embed another document.
var treeContent = markup.Set("image-set scrolly-image layout-image clip-set video")

// treePlayers maps the node type of each other site's player to what it plays.
var treePlayers = map[string]string{"youtube-video": "video", "vimeo-video": "video", "acast-podcast": "podcast"}

func (t *ftTree) children(parent members) {
	t.depth++
	for _, value := range parent.list("children") {
		if t.depth > maxTreeDepth || t.xml.Len() > markup.MaxBytes {
			t.unshown = append(t.unshown, parent.line("type"))
			break
		}
		t.node(membersOf(value))
	}
	t.depth--
}

func (t *ftTree) node(n members) {
	kind, anchor := n.line("type"), n.line("fragmentIdentifier")
	if anchor != "" && kind != "heading" {
		t.element("div", nil, "id", anchor)
	}
	children := func() { t.children(n) }
	switch kind {
	case "text":
		t.xml.WriteString(html.EscapeString(bodyOf(n.Get("value"))))
	case "heading":
		t.element(either(n.line("level") == "label", "h3", "h2"), children, "id", anchor)
	case "link", "find-out-more-link":
		t.element("a", children, "href", n.line("url"), "title", n.line("title"))
	case "list":
		t.element(either(n.is("ordered", true), "ol", "ul"), children)
	case "table-cell":
		t.element(either(n.is("heading", true), "th", "td"), children, "colspan", n.code("columnSpan"), "rowspan", n.code("rowSpan"))
	case "table-footer":
		t.element("tfoot", func() { t.element("td", children, "colspan", strconv.Itoa(maxTreeColumns)) })
	default:
		if name := treeElements[kind]; name != "" {
			t.element(name, children)
		} else if !t.storyBlock(kind, n) && !t.embed(kind, n) {
			t.byShape(kind, n)
		}
	}
}

func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

// maxTreeColumns lets a table's footer span all its columns.
const maxTreeColumns = 100

// storyBlock writes a node whose text is in its own members and not in children. It reports false for any other type of node.
func (t *ftTree) storyBlock(kind string, n members) bool {
	switch kind {
	case "pullquote":
		t.element("pull-quote", func() {
			t.put("p", n.line("text"))
			t.put("pull-quote-source", n.line("source"))
		})
	case "big-number":
		t.element("big-number", func() {
			t.put("big-number-headline", n.code("number"))
			t.put("p", n.line("description"))
		})
	case "definition":
		t.put("dt", n.code("term"))
		t.put("dd", n.line("description"))
	case "recommended-list":
		t.element("recommended", func() {
			t.put("recommended-title", n.line("heading"))
			for _, recommended := range n.objects("children") {
				t.recommendation(recommended)
			}
		})
	case "recommended":
		t.element("recommended", func() {
			t.put("recommended-title", n.line("heading"))
			t.recommendation(n)
		})
	default:
		return false
	}
	return true
}

// recommendation is a link, which takes its target's title unless the editor has written one.
func (t *ftTree) recommendation(n members) {
	title := func() { t.xml.WriteString(html.EscapeString(n.line("teaserTitleOverride"))) }
	t.element("p", func() { t.element("content", title, "id", n.line("id"), "title", n.line("teaser.title")) })
}

// embed writes a node that stands for a picture, a recording or another site's player. It reports false for any other type of node.
func (t *ftTree) embed(kind string, n members) bool {
	id := n.code("id")
	switch {
	case kind == "layout-image" && markup.IsAddress(id):
		t.element("img", nil, "src", id, "alt", n.line("alt"), "longdesc", n.line("caption"), "data-copyright", n.line("credit"))
	case treeContent[kind]:
		if _, isReference := model.TrailingUUID(id); !isReference {
			t.put("p", joined(" ", n.line("caption"), n.line("credit")))
		}
		t.keepCopy(n)
		t.element("content", nil, "id", id, "data-embedded", "true")
	case kind == "flourish":
		t.element("img", nil, "src", n.line("fallbackImage.url"), "alt", n.line("description"))
		t.element("p", func() {
			t.element("content", nil,
				"id", id, "data-asset-type", kind, "data-flourish-type", n.line("flourishType"), "alt", n.line("description"))
		})
	case kind == "tweet" && n.has("html"):
		t.element("div", func() { t.xml.WriteString(string(sanitised(n.text("html")))) })
	case kind == "tweet", treePlayers[kind] != "":
		t.element("p", func() {
			t.element("a", nil,
				"href", cmp.Or(n.line("url"), id), "data-asset-type", cmp.Or(treePlayers[kind], kind), "data-embedded", "true")
		})
	default:
		return false
	}
	return true
}

// keepCopy gives a node's expanded picture or clips the shape of a set with members.
func (t *ftTree) keepCopy(n members) {
	member := n.Get("clips")
	if picture := n.object("picture"); picture.Object != nil {
		image := picture.object("fallbackImage")
		if !image.has("url") {
			image = picture.first("images")
		}
		member = rawjson.Array([]jsontext.Value{append(image.Object, picture.Without("images")...).Append(nil)})
	}
	if _, isReference := model.TrailingUUID(n.line("id")); isReference && member != nil {
		t.copies = append(t.copies, members{Object: n.With("members", member)})
	}
}

// byShape writes a node that groups others under a title, and is the rule for a type that is not known.
func (t *ftTree) byShape(kind string, n members) {
	if !n.has("children") && n.line("title", "heading", "text", "description", "url") == "" {
		t.unshown = append(t.unshown, kind)
		return
	}
	t.element(either(treeBoxes[kind], "info-box", "div"), func() {
		t.put(markup.Heading(2+t.depth), n.line("title", "heading"))
		for _, name := range []string{"standfirst", "text", "copy", "description", "additionalInfo"} {
			t.put("p", n.line(name))
		}
		t.children(n)
		if address := n.line("url"); markup.IsAddress(address) {
			t.element("p", func() { t.put("a", address, "href", address) })
		}
	})
}

// element writes an element. attributes alternates names and values, and content may be nil.
func (t *ftTree) element(name string, content func(), attributes ...string) {
	t.xml.WriteString("<" + name)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			fmt.Fprintf(&t.xml, ` %s="%s"`, pair[0], html.EscapeString(pair[1]))
		}
	}
	t.xml.WriteString(">")
	if content != nil {
		content()
	}
	t.xml.WriteString("</" + name + ">")
}

func (t *ftTree) put(name, text string, attributes ...string) {
	if text != "" {
		t.element(name, func() { t.xml.WriteString(html.EscapeString(text)) }, attributes...)
	}
}

// tree writes a body, and reports the nodes that it cannot show.
func (b ftBody) tree(t *ftTree) {
	b.HTML(t.xml.String())
	for _, kind := range t.unshown {
		b.Report("a node of bodyTree of the type %.40q cannot be shown", kind)
	}
}

// textOrTree writes a member, such as a transcript, that the FT sends as HTML or as a tree.
func (b ftBody) textOrTree(m members, paths ...string) {
	for _, path := range paths {
		if m.at(path).Kind() == '{' {
			b.tree(treeOf(m.object(path)))
			return
		}
	}
	b.prose(m.text(paths...))
}
