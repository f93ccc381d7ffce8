package fronts

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/outputs/search"
)

// role is how a list of trails is used: how many cards it gives, and whether those have supporting links.
type role struct {
	most       int
	supporting bool
}

var (
	asCards      = role{maxCards, true}
	asTreats     = role{maxCards, false}
	asSupporting = role{maxSupporting, false}
	// asBackfill is cut to size once the repeats are out.
	asBackfill = role{maxTrails, true}
)

// readable is how many trails of a list are read.
func (as role) readable() int { return min(maxTrails, 10*as.most) }

// names lists what cards is likely to look up.
func (as role) names(raws []jsontext.Value) (names []string) {
	for i, t := range as.trails(raws) {
		names = append(names, t.storyName())
		if as.supporting && i < maxCards {
			names = append(names, asSupporting.names(t.Meta.Supporting)...)
		}
	}
	return names
}

func (as role) trails(raws []jsontext.Value) []trail {
	trails := make([]trail, min(len(raws), as.readable()))
	for i := range trails {
		trails[i].unreadable = decodeObject(raws[i], "", &trails[i])
	}
	return trails
}

// storyName is "" for a snap, and for a trail that cannot be read.
func (t trail) storyName() string {
	if t.unreadable != nil || text(t.Meta.SnapType) != "" {
		return ""
	}
	return t.ID
}

// cards presses a list of trails, and reports each one that it leaves out.
func (p *press) cards(ctx context.Context, list problem, raws []jsontext.Value, as role) (cards []card, err error) {
	trails := as.trails(raws)
	if len(trails) < len(raws) {
		p.report(list, "only the first %d of %d trails are read", len(trails), len(raws))
	}
	var names []string
	for _, t := range trails {
		names = append(names, t.storyName())
	}
	found, err := p.named(ctx, names)
	for i := 0; i < len(trails) && err == nil; i++ {
		t := trails[i]
		where := problem{Collection: list.Collection, At: fmt.Sprint(list.At, "/", i), Trail: t.ID}
		var c card
		var reason string
		switch {
		case t.unreadable != nil:
			reason = "the trail cannot be read: " + t.unreadable.Error()
		case len(cards) == as.most:
			reason = fmt.Sprintf("there is room for only %d", as.most)
		default:
			c, reason, err = p.trail(ctx, t, found[i])
		}
		if reason != "" || err != nil {
			p.report(where, "%s", reason)
			continue
		}
		for _, given := range []string{t.Meta.Href, t.Meta.ImageSrc} {
			if text(given) != "" && address(given) == "" {
				p.report(where, "the address %.80q is ignored: %s", given, notAnAddress)
			}
		}
		if as.supporting {
			where.At += "/meta/supporting"
			c.SupportingContent, err = p.cards(ctx, where, t.Meta.Supporting, asSupporting)
		}
		cards = append(cards, c)
	}
	return cards, err
}

// trail gives a card, or the reason why there is none. story is what its id names.
func (p *press) trail(ctx context.Context, t trail, story search.Story) (c card, reason string, err error) {
	switch strings.ToLower(text(t.Meta.SnapType)) {
	case "":
		if text(t.ID) == "" {
			return c, "the trail has no id", nil
		}
		return p.card(curatedContent, story, t), string(story.Absence), nil
	case "latest":
		query, _, problem := parseQuery(t.Meta.SnapURI)
		if problem != nil {
			return c, fmt.Sprint("snapUri cannot be read: ", problem), nil
		}
		query.Order = search.Newest
		found, err := p.find(ctx, t.Meta.SnapURI, query, 1, nil)
		if len(found) == 0 {
			return c, "no story matches snapUri", err
		}
		t.Meta.Href = "" // The Fronts tool puts the tag's page there.
		return p.card(latestSnap, found[0], t), "", nil
	}
	if address(t.Meta.Href) == "" {
		reason = "the snap's href cannot be used: " + notAnAddress
	}
	return p.card(linkSnap, search.Story{Title: t.Meta.Href}, t), reason, nil
}

// card lays a trail's overrides over a story.
func (p *press) card(kind string, story search.Story, t trail) card {
	meta := t.Meta
	c := card{
		Type:   kind,
		UUID:   story.UUID,
		Header: cardHeader{Headline: text(meta.Headline, story.Title), URL: cmp.Or(address(meta.Href), story.URL(p.frame))},
		Card:   cardBody{text(meta.TrailText, story.Standfirst), text(meta.Byline, story.Byline), story.Image, meta.Group, meta.IsBoosted},
	}
	if meta.ShowKickerCustom {
		c.Header.Kicker = text(meta.CustomKicker)
	}
	if meta.ImageReplace {
		c.Card.Image = cmp.Or(address(meta.ImageSrc), story.Image)
	}
	if meta.ImageHide {
		c.Card.Image = ""
	}
	return c
}

const (
	notAnAddress    = "it is not a path, or an http, https or mailto URL"
	maxAddressBytes = 2048
)

// address is "" for what would not be safe in a link. Other teams render the pressed file too.
func address(given string) string {
	given = strings.TrimSpace(given)
	parsed, err := url.Parse(strings.ReplaceAll(given, "%", "%25")) // Browsers take a stray %.
	if err != nil || len(given) > maxAddressBytes || !slices.Contains([]string{"", "http", "https", "mailto"}, parsed.Scheme) {
		return ""
	}
	return given
}
