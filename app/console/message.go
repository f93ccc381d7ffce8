package console

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// shownBytes bounds each part of a message on a page, where escaping can make it five times as long.
const shownBytes = 64 << 10

type messageView struct {
	Headers model.Headers
	Version int64
	Trigger model.Trigger
	Deleted bool
	Parts   []messagePart
}

type messagePart struct {
	Name  string
	Bytes int
	Lines []jsonLine
	// Cut is set where the lines are only the part's beginning.
	Cut bool
}

// jsonLine is a line of indented JSON. Name has the indentation and the member's name, if there is one.
type jsonLine struct{ Name, Rest string }

// viewOf prepares a message for its template, and leaves out the empty parts.
func viewOf(message *model.Message) *messageView {
	view := &messageView{Headers: message.Headers, Version: message.Version, Trigger: message.Trigger, Deleted: message.Deleted}
	body, _ := rawjson.ParseObject(message.Body) // It has been parsed before.
	for _, name := range []string{"content", "internalContent", "metadata", "dependencies", "recipes", "recipeErrors"} {
		if value := body.Get(name); len(value) > len("null") {
			part := messagePart{Name: name, Bytes: len(value)}
			part.Lines, part.Cut = indent(value)
			view.Parts = append(view.Parts, part)
		}
	}
	return view
}

var memberName = regexp.MustCompile(`^ *"(?:[^"\\]|\\.)*":`)

// indent returns the first shownBytes of a value's indented form. It works token by token, since a deeply nested value could grow a
// hundredfold if it were indented whole.
func indent(value jsontext.Value) (lines []jsonLine, cut bool) {
	var out bytes.Buffer
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(value), lenient), jsontext.NewEncoder(&out, lenient, jsontext.WithIndent("  "))
	cut = true
	for out.Len() <= shownBytes {
		token, err := decoder.ReadToken()
		if err != nil {
			cut = !errors.Is(err, io.EOF)
			break
		}
		if err := encoder.WriteToken(token); err != nil {
			break
		}
	}
	for line := range strings.Lines(strings.ToValidUTF8(string(out.Next(shownBytes)), "")) {
		name := memberName.FindString(line)
		lines = append(lines, jsonLine{name, line[len(name):]})
	}
	return lines, cut
}
