package fronts

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

func (p *press) backfill(ctx context.Context, where problem, kind, source string, room int) (cards []card, err error) {
	switch strings.ToLower(strings.TrimSpace(kind)) {
	case "capi":
		query, problem := parseQuery(source)
		if problem != nil {
			p.report(where, "the query cannot be run: %v", problem)
			return nil, nil
		}
		for _, caveat := range query.caveats {
			p.report(where, "%s", caveat)
		}
		found, err := p.find(ctx, source, query.Query, min(query.size, room), stories(p.shown...))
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
