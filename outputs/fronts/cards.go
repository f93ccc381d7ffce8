package fronts

import (
	"cmp"
	"context"
	"fmt"

	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

// cards presses one of a collection's lists of trails, and reports each trail that it leaves out.
func (p *press) cards(ctx context.Context, list problem, from trailList, as role) (cards []card, err error) {
	if len(from.trails) == 0 {
		return nil, nil
	}
	if from.unread > 0 {
		p.report(list, "only the first %d of %d trails are read", len(from.trails), len(from.trails)+from.unread)
	}
	found := p.storiesOf(ctx, p.collections[list.Collection], from.trails)
	for i, t := range from.trails {
		where := problem{Collection: list.Collection, At: fmt.Sprint(list.At, "/", i), Trail: t.ID}
		if t.unreadable != nil {
			p.report(where, "the trail cannot be read: %v", t.unreadable)
			continue
		} else if len(cards) == as.most {
			p.report(where, "there is room for only %d", as.most)
			continue
		}
		c, reason, err := p.trail(ctx, where, t, found[i], as)
		if err != nil {
			return nil, err
		} else if reason != "" {
			p.report(where, "%s", reason)
			continue
		}
		if err := p.completeCard(ctx, where, t, &c); err != nil {
			return nil, err
		}
		cards = append(cards, c)
	}
	return cards, nil
}

// completeCard gives a trail's card its own address, the links of its text, and its supporting links.
func (p *press) completeCard(ctx context.Context, where problem, t trail, c *card) error {
	if text(t.Meta.ImageSrc) != "" && address(t.Meta.ImageSrc) == "" {
		p.report(where, "the address %.80q is ignored: %s", t.Meta.ImageSrc, notAnAddress)
	}
	if c.Type != latestSnap { // The Fronts tool puts the tag's page into the href of such a snap.
		own, err := p.checkedLink(ctx, where, t.Meta.Href)
		if err != nil {
			return err
		}
		c.Header.URL = cmp.Or(own.url, c.Header.URL)
	}
	var err error
	c.Card.TrailHTML, err = p.relink(ctx, c.Card.TrailHTML)
	if err != nil {
		return err
	}
	where.At += "/meta/supporting"
	c.SupportingContent, err = p.cards(ctx, where, t.supporting, asSupporting)
	return err
}

// trail returns a trail's card, or the reason why it has none. named is the story that the trail's id means.
func (p *press) trail(ctx context.Context, where problem, t trail, named search.Story, as role) (c card, reason string, err error) {
	switch t.snapType() {
	case "":
		return p.card(curatedContent, named, t), p.absenceOf(where.Collection, t, named), nil
	case "latest":
		return p.latestSnap(ctx, where, t)
	}
	var embed *snapEmbed
	var trouble string
	if as.supporting { // Treats and supporting links have no room for a frame.
		embed, trouble = p.embedOf(t)
	}
	href := address(t.Meta.Href)
	if embed != nil && embed.HTML == "" {
		href = cmp.Or(href, embed.URL)
	}
	if embed == nil && href == "" {
		return c, cmp.Or(trouble, "the snap's href cannot be used: "+notAnAddress), nil
	} else if trouble != "" {
		p.report(where, "%s", trouble)
	}
	c = p.card(linkSnap, search.Story{Title: href}, t)
	c.Header.URL, c.Embed = href, embed
	return c, "", nil
}

// absenceOf says why a trail's story cannot be shown, and is "" where it can.
func (p *press) absenceOf(collection string, t trail, named search.Story) string {
	switch {
	case text(t.ID) == "":
		return "the trail has no id"
	case named.Absence != "" && p.collections[collection].stories[t.storyName] != "":
		return fmt.Sprintf("%s; the trail stays with %s, which had this name when it was curated", named.Absence, named.UUID)
	}
	return string(named.Absence)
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
	return p.card(latestSnap, found[0], t), "", nil
}

// card makes a story's card, with a trail's overrides.
func (p *press) card(kind string, own search.Story, t trail) card {
	meta := &t.Meta
	c := card{
		Type:   kind,
		UUID:   own.UUID,
		Header: cardHeader{Headline: text(unformatted(meta.Headline), own.Title), URL: own.PartURL(p.frame, partNamed(own, t.storyName))},
		Card: cardBody{
			Byline: text(unformatted(meta.Byline), own.Byline), Image: own.Image, Group: meta.Group, Sponsor: own.Sponsor,
			Published: own.Published.UTC(), Updated: own.Updated, Withdrawn: own.WithdrawalNotice,
			IsBoosted:      meta.IsBoosted || meta.ImageAdjust.is("boost") || meta.BoostLevel.is("boost", "megaboost", "gigaboost"),
			ExcludeFromRSS: meta.ExcludeFromRSS.is("true"),
		},
	}
	if p.drafted[own.UUID] && p.frame.Pages {
		if p.env.Scheduled == nil { // An outside drafts service finds a draft only by its UUID.
			c.Header.URL = site.DocumentURL("/content/" + string(own.UUID))
		}
		c.Header.URL = previewPrefix + c.Header.URL
	}
	c.Card.TrailText, c.Card.TrailHTML = formatted(text(meta.TrailText, own.TrailText))
	c.Card.TrailText = cmp.Or(c.Card.TrailText, text(own.Standfirst))
	switch {
	case own.WithdrawalNotice:
		c.Header.Kicker = search.WithdrawnLabel
	case meta.IsBreaking.is("true"):
		c.Header.Kicker = "Breaking news"
	case meta.ShowKickerCustom:
		c.Header.Kicker = text(unformatted(meta.CustomKicker))
	}
	switch {
	case meta.ImageHide || meta.ImageAdjust.is("hide"):
		c.Card.Image = ""
	case meta.ImageReplace && address(meta.ImageSrc) != "":
		c.Card.Image = address(meta.ImageSrc)
		c.Card.ImageReplaced = true
	}
	return c
}
