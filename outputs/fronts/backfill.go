package fronts

import (
	"cmp"
	"context"
	"slices"
)

// backfill returns the cards that fill a collection's remaining room. It reports a backfill that has room and finds nothing.
func (p *press) backfill(ctx context.Context, id string, config collectionConfig, room int) ([]card, error) {
	source, where := config.backfill(), problem{Collection: id, At: "/backfill"}
	if config.Backfill == nil {
		where.At = "/apiQuery"
	}
	switch {
	case source == nil:
		return nil, nil
	case source.kind() == fromQuery:
		return p.backfillFromQuery(ctx, where, source.Query, room)
	case source.kind() == fromCollection:
		return p.backfillFromCollection(ctx, where, source.Query, room)
	}
	p.report(where, "the type %.40q is neither capi nor collection", source.Type)
	return nil, nil
}

// backfillFromQuery returns up to room cards for the stories that a query finds and the front does not show yet. A query that cannot be run
// is reported as a problem, and does not fail the pressing.
func (p *press) backfillFromQuery(ctx context.Context, where problem, source string, room int) (cards []card, err error) {
	query, unusable := parseQuery(source)
	if unusable != nil {
		p.report(where, "the query cannot be run: %v", unusable)
		return nil, nil
	}
	for _, caveat := range query.caveats {
		p.report(where, "%s", caveat)
	}
	room = min(query.size, room)
	found, err := p.find(ctx, source, query.Query, room, stories(p.shown...))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && room > 0 {
		p.report(where, "the backfill is empty: %.100q finds no story that is not on the front already", source)
	}
	for _, story := range found {
		c := p.card(curatedContent, story, trail{})
		c.Card.TrailHTML, err = p.relink(ctx, c.Card.TrailHTML)
		if err != nil {
			return nil, err
		}
		cards = append(cards, c)
	}
	return cards, nil
}

func (p *press) backfillFromCollection(ctx context.Context, where problem, name string, room int) ([]card, error) {
	id, invalid := cleanID(name)
	if invalid != nil {
		p.report(where, "the collection's id cannot be used: %v", invalid)
		return nil, nil
	}
	source := p.checkedCollection(id)
	if source.missing {
		p.report(where, "the backfill is empty: the collection %.100q is missing", id)
		return nil, nil
	}
	cards, err := p.cards(ctx, problem{Collection: id, At: "/live"}, source.live, asBackfill)
	cards = withoutRepeats(cards, p.shown)
	if len(cards) == 0 && room > 0 {
		p.report(where, "the backfill is empty: the collection %.100q has no live story that is not on the front already", id)
	}
	return cards[:min(room, len(cards))], err
}

// withoutRepeats leaves out each card whose story, or for a link whose address, has come before.
func withoutRepeats(cards, before []card) []card {
	subject := func(c card) string {
		if c.Embed != nil {
			return c.Embed.URL
		}
		return cmp.Or(string(c.UUID), c.Header.URL)
	}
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
