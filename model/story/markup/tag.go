package markup

import (
	"iter"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Tag is a start tag of a body.
type Tag struct {
	// Name has no namespace. Where it is "", the element loses its tags and keeps its content.
	Name       string
	Attributes []html.Attribute
	// Class is a class that the caller sets. It is not sanitised.
	Class string
	// Drop leaves the element out with its content.
	Drop bool
	// IfEmpty is the text of an element that turns out to have no content, and Last writes the end of its content.
	IfEmpty string
	Last    func()

	// Empty is set, by Tags only, where the element has no content.
	Empty bool

	// written is the name in the source.
	written string
}

// Get is "" for an attribute that the tag does not have.
func (t *Tag) Get(name string) string {
	for _, attribute := range t.Attributes {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}

// LinkTo makes the element a link.
func (t *Tag) LinkTo(address string) {
	t.Name = "a"
	t.Attributes = []html.Attribute{{Key: "href", Val: address}}
}

// Tags yields the start tags of some HTML.
func Tags(source string) iter.Seq[*Tag] {
	return func(yield func(*Tag) bool) {
		tokens := html.NewTokenizer(strings.NewReader(source))
		for token := tokens.Next(); token != html.ErrorToken; {
			if token != html.StartTagToken && token != html.SelfClosingTagToken {
				token = tokens.Next()
				continue
			}
			tag := readTag(tokens, "")
			tag.Empty = token == html.SelfClosingTagToken
			tokens.NextIsNotRawText()
			token = tokens.Next()
			tag.Empty = tag.Empty || token == html.EndTagToken
			if !yield(&tag) {
				return
			}
		}
	}
}

// bareName returns the name of a tag that is only a lower-case name, as most tags are, or else "". It saves the tokenizer's copy.
func bareName(raw string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(raw, ">"), "<"), "/")
	for _, c := range []byte(name) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') {
			return ""
		}
	}
	return name
}

// nameOf reads an end tag, which is raw in the source.
func nameOf(tokens *html.Tokenizer, raw string) string {
	if name := bareName(raw); name != "" {
		return name
	}
	name, _ := tokens.TagName()
	return atom.String(name)
}

// readTag reads a start tag. raw is as it was written, or "".
func readTag(tokens *html.Tokenizer, raw string) Tag {
	if name := bareName(raw); name != "" {
		return Tag{Name: name, written: name}
	}
	name, more := tokens.TagName()
	tag := Tag{written: atom.String(name)}
	tag.Name = tag.written[strings.LastIndexByte(tag.written, ':')+1:]
	for more && len(tag.Attributes) < maxDepth {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		tag.Attributes = append(tag.Attributes, html.Attribute{Key: atom.String(key), Val: string(value)})
	}
	return tag
}
