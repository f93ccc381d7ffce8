package site

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Content is a document, a draft or a dependency's content. A member that is absent, or of another kind, reads as empty.
type Content struct{ rawjson.Object }

// ContentOf reads a JSON object. Anything else is empty.
func ContentOf(data []byte) Content {
	object, _ := rawjson.ParseObject(data)
	return Content{object}
}

// At follows a gjson path that starts with a member's name, without scanning the other members.
func (c Content) At(path string) gjson.Result {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		return gjson.GetBytes(c.Get(name), rest)
	}
	return gjson.ParseBytes(c.Get(name))
}

// Line is the first of the paths that holds text, as one line.
func (c Content) Line(paths ...string) string {
	for _, path := range paths {
		if text := Line(c.At(path).Str); text != "" {
			return text
		}
	}
	return ""
}

// Type is the content's type, or GOV.UK's document type.
func (c Content) Type() string { return c.Line("type", "document_type") }

// Title is plain text.
func (c Content) Title() string { return c.Line("title", "fields.headline", "webTitle", "headline") }

// Standfirst is plain text. The Guardian's is HTML, and loses its markup.
func (c Content) Standfirst() string {
	return cmp.Or(c.Line("standfirst", "description", "summary"), htmlText(c.Line("fields.standfirst", "fields.trailText")))
}

// Byline is plain text.
func (c Content) Byline() string { return c.Line("byline", "fields.byline") }

// Section is the section's id.
func (c Content) Section() string { return c.Line("sectionId") }

// Published is when the content was published, else last modified, else zero.
// Like every time here it keeps the publisher's offset, so that its day is the one that they wrote.
func (c Content) Published() time.Time {
	return c.Time("publishedDate", "webPublicationDate", "first_published_at", "lastModified", "public_updated_at")
}

// Modified is when the content last changed, or zero.
func (c Content) Modified() time.Time {
	return c.Time("public_updated_at", "lastModified", "fields.lastModified")
}

// Time is the first of the paths that holds a time, or zero.
func (c Content) Time(paths ...string) time.Time {
	for _, path := range paths {
		if t, ok := model.ParseTime(c.At(path).Str); ok {
			return t
		}
	}
	return time.Time{}
}

// Image is a picture. URL is http, https or a path.
type Image struct{ URL, Alt string }

// Image is the content's main picture, where it gives an address and not only a UUID.
func (c Content) Image() Image {
	for _, path := range []string{"image", "mainImage", "mainImage.members.0", "leadImages.0.image", "details.image", "featuredImage", "fields.thumbnail", "binaryUrl"} {
		found := c.At(path)
		address := strings.TrimSpace(cmp.Or(found.Str, found.Get("url").Str, found.Get("binaryUrl").Str))
		if lower := strings.ToLower(address); strings.HasPrefix(lower, "/") || strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") {
			if _, isReference := model.TrailingUUID(found.Str); !isReference || path == "binaryUrl" {
				return Image{address, Line(cmp.Or(found.Get("alt").Str, found.Get("alt_text").Str, found.Get("description").Str))}
			}
		}
	}
	return Image{}
}

// Body is HTML or Markdown, as the editor wrote it: see IsHTML. It does not include the parts.
func (c Content) Body() string {
	for _, path := range []string{"body", "bodyXML", "details.body", "fields.body"} {
		if body := bodyOf(c.At(path)); body != "" {
			return body
		}
	}
	var blocks strings.Builder
	for _, block := range c.At("blocks.body.#.bodyHtml").Array() {
		blocks.WriteString(block.Str)
	}
	return blocks.String()
}

// bodyOf also reads GOV.UK's list of one body in several formats.
func bodyOf(body gjson.Result) string {
	if body.IsArray() {
		return cmp.Or(body.Get(`#(content_type=="text/html").content`).Str, body.Get("0.content").Str)
	}
	return body.Str
}

// Part is one chapter of a guide.
type Part struct{ Slug, Title, Body string }

// Parts lists parts, or GOV.UK's details.parts.
func (c Content) Parts() (parts []Part) {
	for _, part := range slices.Concat(c.At("parts").Array(), c.At("details.parts").Array()) {
		if part.IsObject() {
			parts = append(parts, Part{Line(part.Get("slug").String()), Line(part.Get("title").Str), bodyOf(part.Get("body"))})
		}
	}
	return parts
}

// Tags lists the content's tags[] (strings, or their id), then the UUIDs of the annotations in a message's metadata, once each.
func (c Content) Tags(metadata []byte) (tags []string) {
	seen := map[string]bool{"": true}
	add := func(tag string) {
		if !seen[tag] {
			seen[tag], tags = true, append(tags, tag)
		}
	}
	for _, tag := range c.At("tags").Array() {
		add(Line(cmp.Or(tag.Str, tag.Get("id").Str)))
	}
	for _, topic := range Topics(metadata) {
		add(string(topic.UUID))
	}
	return tags
}

// Topic is an annotation. Either member may be empty.
type Topic struct {
	UUID  model.UUID
	Label string
}

// Topics reads a message's metadata. A concept that is annotated twice is listed once.
func Topics(metadata []byte) (topics []Topic) {
	seen := map[Topic]bool{{}: true}
	for _, annotation := range gjson.ParseBytes(metadata).Array() {
		thing := annotation.Get("thing")
		id, _ := model.TrailingUUID(cmp.Or(thing.Get("id").Str, thing.Get("uuid").Str))
		if topic := (Topic{id, Line(thing.Get("prefLabel").Str)}); !seen[topic] {
			seen[topic], topics = true, append(topics, topic)
		}
	}
	return topics
}
