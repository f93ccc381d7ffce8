package story

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// The Publishing API gives an edition that has been unpublished with all its text. Only publication_state and unpublishing
// say what readers get in its place.

func isUnpublished(m members) bool {
	return strings.EqualFold(m.line("publication_state"), "unpublished")
}

// standInMembers are what the item that stands in for an unpublished edition keeps of it.
var standInMembers = strings.Fields("uuid id content_id base_path basePath locale routes public_updated_at lastModified")

// afterUnpublishing is the item that GOV.UK's content store has for an unpublished edition.
// An unpublishing that is missing, or of an unknown type, counts as "gone".
func afterUnpublishing(m members) *model.Document {
	unpublishing := m.object("unpublishing")
	explanation := orNull(unpublishing.Get("explanation"))
	item := rawjson.ObjectOf(m.Cut(standInMembers))
	switch strings.ToLower(unpublishing.line("type")) {
	case "withdrawal":
		at := orNull(unpublishing.Get("unpublished_at"))
		if isEmpty(explanation) && isEmpty(at) { // A notice with neither would not show.
			explanation = jsontext.Value(`"It is no longer current."`)
		}
		notice := fmt.Appendf(nil, `{"explanation":%s,"withdrawn_at":%s}`, explanation, at)
		item = m.Without("publication_state").With("withdrawn_notice", notice)
	case "redirect":
		item = item.Without("routes").With("schema_name", jsontext.Value(`"redirect"`)).With("redirects", redirectsOf(m, unpublishing))
	case "vanish", "substitute":
		item = item.With("schema_name", jsontext.Value(`"vanish"`))
	default:
		details := fmt.Appendf(nil, `{"explanation":%s,"alternative_path":%s}`, explanation, orNull(unpublishing.Get("alternative_path")))
		item = item.With("schema_name", jsontext.Value(`"gone"`)).With("details", details)
	}
	return &model.Document{Raw: item.Append(nil), Object: item}
}

// redirectsOf takes an unpublishing's own list. Without one, each of the edition's routes leads to the alternative_path.
func redirectsOf(edition, unpublishing members) jsontext.Value {
	if unpublishing.has("redirects") {
		return unpublishing.Get("redirects")
	}
	destination := rawjson.AppendString(nil, cmp.Or(unpublishing.Text("alternative_path"), unpublishing.Text("alternative_url")))
	own := rawjson.Object{}.With("path", rawjson.AppendString(nil, writtenPath(edition)))
	var redirects []jsontext.Value
	for _, route := range append([]members{{Object: own}}, edition.objects("routes")...) {
		redirects = append(redirects, route.With("destination", destination).With("segments_mode", jsontext.Value(`"ignore"`)).Append(nil))
	}
	return rawjson.Array(redirects)
}

func orNull(value jsontext.Value) jsontext.Value {
	if value == nil {
		return jsontext.Value("null")
	}
	return value
}
