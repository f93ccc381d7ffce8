package story

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// Page is all that a reader sees of a story. Its HTML is safe.
type Page struct {
	// Kicker is a label above the title, such as the section's name.
	Kicker         string
	StandfirstHTML template.HTML
	// Notices are a withdrawal, a sponsor's label or a warning. Lead is main media that is more than a picture.
	Notices []template.HTML
	Lead    template.HTML
	Facts   []Fact
	// Body is the main text, and Details what follows it on every part: further sections, attachments and history.
	Body, Details template.HTML
	Parts         []Part
	Recipes       []Recipe
	Contact       Contact

	Breadcrumbs, Organisations, Translations []Link
	Links                                    []LinkGroup

	// Key is the UUID by which other documents link to this page, in a format whose pages list incoming links. LinksTo
	// are this page's own such links.
	Key     model.UUID
	LinksTo []Relation

	// Expires is when something on the page may no longer be shown, such as a video whose rights end. It is zero where nothing does.
	Expires time.Time

	// Problems say what the reader could not map.
	Problems []string
	// Truncated is set where the document is past the limits of markup, so that its end is missing.
	Truncated bool
}

// Fact is a labelled value, such as "Cook" and "20–25 min". URL is where the value leads, if anywhere.
type Fact struct{ Label, Value, URL string }

// Part is one chapter of a guide.
type Part struct {
	Slug, Title string
	Body        template.HTML
}

// Link is another document. It has no URL where there is nowhere to go.
type Link struct {
	Title, URL, Standfirst, Language string
	// Details is more of the target, such as a contact's numbers.
	Details template.HTML
}

// LinkGroup is a group of links, with the publisher's name for the group and a heading for readers.
type LinkGroup struct {
	Name, Title string
	Links       []Link
}

// Page composes the page on the first call that is not interrupted. It fails only when ctx ends.
func (s *Story) Page(ctx context.Context) (*Page, error) {
	s.composing.Lock()
	defer s.composing.Unlock()
	if s.page != nil {
		return s.page, nil
	}
	c := s.newComposer(ctx)
	s.format.compose(c)
	c.complete()
	if ctx.Err() == nil {
		s.page = c.page
	}
	return s.page, ctx.Err()
}

// Markup returns a function that treats further texts as bodies of the story. They share one set of limits.
func (s *Story) Markup(ctx context.Context) func(string) template.HTML {
	c := s.newComposer(ctx)
	return func(source string) template.HTML { return c.html(func() { c.Body(source) }) }
}

// composer writes one page.
type composer struct {
	*markup.Writer
	story   *Story
	doc     members
	targets *targets
	page    *Page
	// atoms are a Guardian story's atoms, by id. They are read when the first is needed.
	atoms map[string]members
}

func (s *Story) newComposer(ctx context.Context) *composer {
	c := &composer{Writer: markup.NewWriter(ctx), story: s, doc: s.members, targets: s.targets(), page: new(Page)}
	c.Embed = c.embed
	return c
}

// html returns what a function writes. Calls must not be nested.
func (c *composer) html(write func()) template.HTML {
	write()
	return c.Take()
}

func (c *composer) notice(write func()) { c.page.Notices = appendSome(c.page.Notices, c.html(write)) }

func (c *composer) fact(label, value, address string) {
	if value != "" {
		c.page.Facts = append(c.page.Facts, Fact{label, value, markup.Href(address)})
	}
}

