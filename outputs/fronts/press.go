package fronts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

const (
	maxCards, maxSupporting = 20, 4
	// maxTrails bounds the look-ups for a list that is mostly stories that cannot be shown.
	maxTrails   = 200
	maxProblems = 500
	// seoBytes is more than all of a pressed file but its properties, sections and collections can take.
	seoBytes = 32 << 10
	// maxSections bounds the home page's list of the other fronts.
	maxSections = 1000
)

// problem is why something is not on a front. At is a JSON Pointer into the collection's file, or its config.
type problem struct {
	Collection string `json:"collection"`
	At         string `json:"at,omitempty"`
	Trail      string `json:"trail,omitempty"`
	Reason     string `json:"reason"`
}

// press holds the state of making one front. A fault in the front's inputs becomes a problem, and only the database causes errors.
type press struct {
	*reader
	problems []problem
	// shown has the cards that are on the front so far, which backfill has to leave out.
	shown []card
	// previous is the front as it was last pressed, and urgent is set where a removal waits for this pressing.
	previous *pressedFront
	urgent   bool
	// fetched has the answer of each embed's source.
	fetched map[string]embedAnswer
	// embedsFailed and hiding ask for another pressing soon.
	embedsFailed, hiding bool
}

func (p *press) report(where problem, format string, args ...any) {
	if len(p.problems) < maxProblems {
		where.Trail, where.Reason = fmt.Sprintf("%.200s", where.Trail), fmt.Sprintf("%.400s", fmt.Sprintf(format, args...))
		p.problems = append(p.problems, where)
	}
}

// front builds a front from its definition. It reports and leaves out each collection that is undefined, is only for one territory, or does
// not fit in the pressed file.
func (p *press) front(ctx context.Context, d *definition) (*pressedFront, error) {
	if err := p.joinSharedResults(ctx); err != nil {
		return nil, err
	}
	configs, err := p.readInputs(ctx, d)
	if err != nil {
		return nil, err
	}
	front, err := p.head(ctx, d)
	if err != nil {
		return nil, err
	}
	sections, _ := json.Marshal(front.Sections, lenient) // Strings cannot fail.
	room := maxFileBytes - seoBytes - len(d.Properties) - len(sections)
	for _, id := range d.Front.Collections {
		if d.Collections[id] == nil {
			p.report(problem{Collection: id}, "the config does not define this collection")
			continue
		}
		if territory := cmp.Or(p.collections[id].TargetedTerritory, configs[id].TargetedTerritory); territory != "" {
			p.report(problem{Collection: id, At: "/targetedTerritory"},
				"it is left out, since it is only for readers in %.40q and a front is the same for everyone", territory)
			continue
		}
		collection, err := p.collection(ctx, id, configs[id], d.Collections[id])
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(collection, lenient)
		if err != nil {
			return nil, err
		}
		room -= len(encoded)
		if room < 0 { // A front that could not be written would go on showing withdrawn stories.
			p.report(problem{Collection: id}, "this collection and the rest are left out, since a pressed file holds %d bytes at most",
				maxFileBytes)
			break
		}
		front.Collections = append(front.Collections, collection)
	}
	return front, nil
}

// readInputs reads the front's collections and those that fill them, with their stories and embeds. It gives the collections' config.
func (p *press) readInputs(ctx context.Context, d *definition) (map[string]collectionConfig, error) {
	configs := make(map[string]collectionConfig, len(d.Collections))
	var ids []string
	for id, raw := range d.Collections {
		var config collectionConfig
		if err := json.Unmarshal(raw, &config); err != nil {
			return nil, err
		}
		configs[id] = config
		ids = append(ids, id)
		if backfill := config.backfill(); backfill != nil && backfill.kind() == fromCollection {
			if source, err := cleanID(backfill.Query); err == nil {
				ids = append(ids, source)
			}
		}
	}
	if err := p.readCollections(ctx, ids); err != nil {
		return nil, err
	}
	p.fetchEmbeds(ctx)
	return configs, nil
}

// head is the front without its collections.
func (p *press) head(ctx context.Context, d *definition) (*pressedFront, error) {
	own, err := p.ownStory(ctx)
	if err != nil {
		return nil, err
	}
	front := &pressedFront{ID: p.path, FrontProperties: d.Properties}
	seo := &front.SEOData
	seo.ID = p.path
	seo.WebTitle = text(unformatted(d.Front.WebTitle), own.Title, p.path)
	seo.Title = text(unformatted(d.Front.Title), seo.WebTitle)
	seo.Description = text(unformatted(d.Front.Description), own.Standfirst)
	if p.path == p.home {
		front.Sections, err = p.otherFronts(ctx)
	}
	return front, err
}

