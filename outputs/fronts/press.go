package fronts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/search"
)

const (
	maxCards, maxSupporting = 20, 4
	// maxTrails bounds the look-ups for a list that is mostly stories that cannot be shown.
	maxTrails       = 200
	defaultBackfill = 10
	maxProblems     = 500
	// maxTextRunes keeps a front's size bounded by its number of cards.
	maxTextRunes = 1000
	// seoBytes is more than all of a pressed file but its properties and collections can take.
	seoBytes = 32 << 10
)

// problem is why something is not on a front. At is a JSON Pointer into the collection's file, or its config.
type problem struct {
	Collection string `json:"collection"`
	At         string `json:"at,omitempty"`
	Trail      string `json:"trail,omitempty"`
	Reason     string `json:"reason"`
}

// press makes one front. What is wrong with its inputs becomes a problem; an error is the database's.
type press struct {
	*reader
	problems []problem
	// shown is what backfill has to leave out.
	shown []card
}

func (p *press) report(where problem, format string, args ...any) {
	if len(p.problems) < maxProblems {
		where.Trail, where.Reason = fmt.Sprintf("%.200s", where.Trail), fmt.Sprintf("%.400s", fmt.Sprintf(format, args...))
		p.problems = append(p.problems, where)
	}
}

func (p *press) front(ctx context.Context, d *definition) (*pressedFront, error) {
	p.readCollections(ctx, d.Front.Collections...)
	if err := p.lookAhead(ctx); err != nil {
		return nil, err
	}
	own, err := p.published(ctx, []string{p.path})
	if err != nil {
		return nil, err
	}
	front := &pressedFront{ID: p.path, FrontProperties: d.Properties}
	seo := &front.SEOData
	seo.ID = p.path
	seo.WebTitle = text(d.Front.WebTitle, own[0].Title, p.path)
	seo.Title = text(d.Front.Title, seo.WebTitle)
	seo.Description = text(d.Front.Description, own[0].Standfirst)
	room := maxFileBytes - seoBytes - len(d.Properties)
	for _, id := range d.Front.Collections {
		if d.Collections[id] == nil {
			p.report(problem{Collection: id}, "the config does not define this collection")
			continue
		}
		collection, err := p.collection(ctx, id, d.Collections[id])
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(collection, lenient)
		if err != nil {
			return nil, err
		}
		room -= len(encoded)
		if room < 0 { // A front that could not be written would go on showing withdrawn stories.
			p.report(problem{Collection: id}, "this collection and the rest are left out, since a pressed file holds %d bytes at most", maxFileBytes)
			break
		}
		front.Collections = append(front.Collections, collection)
	}
	return front, nil
}

// lookAhead reads the whole front's stories at once, which saves two queries for each list of trails.
func (p *press) lookAhead(ctx context.Context) error {
	names := []string{p.path}
	for _, file := range p.sources.trails {
		_, trails := file.trails(p.stage)
		names = append(append(names, asCards.names(trails)...), asTreats.names(file.Treats)...)
	}
	return p.lookUp(ctx, names)
}

func (p *press) collection(ctx context.Context, id string, raw jsontext.Value) (c pressedCollection, err error) {
	var config collectionConfig
	if err := json.Unmarshal(raw, &config); err != nil {
		return c, err
	}
	c = pressedCollection{ID: id, DisplayName: config.DisplayName, CollectionType: config.Type, Config: raw}
	file := p.trailsOf(id)
	member, trails := file.trails(p.stage)
	c.Curated, err = p.cards(ctx, problem{Collection: id, At: "/" + member}, trails, asCards)
	if err == nil {
		c.Treats, err = p.cards(ctx, problem{Collection: id, At: "/treats"}, file.Treats, asTreats)
	}
	p.shown = append(p.shown, c.Curated...)
	if err == nil && config.Backfill != nil {
		c.Backfill, err = p.backfill(ctx, problem{Collection: id, At: "/backfill"}, config.Backfill.Type, config.Backfill.Query, maxCards-len(c.Curated))
		p.shown = append(p.shown, c.Backfill...)
	}
	return c, err
}

func (p *press) trailsOf(id string) collectionFile {
	if err := p.unreadable[id]; err != nil {
		p.report(problem{Collection: id}, "the file cannot be read, so its last good trails stay: %v", err)
	}
	return p.sources.trails[id]
}

func (p *press) backfill(ctx context.Context, where problem, kind, source string, room int) (cards []card, err error) {
	switch strings.ToLower(strings.TrimSpace(kind)) {
	case "capi":
		query, size, problem := parseQuery(source)
		if problem != nil {
			p.report(where, "the query cannot be read: %v", problem)
			return nil, nil
		}
		found, err := p.find(ctx, source, query, min(size, room), stories(p.shown...))
		for _, story := range found {
			cards = append(cards, p.card(curatedContent, story, trail{}))
		}
		return cards, err
	case "collection":
		id, invalid := cleanID(source)
		if invalid != nil {
			p.report(where, "the collection's id cannot be used: %v", invalid)
			return nil, nil
		}
		p.readCollections(ctx, id)
		cards, err = p.cards(ctx, problem{Collection: id, At: "/live"}, p.trailsOf(id).Live, asBackfill)
		cards = withoutRepeats(cards, p.shown)
		return cards[:min(room, len(cards))], err
	}
	p.report(where, "the type %.40q is neither capi nor collection", kind)
	return nil, nil
}

// withoutRepeats leaves out each card whose story, or for a link whose address, has come before.
func withoutRepeats(cards, before []card) []card {
	subject := func(c card) string { return cmp.Or(string(c.UUID), c.Header.URL) }
	seen := map[string]bool{}
	for _, c := range before {
		seen[subject(c)] = true
		for _, link := range c.SupportingContent {
			seen[subject(link)] = true
		}
	}
	return slices.DeleteFunc(cards, func(c card) bool {
		repeated := seen[subject(c)]
		seen[subject(c)] = true
		return repeated
	})
}

// parseQuery reads a backfill's or a snap's query: search?…, or <tag or section>?….
func parseQuery(text string) (query search.Query, size int, err error) {
	if strings.TrimSpace(text) == "" {
		return query, 0, errors.New("it is empty")
	}
	path, parameters, _ := strings.Cut(text, "?")
	values := search.ParseValues(parameters)
	values.Del("type") // The Guardian's types are not those of this content.
	query, err = search.ParseQuery(values, search.Newest)
	if err != nil {
		return query, 0, err
	}
	unescaped, _ := url.PathUnescape(path) // A stray % is text.
	path = strings.Trim(cmp.Or(unescaped, path), "/ ")
	if path != "" && !strings.EqualFold(path, "search") {
		query = query.Within(path)
	}
	given := cmp.Or(strings.TrimSpace(values.Get("page-size")), strconv.Itoa(defaultBackfill))
	size, err = strconv.Atoi(given)
	if err != nil || size < 0 {
		return query, 0, fmt.Errorf("page-size: %.40q is not a whole number", given)
	}
	return query, size, nil
}

// text is the first of the choices that is not blank, as one line.
func text(choices ...string) string {
	for _, choice := range choices {
		line := markup.Line(choice)
		if len(line) > maxTextRunes {
			return fmt.Sprintf("%.*s", maxTextRunes, line)
		} else if line != "" {
			return line
		}
	}
	return ""
}
