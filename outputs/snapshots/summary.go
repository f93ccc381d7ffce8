package snapshots

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// maxSummaryBytes bounds a page of the list.
const maxSummaryBytes = 64 << 10

// summarise cuts a snapshot to the summary's fields. Where that is too long, it leaves out those that take more than their share.
func (a *Archive) summarise(live jsontext.Value, draft *model.Document) jsontext.Value {
	message := rawjson.ObjectOf(live)
	content := &model.Document{Object: rawjson.ObjectOf(message.Get("content"))}
	named := withStory(content)
	if named != nil {
		live = message.With("content", named).Append(nil)
	}
	preview := jsontext.Value("null")
	if draft != nil {
		preview = draft.Raw
	}
	named = withStory(draft)
	if named != nil {
		preview = named
	}
	whole := rawjson.Object{}.With("live", live).With("preview", preview)
	summary := whole.Cut(a.summaryFields)
	if len(summary) <= maxSummaryBytes {
		return summary
	}
	share := maxSummaryBytes / len(a.summaryFields)
	return whole.Cut(slices.DeleteFunc(slices.Clone(a.summaryFields), func(path string) bool { return len(whole.Cut([]string{path})) > share }))
}

// withStory gives a document the title, type and byline that its format keeps in other members, so that one summary
// serves all formats. It is nil where there is nothing to add.
func withStory(doc *model.Document) jsontext.Value {
	if doc == nil || doc.Get("title") != nil && doc.Get("type") != nil {
		return nil
	}
	s := story.Of(&model.Message{Content: doc})
	object := doc.Object
	for _, member := range [][2]string{{"title", s.Title}, {"type", s.Type}, {"byline", s.Byline}} {
		if doc.Get(member[0]) == nil && member[1] != "" {
			object = object.With(member[0], rawjson.AppendString(nil, member[1]))
		}
	}
	if len(object) == len(doc.Object) {
		return nil
	}
	return object.Append(nil)
}
