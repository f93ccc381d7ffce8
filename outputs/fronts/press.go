package fronts

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/search"
)

const (
	maxCards, maxSupporting = 20, 4
	// maxTrails bounds the look-ups for a list that is mostly stories that cannot be shown.
	maxTrails   = 200
	maxProblems = 500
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
	// previous is the front as it was last pressed, and urgent is set where a removal waits for this pressing.
	previous   *pressedFront
	urgent     bool
	embedsTook time.Duration
	// embedsFailed and hiding ask for another pressing soon.
	embedsFailed, hiding bool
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
	own, err := p.ownStory(ctx)
	if err != nil {
		return nil, err
	}
	front := &pressedFront{ID: p.path, FrontProperties: d.Properties}
	seo := &front.SEOData
	seo.ID = p.path
	seo.WebTitle = text(d.Front.WebTitle, own.Title, p.path)
	seo.Title = text(d.Front.Title, seo.WebTitle)
	seo.Description = text(html.UnescapeString(d.Front.Description), own.Standfirst) // The Fronts tool stores it escaped.
	room := maxFileBytes - seoBytes - len(d.Properties)
	for _, id := range d.Front.Collections {
		if d.Collections[id] == nil {
			p.report(problem{Collection: id}, "the config does not define this collection")
			continue
		}
		collection, shown, err := p.collection(ctx, id, d.Collections[id])
		if err != nil {
			return nil, err
		} else if !shown {
			continue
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
	return front, p.dropHidden(ctx, front)
}

// ownStory is the document at the front's own path, or the zero Story.
func (p *press) ownStory(ctx context.Context) (search.Story, error) {
	found, err := p.published(ctx, []string{p.path})
	if err != nil || found[0].Absence != "" {
		return search.Story{}, err
	}
	hidden, err := p.index.Hidden(ctx, found[0].UUID)
	if len(hidden) > 0 {
		p.hiding = true
		return search.Story{}, nil
	}
	return found[0], err
}

// dropHidden leaves out the stories whose removal has yet to reach the index.
func (p *press) dropHidden(ctx context.Context, front *pressedFront) error {
	hidden, err := p.index.Hidden(ctx, front.stories()...)
	ids := slices.Sorted(maps.Keys(hidden))
	for _, id := range ids {
		p.hiding = true
		p.report(problem{Trail: string(id)}, "it is being removed, or shows something that is")
	}
	front.drop(ids)
	return err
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

// collection reports false for one that the front may not have.
func (p *press) collection(ctx context.Context, id string, raw jsontext.Value) (c pressedCollection, shown bool, err error) {
	var config collectionConfig
	if err := json.Unmarshal(raw, &config); err != nil {
		return c, false, err
	}
	file := p.trailsOf(id)
	territory := cmp.Or(file.TargetedTerritory, config.TargetedTerritory)
	if territory != "" {
		p.report(problem{Collection: id, At: "/targetedTerritory"}, "it is left out, since it is only for readers in %.40q and a front is the same for everyone", territory)
		return c, false, nil
	}
	c = pressedCollection{ID: id, DisplayName: cmp.Or(string(file.DisplayName), config.DisplayName), Href: address(string(file.Href)), CollectionType: config.Type, Config: raw}
	member, trails := file.trails(p.stage)
	c.Curated, err = p.cards(ctx, problem{Collection: id, At: "/" + member}, trails, asCards)
	if err == nil {
		c.Treats, err = p.cards(ctx, problem{Collection: id, At: "/treats"}, file.Treats, asTreats)
	}
	p.shown = append(p.shown, c.Curated...)
	backfill, where := config.backfill(), problem{Collection: id, At: "/backfill"}
	if config.Backfill == nil {
		where.At = "/apiQuery"
	}
	if err == nil && backfill != nil {
		c.Backfill, err = p.backfill(ctx, where, backfill.Type, backfill.Query, maxCards-len(c.Curated))
		p.shown = append(p.shown, c.Backfill...)
	}
	return c, true, err
}

func (p *press) trailsOf(id string) collectionFile {
	if err := p.unreadable[id]; err != nil {
		p.report(problem{Collection: id}, "the file cannot be read, so its last good trails stay: %v", err)
	}
	return p.sources.trails[id]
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
