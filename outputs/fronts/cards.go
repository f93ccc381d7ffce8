package fronts

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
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
			c, reason, err = p.trail(ctx, where, t, found[i], as)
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

// trail gives a card, or the reason why there is none. named is what its id names.
func (p *press) trail(ctx context.Context, where problem, t trail, named search.Story, as role) (c card, reason string, err error) {
	switch strings.ToLower(text(t.Meta.SnapType)) {
	case "":
		if text(t.ID) == "" {
			return c, "the trail has no id", nil
		}
		return p.card(curatedContent, named, t), string(named.Absence), nil
	case "latest":
		return p.latestSnap(ctx, where, t)
	}
	var embed *snapEmbed
	var trouble string
	if as.supporting { // Treats and supporting links have no room for a frame.
		embed, trouble = p.embedOf(ctx, t)
	}
	if embed != nil && embed.HTML == "" {
		t.Meta.Href = cmp.Or(address(t.Meta.Href), embed.URL)
	}
	if embed == nil && address(t.Meta.Href) == "" {
		return c, cmp.Or(trouble, "the snap's href cannot be used: "+notAnAddress), nil
	} else if trouble != "" {
		p.report(where, "%s", trouble)
	}
	c = p.card(linkSnap, search.Story{Title: t.Meta.Href}, t)
	c.Header.URL, c.Embed = address(t.Meta.Href), embed
	return c, "", nil
}

func (p *press) latestSnap(ctx context.Context, where problem, t trail) (c card, reason string, err error) {
	query, unusable := parseQuery(t.Meta.SnapURI)
	if unusable != nil {
		return c, fmt.Sprint("snapUri cannot be run: ", unusable), nil
	}
	for _, caveat := range query.caveats {
		p.report(where, "%s", caveat)
	}
	query.Order = search.Newest
	found, err := p.find(ctx, t.Meta.SnapURI, query.Query, 1, nil)
	if len(found) == 0 {
		return c, "no story matches snapUri", err
	}
	t.Meta.Href = "" // The Fronts tool puts the tag's page there.
	return p.card(latestSnap, found[0], t), "", nil
}

// card lays a trail's overrides over a story.
func (p *press) card(kind string, own search.Story, t trail) card {
	meta := &t.Meta
	c := card{
		Type:   kind,
		UUID:   own.UUID,
		Header: cardHeader{Headline: text(meta.Headline, own.Title), URL: cmp.Or(address(meta.Href), own.URL(p.frame))},
		Card: cardBody{
			Byline: text(meta.Byline, own.Byline), Image: own.Image, Group: meta.Group, Sponsor: own.Sponsor, Published: own.Published,
			IsBoosted:      meta.IsBoosted || meta.ImageAdjust.is("boost") || meta.BoostLevel.is("boost", "megaboost", "gigaboost"),
			ExcludeFromRSS: meta.ExcludeFromRSS.is("true"),
		},
	}
	c.Card.TrailText, c.Card.TrailHTML = formatted(text(meta.TrailText, own.TrailText))
	c.Card.TrailText = cmp.Or(c.Card.TrailText, text(own.Standfirst))
	if meta.IsBreaking.is("true") {
		c.Header.Kicker = "Breaking news"
	} else if meta.ShowKickerCustom {
		c.Header.Kicker = text(meta.CustomKicker)
	}
	if meta.ImageReplace {
		c.Card.Image = cmp.Or(address(meta.ImageSrc), own.Image)
	}
	if meta.ImageHide || meta.ImageAdjust.is("hide") {
		c.Card.Image = ""
	}
	return c
}

// formatted reads a text that may be HTML. It gives safe HTML only where there is some formatting to keep.
func formatted(source string) (plain, safe string) {
	if !markup.HasHTML(source) {
		return source, ""
	}
	teaser := story.Teaser(source)
	plain = markup.PlainText(teaser)
	if plain == "" || !strings.Contains(string(teaser), "<") {
		return plain, ""
	}
	return plain, string(teaser)
}

const (
	notAnAddress    = "it is not a path, or an http, https or mailto URL"
	maxAddressBytes = 2048
)

// address is "" for what would not be safe in a link. Other teams render the pressed file too.
func address(given string) string {
	given = strings.TrimSpace(given)
	if given == "" {
		return ""
	}
	parsed, err := url.Parse(strings.ReplaceAll(given, "%", "%25")) // Browsers take a stray %.
	if err != nil || len(given) > maxAddressBytes || !slices.Contains([]string{"", "http", "https", "mailto"}, parsed.Scheme) {
		return ""
	}
	return given
}
