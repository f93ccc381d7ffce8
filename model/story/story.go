// Package story reads a document in any format as one Story, and does no I/O.
//
// The functions of formats.go answer the core's questions about a document. Of gives what lists need, and Story.Page
// all that a reader sees. Each format has one reader, which formats.go lists.
package story

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// The values of Story.Status. Outputs store them, and answer with them as HTTP statuses.
const (
	StatusPage     = 200
	StatusRedirect = 301
	StatusVanished = 404
	StatusGone     = 410
)

// Story is a message as every output reads it. It does not change, and goroutines may share it.
type Story struct {
	Message *model.Message
	// Content is the part of the message's content that readers may see, and nil where the message has none.
	Content *model.Document
	Hold    Hold
	// OffSite is set for a public story that is published elsewhere only, such as in an app. It has recipes, and no page.
	OffSite bool
	// Paid is set for a story for subscribers or members, whether or not its text is kept back.
	Paid bool

	Type, Title, Byline string
	// Standfirst is plain text.
	Standfirst string
	// Section is an id. Language is a BCP 47 tag, or "".
	Section, Language, WebURL string
	// Published is the story's one date, for its page, lists and date filters. It has the publisher's offset, which decides
	// its day. Modified is zero where the document does not say: see Updated.
	Published, Modified time.Time
	// Path is "" where PathError says why.
	Path      string
	PathError error

	// Status says whether the document is a page, or stands where a page was. It is one of the Status constants.
	Status int
	Routes []Route

	members members
	format  format
	// showsPaidText also covers the story's targets.
	showsPaidText bool
	// picture is the main picture, if the document itself has its address.
	picture Picture
	// ownTopics are the topics that the format's reader has found.
	ownTopics []Topic
	targets   func() *targets
	tagging   func() ([]string, []Topic)
	links     func() govukLinks

	composing sync.Mutex
	page      *Page
}

// Topic is a tag or an annotation. Tag is "" where it has no id.
type Topic struct{ Title, Tag string }

// Picture has a URL that is http, https or a path. The rest is plain text.
type Picture struct{ URL, Alt, Caption, Credit string }

// Route is a path that a document answers for. With a Destination it redirects.
type Route struct {
	Path, Destination string
	// Prefix covers the paths beneath. Preserve hands the rest of the address on to the destination.
	Prefix, Preserve bool
}

// Of reads what lists need, and leaves the rest until it is asked for.
// Of a paid story, and of a paid target, it reads only what anyone may see.
func Of(message *model.Message) *Story { return read(&Story{Message: message}) }

// Whole is Of with paid text, for a site that has its own paywall.
func Whole(message *model.Message) *Story { return read(&Story{Message: message, showsPaidText: true}) }

// Preview is Whole for an editor: it reads a draft or a scheduled story as if that had been published.
func Preview(message *model.Message) *Story {
	s := Whole(message)
	if s.Hold.Kind == Draft || s.Hold.Kind == Scheduled || s.Hold.Kind == NotLive {
		s.Hold = Hold{}
	}
	return s
}

func read(s *Story) *Story {
	message := s.Message
	s.targets = sync.OnceValue(s.readTargets)
	s.tagging = sync.OnceValues(s.readTags)
	s.links = sync.OnceValue(func() govukLinks { return linksOf(s.members) })
	if !message.Deleted {
		s.Content = Public(message.Content)
	}
	m := topOf(s.Content).split("fields", "details")
	s.members, s.format = m, formatOf(m)
	if s.Content == nil {
		return s
	}
	s.Status = cmp.Or(standInStatus(m), StatusPage)
	s.Hold = holdOf(m, s.now())
	s.OffSite = isOffSite(m)
	s.Paid = isPaid(m)
	if s.IsKeptBack() {
		s.Content = withoutPaidText(m)
		m = topOf(s.Content).split("fields", "details")
		s.members = m
	}
	s.Type = markup.Line(s.format.contentType(m))
	s.Title = titleOf(m)
	s.Standfirst = m.line("standfirst", "description", "summary")
	s.Byline = m.line("byline", "fields.byline")
	s.Section = m.line("sectionId")
	s.Language = languageOf(m.line("locale", "language", "fields.lang"))
	s.WebURL = m.line("webUrl")
	s.Published = cmp.Or(dateOf(m), message.Content.FirstPublished)
	s.Modified = m.time("public_updated_at", "lastModified", "fields.lastModified")
	s.Path, s.PathError = pathOf(m, message.UUID)
	s.picture = pictureOf(m)
	s.format.read(s)
	if m.has("redirectTo") {
		s.Routes = append(s.Routes, Route{Path: strings.ReplaceAll(s.Path, "%", "%25"), Destination: m.source("redirectTo")})
	}
	return s
}

