package current

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// Row is what the table knows of a document without reading its message.
type Row struct {
	UUID model.UUID
	// Change is the row's place in the order of changes, and 0 where the document has no row.
	Change  int64
	Version int64
	// Size is the length of the message's record, uncompressed.
	Size    int64
	Deleted bool
	// Edited is set where a removal has changed the message, so that it is a stand-in which no topic has.
	Edited bool
	// Partial is set where the message has been stored without its internalContent.
	Partial bool
	// Shown is empty in the rows that Table.Changes lists.
	Shown Shown

	// types has a line for each type that the document has had, in lower case. The last line is the present type.
	types string
}

// maxTypes and maxTypeRunes keep a row's types small enough for PostgreSQL's index.
const maxTypes, maxTypeRunes = 6, 100

func typeKey(name string) string {
	return fmt.Sprintf("%.*s", maxTypeRunes, strings.ToLower(strings.TrimSpace(model.OneLine(name))))
}

// HasType reports whether the message is of a type, or is the delete of a document that has had it.
func (r Row) HasType(name string) bool {
	types := strings.Split(r.types, "\n")
	if !r.Deleted {
		types = types[len(types)-1:]
	}
	return slices.Contains(types, typeKey(name))
}

// inheritTypes puts the types of a document's earlier row before the row's own.
func (r *Row) inheritTypes(earlier Row) {
	switch {
	case r.Deleted && r.types == "": // A delete that stands in for a removed message has that message's type.
		r.types = earlier.types
	case earlier.types != "" && earlier.types != r.types:
		types := slices.DeleteFunc(strings.Split(earlier.types, "\n"), func(name string) bool { return name == r.types })
		types = append(types, r.types)
		r.types = strings.Join(types[max(len(types)-maxTypes, 0):], "\n")
	}
}

// Message is a row with its message.
type Message struct {
	*model.Message
	Row Row
	// Removed is what has been removed of the document itself.
	Removed store.Removed
	// Removes is set by Table.Add where the message takes back something that the document's earlier message showed.
	Removes bool
}

// stored is a row as it is written.
type stored struct {
	Row
	// awaits is set for an edited row that the document's next message must replace: see Table.Unreplaced.
	awaits bool
	// packed is the record, with its envelope, compressed.
	packed []byte
}

// storedOf makes the row for a message and its record.
func storedOf(message *model.Message, record []byte) stored {
	row := Row{UUID: message.UUID, Version: message.Version, Size: int64(len(record)), Deleted: message.Deleted, Shown: shownBy(message)}
	if message.Content != nil {
		row.types = typeKey(story.Type(message.Content))
	}
	return stored{Row: row, packed: buffers.Compress(record)}
}

// partialOf is storedOf with the message's internalContent set to null.
func partialOf(message *model.Message) stored {
	headers := message.Headers.Append(make([]byte, 0, len(message.Body)-len(message.InternalContent)+1<<10))
	row := storedOf(message, message.Members.With("internalContent", []byte("null")).Append(headers))
	row.Partial = !message.Deleted
	return row
}

func hasInternalContent(message *model.Message) bool { return !rawjson.IsNull(message.InternalContent) }

func (s stored) record() ([]byte, error) {
	record, err := s2.Decode(nil, s.packed)
	if err != nil {
		return nil, fmt.Errorf("the stored message of %s is damaged: %w", s.UUID, err)
	}
	return record, nil
}

func (s stored) message() (*model.Message, error) {
	record, err := s.record()
	if err != nil {
		return nil, err
	}
	return model.ParseMessage(record)
}
