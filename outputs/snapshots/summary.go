package snapshots

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// maxSummaryBytes bounds a page of the list.
const maxSummaryBytes = 64 << 10

// summarise cuts a snapshot down to the summary's fields. If the result is too long, it leaves out the fields
// that take more than their share.
func (a *Archive) summarise(live *model.Message, draft *model.Document) jsontext.Value {
	message, preview := jsontext.Value("null"), jsontext.Value("null")
	if live != nil {
		members := a.wanted("live", live.Members)
		for i := range members {
			if members[i].Is("content") && live.Content != nil {
				members[i].Value = a.wanted("live.content", withStory(live.Content)).Append(nil)
			}
		}
		message = members.Append(nil)
	}
	if draft != nil {
		preview = a.wanted("preview", withStory(draft)).Append(nil)
	}
	whole := rawjson.Object{}.With("live", message).With("preview", preview)
	summary := whole.Cut(a.summaryFields)
	if len(summary) <= maxSummaryBytes {
		return summary
	}
	share := maxSummaryBytes / len(a.summaryFields)
	return whole.Cut(slices.DeleteFunc(slices.Clone(a.summaryFields), func(path string) bool {
		return len(whole.Cut([]string{path})) > share
	}))
}

// wanted drops the members of the object at a path that no field reaches, so that a long body is not scanned again.
func (a *Archive) wanted(path string, object rawjson.Object) (kept rawjson.Object) {
	for _, member := range object {
		own := path + "." + rawjson.Text(member.Name)
		if slices.ContainsFunc(a.summaryFields, func(field string) bool {
			return strings.HasPrefix(field, own) || strings.HasPrefix(own, field)
		}) {
			kept = append(kept, member)
		}
	}
	return kept
}

// withStory gives a document the title, type and byline that its format keeps in other members, so that one summary
// serves all formats.
func withStory(doc *model.Document) rawjson.Object {
	if doc.Get("title") != nil && doc.Get("type") != nil {
		return doc.Object
	}
	s := story.Of(&model.Message{Content: doc})
	object := doc.Object
	for _, member := range [][2]string{{"title", s.Title}, {"type", s.Type}, {"byline", s.Byline}} {
		if doc.Get(member[0]) == nil && member[1] != "" {
			object = object.With(member[0], rawjson.AppendString(nil, member[1]))
		}
	}
	return object
}
