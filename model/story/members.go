package story

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

const (
	// maxLineBytes bounds a title or a caption, and maxElements a list. Nobody reads more, and memory stays near a document's size.
	maxLineBytes = 64 << 10
	maxElements  = 20_000
)

// members is a JSON object that is read by dotted paths. What is absent, or of another kind, reads as empty.
type members struct {
	rawjson.Object
	// nested has the large members that have been split already.
	nested map[string]members
}

func membersOf(value jsontext.Value) members { return members{Object: rawjson.ObjectOf(value)} }

func topOf(doc *model.Document) members {
	if doc == nil {
		return members{}
	}
	return members{Object: doc.Object}
}

// split returns the object with some of its members parsed in advance, so that later look-ups do not scan them again.
func (m members) split(names ...string) members {
	nested := make(map[string]members, len(names))
	for _, name := range names {
		nested[name] = m.object(name)
	}
	return members{m.Object, nested}
}

func (m members) object(path string) members {
	if known, ok := m.nested[path]; ok {
		return known
	}
	return membersOf(m.at(path))
}

func (m members) at(path string) jsontext.Value {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		return m.object(name).at(rest)
	}
	return m.Get(name)
}

// has reports whether a member has a value that is not null or empty.
func (m members) has(path string) bool { return !isEmpty(m.at(path)) }

func isEmpty(value jsontext.Value) bool {
	return rawjson.IsNull(value) || len(bytes.Trim(value, "[]{}\" \t\r\n")) == 0
}

// line returns the first text among some paths, as one line. It decodes HTML entities, which publishers leave in such texts.
func (m members) line(paths ...string) string { return unescaped(m.source(paths...)) }

func unescaped(line string) string {
	if !strings.Contains(line, "&") {
		return line
	}
	return markup.Line(markup.Unescape(line))
}

// plain is line for a text that may be HTML.
func (m members) plain(paths ...string) string { return plain(m.source(paths...)) }

// source is line with its entities as they are, for a text that is to be read as HTML.
func (m members) source(paths ...string) string {
	for _, path := range paths {
		line := markup.Line(textOf(m.at(path), maxLineBytes))
		if line != "" {
			return line
		}
	}
	return ""
}

// code is a text or a number, as it is written.
func (m members) code(path string) string { return scalarOf(m.at(path)) }

// text returns the first text among some paths that is not blank, with its line breaks.
func (m members) text(paths ...string) string {
	for _, path := range paths {
		text := bodyOf(m.at(path))
		if strings.TrimSpace(text) != "" {
			return text
		}
	}
	return ""
}

// is reports whether a flag has a value. The Guardian also sends flags as strings.
func (m members) is(path string, value bool) bool {
	written := string(bytes.Trim(m.at(path), `" `))
	return value && strings.EqualFold(written, "true") || !value && strings.EqualFold(written, "false")
}

// time returns the first time among some paths. It keeps the publisher's offset, so that the day is the day that they wrote.
func (m members) time(paths ...string) time.Time {
	for _, path := range paths {
		written := writtenTime(m.at(path))
		if written == "" {
			continue
		}
		t, ok := model.ParseTime(written)
		if ok {
			return t
		}
	}
	return time.Time{}
}

func writtenTime(value jsontext.Value) string {
	return cmp.Or(textOf(value, 100), membersOf(value).Text("iso8601")) // The Guardian's Thrift has it in an object.
}

// list returns the list at a path. A single value counts as a list of one.
func (m members) list(path string) []jsontext.Value { return listOf(m.at(path)) }

func (m members) objects(path string) (objects []members) {
	for _, value := range m.list(path) {
		if value.Kind() == '{' {
			objects = append(objects, membersOf(value))
		}
	}
	return objects
}

// allObjects joins the lists of all members.
func (m members) allObjects() (objects []members) {
	for i := 0; i < len(m.Object) && len(objects) < maxElements; i++ {
		for _, value := range listOf(m.Object[i].Value) {
			objects = append(objects, membersOf(value))
		}
	}
	return objects
}

// first is a list's first object.
func (m members) first(path string) members {
	for _, value := range m.list(path) {
		return membersOf(value)
	}
	return members{}
}

// lines collects the texts and numbers at some paths, alone or in lists.
func (m members) lines(paths ...string) (lines []string) {
	for _, path := range paths {
		for _, value := range m.list(path) {
			lines = appendSome(lines, unescaped(scalarOf(value)))
		}
	}
	return lines
}

func listOf(value jsontext.Value) (list []jsontext.Value) {
	if value.Kind() != '[' || bytes.Count(value, []byte(",")) < 10*maxElements {
		list = rawjson.List(value)
		return list[:min(len(list), maxElements)]
	}
	// The whole list could take many times the memory of its text.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return nil
	}
	for len(list) < maxElements && decoder.PeekKind() != ']' {
		element, err := decoder.ReadValue()
		if err != nil {
			break
		}
		end := int(decoder.InputOffset())
		list = append(list, value[end-len(element):end])
	}
	return list
}

// textOf returns a string's text, cut off at about limit bytes. It returns "" for any other value.
func textOf(value jsontext.Value, limit int) string {
	if value.Kind() != '"' {
		return ""
	} else if len(value) <= limit {
		return rawjson.Text(value)
	}
	cut := bytes.TrimRight(value[:limit], `\`) // An escape that is cut in two is lost with what follows it.
	text, _ := jsontext.AppendUnquote(nil, append(cut[:len(cut):len(cut)], '"'))
	return strings.ToValidUTF8(string(text), "")
}

// bodyOf returns a body's text, cut off a little past what a page can hold. From GOV.UK's list of one body in
// several formats, it prefers HTML.
func bodyOf(value jsontext.Value) string {
	if value.Kind() == '[' {
		value, _ = rendition(value)
	}
	return textOf(value, markup.MaxBytes*5/4)
}

// rendition picks from a list of one body in several formats. It is nil for any other value.
func rendition(value jsontext.Value) (content jsontext.Value, isHTML bool) {
	if value.Kind() != '[' || !bytes.Contains(value, []byte(`"content_type"`)) {
		return nil, false
	}
	for _, element := range listOf(value) {
		m := membersOf(element)
		if m.Get("content").Kind() != '"' || m.Get("content_type") == nil {
			return nil, false
		}
		if strings.HasPrefix(strings.ToLower(m.line("content_type")), "text/html") && m.has("content") {
			return m.Get("content"), true
		} else if len(content) <= len(`""`) {
			content = m.Get("content")
		}
	}
	return content, false
}

func scalarOf(value jsontext.Value) string {
	if value.Kind() == '0' {
		return string(value)
	}
	return markup.Line(textOf(value, maxLineBytes))
}

// appendSome appends a value, unless it is the zero value.
func appendSome[T comparable](list []T, value T) []T {
	var empty T
	if value == empty {
		return list
	}
	return append(list, value)
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	var some []string
	for _, part := range parts {
		some = appendSome(some, part)
	}
	return strings.Join(some, separator)
}

// humanised turns a code such as "cook-time" into "Cook time".
func humanised(code string) string {
	words := markup.Line(strings.NewReplacer("_", " ", "-", " ").Replace(code))
	if words == "" || words[0] < 'a' || words[0] > 'z' {
		return words
	}
	return strings.ToUpper(words[:1]) + words[1:]
}
