package story

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// isPaid reads the FT's accessLevel and the Guardian's membershipAccess.
func isPaid(m members) bool {
	if m.has("accessLevel") && !strings.EqualFold(m.line("accessLevel"), "free") {
		return true
	}
	return m.has("membershipAccess") || m.has("fields.membershipAccess")
}

// freeMembers are what anyone may see of a paid story: its headline, standfirst and picture, and what names, dates and
// files it. The list says what stays, so that a member which a publisher adds later is kept back.
var freeMembers = strings.Fields(`
	uuid id content_id type types typeName schema_name document_type identifiers basePath base_path webUrl apiUrl
	routes redirects redirectTo aliasPaths channels accessLevel membershipAccess language locale no_index withdrawn_notice
	title headline webTitle standfirst byline alternativeTitles alternativeStandfirsts topper.headline topper.standfirst
	image mainImage leadImages featuredImage alternativeImages
	publishedDate firstPublishedDate lastModified webPublicationDate first_published_at public_updated_at updated_at
	sectionId sectionName section tags annotations isHosted links expanded_links dependencies
	details.image details.images details.first_public_at details.no_index details.withdrawn_notice
	fields.headline fields.standfirst fields.trailText fields.byline fields.bylineHtml fields.thumbnail fields.secureThumbnail
	fields.lang fields.membershipAccess fields.lastModified fields.firstPublicationDate fields.newspaperEditionDate
	fields.internalComposerCode fields.internalPageCode fields.internalContentCode`)

// pictureMembers are free too in a document that is itself a picture, or a set of pictures.
var (
	pictureTypes   = markup.Set("image imageset graphic")
	pictureMembers = strings.Fields("binaryUrl externalBinaryUrl members description caption copyright")
)

// withoutPaidText cuts a paid document down to what anyone may see.
func withoutPaidText(m members) *model.Document {
	paths := slices.Clone(freeMembers)
	if standfirstMember(m) != "" {
		paths = append(paths, standfirstMember(m))
	}
	if pictureTypes[strings.ToLower(formatOf(m).contentType(m))] {
		paths = append(paths, pictureMembers...)
	}
	free := rawjson.ObjectOf(m.Cut(paths))
	if picture := mainImageElement(m); picture != nil {
		free = free.With("blocks", slices.Concat(jsontext.Value(`{"main":{"elements":[`), picture, jsontext.Value(`]}}`)))
	}
	return &model.Document{Raw: free.Append(nil), Object: free}
}

// standfirstMember names the text that stands in for a missing standfirst. Beside a standfirst, such a text is part of the story.
func standfirstMember(m members) string {
	for _, name := range []string{"standfirst", "description", "summary", "descriptionXML"} {
		if m.line(name) != "" {
			return name
		}
	}
	return ""
}

// mainImageElement is a Guardian story's main picture, or nil.
func mainImageElement(m members) jsontext.Value {
	for _, element := range mainElements(m) {
		if element.kind == "image" {
			return element.whole.Append(nil)
		}
	}
	return nil
}

// PaidNotice says why a page has no more than its story's headline, standfirst and picture. It is "" for a story that is whole.
func (s *Story) PaidNotice() string {
	switch {
	case !s.IsKeptBack():
		return ""
	case !s.members.has("accessLevel"):
		return "The rest of this story is for members only."
	case strings.EqualFold(s.members.line("accessLevel"), "registered"):
		return "The rest of this story is for registered readers only."
	}
	return "The rest of this story is for subscribers only."
}

// IsKeptBack reports whether the story is paid for and has been read without its text.
func (s *Story) IsKeptBack() bool { return s.Paid && !s.showsPaidText }

// The members that say that a document is paid for, and that it is not on the website.
var (
	paidMarks    = []string{"accessLevel", "membershipAccess", "fields.membershipAccess"}
	channelMarks = []string{"channels.channelId", "channels.fields.isAvailable"}
)

// askForRestrictions adds to each view the marks without which a dependant's page could not tell that it must not show what
// the view takes: paid text, or the headline of a Guardian story that is not on the website.
func askForRestrictions(groups []model.Group) {
	for _, group := range groups {
		for i := range group.References {
			view := &group.References[i].View
			if slices.ContainsFunc(view.Fields, mayBePaid) {
				view.Fields = distinct(append(view.Fields, paidMarks...))
			}
			if slices.Contains(view.Fields, "webTitle") || slices.Contains(view.Fields, "fields.headline") {
				view.Fields = distinct(append(view.Fields, channelMarks...))
			}
		}
	}
}

func mayBePaid(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return !slices.Contains(freeMembers, path) && !slices.Contains(freeMembers, first)
}