// now returns the current time, but no earlier than the message's version, so that a replica whose clock is behind does not hold
// back a story that has been released.
func (s *Story) now() time.Time {
	return time.UnixMicro(max(time.Now().UnixMicro(), s.Message.Version))
}

// IsPublic reports whether there is content that anyone may see.
func (s *Story) IsPublic() bool { return s.Content != nil && s.Hold.Reason == "" }

// IsOnSite reports whether the document answers at its path: with a page, a redirect or a notice that it has gone.
func (s *Story) IsOnSite() bool { return s.IsPublic() && !s.OffSite }

// IsPage reports whether the story is on the site, and is more than a redirect or a notice that it has gone.
func (s *Story) IsPage() bool { return s.IsOnSite() && s.Status == StatusPage }

// Names returns the story's other names: see the function Names.
func (s *Story) Names() []string { return Names(s.Content, s.Message.UUID) }

// Picture returns the main picture, which may be a dependency's.
func (s *Story) Picture() Picture {
	for _, path := range []string{"mainImage", "leadImages"} {
		reference := s.members.at(path)
		if path == "leadImages" {
			reference = leadImage(s.members).Get("id")
		}
		id := referenceOf(reference)
		copied := membersOf(reference)
		switch {
		case s.targets().hides(id):
			return Picture{}
		case copied.has("members"): // Any member of a copied set may have been removed.
			return cmp.Or(s.targets().picture(id, members{}), s.targets().picture("", copied))
		case id != "" && s.targets().has(id):
			return cmp.Or(s.targets().picture(id, members{}), s.picture)
		}
	}
	if s.picture.URL != "" {
		return s.picture
	}
	for _, image := range slices.Concat(s.Group("mainImage"), s.Group("members")) {
		return s.targets().picture(image.UUID, members{})
	}
	return Picture{}
}

// Recipes returns the message's recipes, except any in an unpublished block. A paid story's recipes are kept back with its text.
func (s *Story) Recipes() []model.Recipe {
	if !s.IsPublic() || s.IsKeptBack() {
		return nil
	} else if s.Content == s.Message.Content {
		return s.Message.Recipes
	}
	sent := map[string]bool{}
	for _, recipe := range s.Message.Recipes {
		sent[recipe.UID] = true
	}
	recipes, _ := s.Content.Recipes(s.Message.UUID)
	return slices.DeleteFunc(recipes, func(r model.Recipe) bool { return !sent[r.UID] })
}

// Tags are the publisher's ids, and then the UUIDs of the annotations.
func (s *Story) Tags() []string {
	tags, _ := s.tagging()
	return tags
}

// Topics are the tags and annotations that readers see.
func (s *Story) Topics() []Topic {
	_, topics := s.tagging()
	return topics
}

// readTags adds tags[] and the annotations to what the format has found. What is given twice is listed once.
func (s *Story) readTags() (tags []string, topics []Topic) {
	if s.Content == nil {
		return nil, nil
	}
	topics = s.ownTopics
	for _, tag := range s.members.list("tags") {
		tags = appendSome(tags, cmp.Or(markup.Line(textOf(tag, maxLineBytes)), membersOf(tag).line("id")))
	}
	for _, annotation := range slices.Concat(listOf(s.Message.Metadata), s.members.list("annotations")) {
		thing := membersOf(annotation)
		if thing.Get("thing") != nil {
			thing = thing.object("thing")
		}
		id, _ := model.TrailingUUID(cmp.Or(thing.Text("id"), thing.Text("uuid")))
		tags = appendSome(tags, string(id))
		topics = append(topics, Topic{thing.line("prefLabel"), string(id)})
	}
	return distinct(tags), slices.DeleteFunc(distinct(topics), func(t Topic) bool { return t.Title == "" })
}

func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}

// sanitised is a short text that is HTML, outside any page.
func sanitised(source string) template.HTML {
	w := markup.NewWriter(context.Background())
	w.HTML(source[:min(len(source), maxLineBytes)])
	return w.Take()
}

// plain is a short text that may be HTML, as one line.
func plain(source string) string {
	if markup.HasHTML(source) {
		return markup.PlainText(sanitised(source))
	}
	return markup.Line(source)
}