// otherFronts lists the other fronts that readers can see, for the home page to link to.
func (p *press) otherFronts(ctx context.Context) (sections []section, err error) {
	p.sources.watches[watchEveryFront] = true
	fronts, err := listFronts(p.db.Read(ctx))
	for _, front := range fronts {
		if !front.hidden && front.path != p.path && len(sections) < maxSections {
			sections = append(sections, section{Title: text(front.title), URL: site.FrontURL(front.path)})
		}
	}
	return sections, err
}

// ownStory is the document at the front's own path, or the zero Story.
func (p *press) ownStory(ctx context.Context) (search.Story, error) {
	found, err := p.storyAt(ctx, p.path)
	if err != nil || found.Absence != "" {
		return search.Story{}, err
	}
	hidden, err := p.env.Hidden(ctx, search.Name, found.UUID)
	if hidden[found.UUID] == output.Removed {
		p.hiding = true
		return search.Story{}, nil
	}
	return found, err
}

// dropRemoved corrects the front if the pressing may have missed a removal. Checking each story would take a quarter of every pressing, and
// is needed in only three cases: a removal is on its way to the index or to the fronts' marks; the index lags, and may have a removal among
// its jobs; or a change was followed up before the front was watching its story. In any other case, each removal has either reached the
// index before it was read, or marks this front as urgent, and readers get corrections meanwhile.
func (p *press) dropRemoved(ctx context.Context, front *pressedFront, change sourcesChange) error {
	removing, removingErr := p.isRemoving(ctx)
	lagging, laggingErr := p.env.IsLagging(ctx, search.Name)
	missed, err := p.mayHaveMissed(ctx, change)
	if err := cmp.Or(removingErr, laggingErr, err); err != nil {
		return err
	}
	if !removing && !lagging && !missed {
		return nil
	}
	all, err := p.correctionsFor(ctx, slices.DeleteFunc(front.stories(), func(id model.UUID) bool { return p.drafted[id] }))
	changed := front.correct(all)
	slices.Sort(changed)
	for _, id := range slices.Compact(changed) {
		p.hiding = true
		p.report(problem{Trail: string(id)}, "it is being removed, or its picture is")
	}
	return err
}

// pause is the time until the next pressing, for a front with a timer.
func (p *press) pause(timer time.Duration) time.Duration {
	switch {
	case p.bucketFailed || p.hiding:
		return 0
	case p.draftsFailed:
		return draftsRetry
	case p.embedsFailed:
		return embedTTL
	}
	return timer
}

// collection builds one collection: its heading, the cards and treats that editors have picked, and then the backfill. It adds the picked
// cards and the backfill to p.shown, so that no later query repeats their stories.
func (p *press) collection(ctx context.Context, id string, config collectionConfig, raw jsontext.Value) (c pressedCollection, err error) {
	file := p.checkedCollection(id)
	c = pressedCollection{
		ID: id, DisplayName: text(unformatted(string(file.DisplayName)), unformatted(config.DisplayName)),
		Href: address(string(file.Href)), CollectionType: config.Type, Config: raw,
	}
	if _, known := layoutOf(config.Type); !known {
		p.report(problem{Collection: id, At: "/type"}, "the layout %.60q is not known, so the cards stand four in a row", config.Type)
	}
	if file.missing && config.backfill() == nil {
		p.report(problem{Collection: id}, "the collection is empty, since it has neither a file nor a backfill")
	}
	heading, err := p.checkedLink(ctx, problem{Collection: id, At: "/href"}, cmp.Or(c.Href, config.Href))
	if err != nil {
		return c, err
	}
	if heading.dead == "" || !heading.ours {
		c.URL = heading.url
	}
	member, trails := file.trails(p.stage)
	c.Curated, err = p.cards(ctx, problem{Collection: id, At: "/" + member}, trails, asCards)
	if err != nil {
		return c, err
	}
	c.Treats, err = p.cards(ctx, problem{Collection: id, At: "/treats"}, file.treats, asTreats)
	if err != nil {
		return c, err
	}
	p.shown = append(p.shown, c.Curated...)
	c.Backfill, err = p.backfill(ctx, id, config, maxCards-len(c.Curated))
	p.shown = append(p.shown, c.Backfill...)
	return c, err
}

// checkedCollection reports a collection whose file cannot be read.
func (p *press) checkedCollection(id string) *collection {
	c := p.collections[id]
	if c.unreadable != nil {
		p.report(problem{Collection: id}, "the file cannot be read, so its last good trails stay: %v", c.unreadable)
	}
	return c
}
