package pages

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// A page lists the pages that link to it. Those lists are filled in when it is served, at markers that its presenter
// has placed, so a page that is removed leaves them in the same transaction, and nothing is rendered again.

const (
	// listKind is the job that purges and mirrors the pages with a key, whose lists have changed. It is urgent if a list has lost an entry.
	listKind queue.Kind = "page-lists"
	// maxListed is how many of each relation a page lists, the newest first.
	maxListed = 100

	// A marker is a comment, which no body can hold, with a key, a template's name and some relations.
	markerStart, markerEnd = "<!--links-here ", "-->"
)

// backlinks is a document as it appears in the lists of the pages that it links to.
type backlinks struct {
	key                         model.UUID
	language, title, standfirst string
	published                   time.Time
	relations                   []story.Relation
}

func backlinksOf(s *story.Story, page *story.Page) backlinks {
	if len(page.LinksTo) == 0 || !s.IsPage() {
		return backlinks{}
	}
	return backlinks{page.Key, cmp.Or(s.Language, "en"), short(s.Heading()), short(s.Standfirst), s.Published, page.LinksTo}
}

func (b backlinks) digest() model.Digest {
	if b.relations == nil {
		return 0
	}
	return model.DigestOf(fmt.Append(nil, b.key, b.language, b.title, b.standfirst, b.published.UnixMilli(), b.relations))
}

// replaceBacklinks stores the document's backlinks, and queues the lists that change. That includes a mere move,
// since the lists show the path.
func (d *document) replaceBacklinks(b backlinks, moved bool) error {
	if d.links == b.digest() && (!moved || d.links == 0) {
		return nil
	}
	before, err := d.saveBacklinks(b)
	if err != nil || !d.output.env.CDN.Enabled() && d.output.mirror == nil {
		return err
	}
	var jobs []queue.Job
	for _, relation := range b.relations {
		jobs = append(jobs, queue.Job{Kind: listKind, Key: string(relation.Target)})
	}
	for _, relation := range before {
		if !slices.Contains(b.relations, relation) {
			jobs = append(jobs, queue.Job{Kind: listKind, Key: string(relation.Target), Priority: queue.Urgent})
		}
	}
	d.tx.Defer(queue.Add(jobs...)...)
	return nil
}

func (o *Output) purgeLists(ctx context.Context, job *queue.Job) error {
	paths, err := pathsWithKey(o.env.DB.Read(ctx), model.UUID(job.Key))
	if len(paths) == 0 {
		return err
	}
	return o.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		for _, path := range paths {
			o.changed(tx, path, job.Priority == queue.Urgent)
		}
		return nil
	})
}

// addLinks gives each relation one marker: in the document's own group of that name, or else in LinksHere.
func (v *View) addLinks(page *story.Page) {
	marker := func(name string, relations ...string) template.HTML {
		if page.Key == "" || len(relations) == 0 {
			return ""
		}
		words := string(page.Key) + " " + name + " " + strings.Join(relations, " ")
		return template.HTML(markerStart + words + markerEnd) //nolint:gosec // All of it is ours.
	}
	unplaced := slices.Clone(story.Relations)
	for _, group := range page.Links {
		shown := LinkGroup{Name: group.Name, Title: v.Labels.Of(group.Title), Links: group.Links}
		if at := slices.Index(unplaced, group.Name); at >= 0 {
			unplaced = slices.Delete(unplaced, at, at+1)
			shown.More = marker("teaser-items", group.Name)
		}
		v.Links = append(v.Links, shown)
	}
	v.MoreTranslations = marker("translation-items", story.Translations)
	v.LinksHere = marker("link-sections", unplaced...)
}

// listing identifies the lists of a page: its key and its language. It is zero for a page that has no lists.
type listing struct {
	key      model.UUID
	language string
}

// listed is a row of page_links, with the path of its document's page.
type listed struct {
	story.Link
	relation   string
	owner, key model.UUID
}

func (o *Output) listLinks(ctx context.Context, of listing) ([]listed, error) {
	if of.key == "" {
		return nil, nil
	}
	rows, err := listLinksTo(o.env.DB.Read(ctx), of)
	if err != nil {
		return nil, err
	}
	return withoutRemoved(ctx, o.env, rows, func(row listed) model.UUID { return row.owner })
}

func digestOfListed(rows []listed) model.Digest {
	if len(rows) == 0 {
		return 0
	}
	var joined []byte
	for _, row := range rows {
		for _, text := range []string{row.relation, string(row.key), row.Language, row.URL, row.Title, row.Standfirst} {
			joined = append(append(joined, text...), 0)
		}
	}
	return model.DigestOf(joined)
}

var (
	markers = regexp.MustCompile(markerStart + `(\S+) (\S+) ([a-z_ ]+)` + markerEnd)
	hrefs   = regexp.MustCompile(`href="(/[^"]*)"`)
)

// fillLists puts lists in place of a page's markers. It leaves out what the page links to already.
func (r *renderer) fillLists(p *page, load func(listing) ([]listed, error)) error {
	start := strings.Index(p.HTML, markerStart)
	if start < 0 {
		return nil
	}
	language := cmp.Or(p.language, "en")
	key, _, _ := strings.Cut(p.HTML[start+len(markerStart):], " ")
	p.listing = listing{model.UUID(strings.Clone(key)), language} // A part of the HTML would keep all of it in memory.
	rows, err := load(p.listing)
	if err != nil {
		return err
	}
	p.lists = digestOfListed(rows)
	byRelation := linksByRelation(p, rows, language)
	p.HTML = p.HTML[:start] + markers.ReplaceAllStringFunc(p.HTML[start:], func(marker string) string {
		parts := markers.FindStringSubmatch(marker)
		var groups []LinkGroup
		for relation := range strings.FieldsSeq(parts[3]) {
			if byRelation[relation] != nil {
				title := r.frame.Labels(language).Of(story.GroupTitle(relation))
				groups = append(groups, LinkGroup{Name: relation, Title: title, Links: byRelation[relation]})
			}
		}
		var out strings.Builder
		if groups != nil && parts[2] == "link-sections" {
			err = cmp.Or(err, r.presenters[defaultPresenter].ExecuteTemplate(&out, parts[2], groups))
		} else if groups != nil {
			err = cmp.Or(err, r.presenters[defaultPresenter].ExecuteTemplate(&out, parts[2], groups[0].Links))
		}
		return out.String()
	})
	return err
}

// linksByRelation groups the links that a page does not have already. It prefers a document in the page's own
// language to the English version.
func linksByRelation(p *page, rows []listed, language string) map[string][]story.Link {
	if len(rows) == 0 {
		return nil
	}
	linked := map[string]bool{}
	for _, href := range hrefs.FindAllStringSubmatch(p.HTML, -1) {
		linked[html.UnescapeString(href[1])] = true
	}
	translated := map[model.UUID]bool{}
	for _, row := range rows {
		translated[row.key] = translated[row.key] || row.Language == language
	}
	links := map[string][]story.Link{}
	for _, row := range rows {
		row.URL = markup.PageURL(row.URL)
		isBestLanguage := row.Language == language || !translated[row.key]
		if !linked[row.URL] && (isBestLanguage || row.relation == story.Translations) {
			links[row.relation] = append(links[row.relation], row.Link)
		}
	}
	return links
}
