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

// jsonLine has a member's name, with its indentation, apart from the rest.
type jsonLine struct{ Name, Rest string }

// viewOf leaves out the parts that are empty.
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

// indent goes token by token, since indenting deep nesting whole could take a hundred times its size.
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