// complete fills in what the reader has left, from the members and the dependencies that any format may have.
func (c *composer) complete() {
	page, s := c.page, c.story
	if page.Body == "" {
		page.Body = c.html(func() { c.Body(c.doc.text("body", "bodyXML")) })
	}
	if s.IsKeptBack() { // The notice stands where the text would, so that every presenter shows it.
		page.Body = c.html(func() { c.Put("p.callout", s.PaidNotice()) })
	}
	if page.Parts == nil {
		c.parts(func(part members) { c.Body(part.text("body")) })
	}
	if page.StandfirstHTML == "" {
		page.StandfirstHTML = c.html(func() { c.Text(s.Standfirst) })
	}
	if page.Kicker == "" {
		page.Kicker = s.Section
	}
	if page.Breadcrumbs == nil {
		page.Breadcrumbs = c.targets.breadcrumbs(s.Message.UUID, firstOf(s.Group("parent")), nil)
	}
	if page.Organisations == nil {
		page.Organisations = linksTo(s.Group("organisations"))
	}
	for _, group := range []LinkGroup{{Name: "items", Title: "In this collection"}, {Name: "related", Title: "Related"}} {
		isListed := slices.ContainsFunc(page.Links, func(g LinkGroup) bool { return g.Name == group.Name })
		if !isListed && linkGroupsOf(c.doc).Get(group.Name) == nil {
			group.Links = linksTo(s.Group(group.Name))
			c.addLinks(group)
		}
	}
	if recipes := s.Recipes(); len(recipes) > 0 {
		tags := s.namedTags()
		for _, recipe := range recipes {
			page.Recipes = append(page.Recipes, recipeOf(recipe, s, tags))
		}
	}
	for _, problem := range s.Message.RecipeErrors {
		c.Report("the recipe at %s is left out: %s", problem.At, problem.Error)
	}
	page.Contact = contactOf(c.doc)
	page.Problems = c.Problems()
	page.Truncated = c.Full()
}

func (c *composer) addLinks(group LinkGroup) {
	if len(group.Links) > 0 {
		c.page.Links = append(c.page.Links, group)
	}
}

// parts reads parts, or GOV.UK's details.parts.
func (c *composer) parts(body func(part members)) {
	for _, part := range slices.Concat(c.doc.objects("parts"), c.doc.objects("details.parts")) {
		c.page.Parts = append(c.page.Parts, Part{part.code("slug"), part.line("title"), c.html(func() { body(part) })})
	}
}

// embed fills in [Contact:<uuid>] and [embed:link:<uuid>]. A target that cannot be shown leaves nothing.
func (c *composer) embed(kind, name string) bool {
	id, ok := model.ParseUUID(name)
	if !ok || kind != "contact" && kind != "embed:link" {
		return false
	}
	target := c.resolve(id, members{})
	switch {
	case target == nil:
	case kind == "contact":
		c.contactCard(target.Title, target.Contact)
	default:
		c.Link(target.URL, cmp.Or(target.Title, target.URL))
	}
	return true
}

// resolve is targets.find for something that a body embeds, perhaps many times.
func (c *composer) resolve(id model.UUID, copied members) *Target {
	target := c.targets.find(id, copied)
	if target != nil {
		c.Charge(target.size)
	} else if !c.targets.hides(id) {
		c.Report("%s"+notPublished, id)
	}
	return target
}

const notPublished = " is embedded, but has not been published"

// MissingEmbed returns the document that one of a page's problems says is embedded and not published, or "".
func MissingEmbed(problem string) model.UUID {
	id, found := strings.CutSuffix(problem, notPublished)
	if !found {
		return ""
	}
	return model.UUID(id)
}

// picture writes a picture with its caption and credit, and reports whether there was one.
func (c *composer) picture(p Picture) bool {
	return c.Figure(func() { c.Image(p.URL, p.Alt) }, func() { c.caption(func() { c.Text(p.Caption) }, p.Credit) })
}

func (c *composer) caption(write func(), credit string) {
	before := c.Len()
	write()
	if c.Len() > before && credit != "" {
		c.Text(" ")
	}
	c.Put("span.credit", credit)
}

// rich writes a text that may be HTML, within the element that is open.
func (c *composer) rich(source string) {
	if markup.HasHTML(source) {
		c.HTML(source)
	} else {
		c.Lines(source)
	}
}

// prose is rich for a text that stands by itself.
func (c *composer) prose(source string) {
	if markup.HasHTML(source) {
		c.In("div", func() { c.HTML(source) })
		return
	}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(source, "\r\n", "\n"), "\n\n") {
		if c.Stopped() {
			return
		}
		c.In("p", func() { c.Lines(paragraph) })
	}
}

// The layouts of times in a page.
const (
	dayLayout    = "2 January 2006"
	minuteLayout = "2 January 2006, 15:04"
)
