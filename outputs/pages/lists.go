package pages

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
)

const (
	latestStories = 21
	// sitemapClaims is how many claims, by their ids, one part of the sitemap covers. A page stays in its part for life,
	// and a part costs the same however many others there are.
	sitemapClaims = 5000
)

// entry is a page in one of the site's lists.
type entry struct {
	owner   model.UUID
	path    string
	version int64
	card    string
}

func ownersOf(entries []entry) []model.UUID {
	owners := make([]model.UUID, len(entries))
	for i, e := range entries {
		owners[i] = e.owner
	}
	return owners
}

// Latest implements site.Pages. A card may have a dependency's picture, so it is read after Hidden has been asked.
func (o *Output) Latest(ctx context.Context) (teasers []site.Teaser, err error) {
	newest, err := listLatest(o.env.DB.Read(ctx), time.Now(), latestStories)
	if err != nil {
		return nil, err
	}
	owners := ownersOf(newest)
	hidden, err := o.env.Hidden(ctx, name, owners...)
	if err != nil {
		return nil, err
	}
	owners = slices.DeleteFunc(owners, func(id model.UUID) bool { return hidden[id] != output.NotHidden })
	newest, err = listCards(ctx, o.env.DB, owners)
	if err == nil {
		newest, err = withoutRemoved(ctx, o.env, newest, func(e entry) model.UUID { return e.owner })
	}
	for _, e := range newest {
		c := decodeCard(e.card, e.version)
		if c.Title != "" {
			teasers = append(teasers, site.Teaser{
				Title: c.Title, URL: site.DocumentURL(e.path), Standfirst: c.Standfirst, Byline: c.Byline, Image: c.Image,
				Published: c.Published,
			})
		}
	}
	return teasers, err
}

// SitemapParts implements site.Pages.
func (o *Output) SitemapParts(ctx context.Context) ([]int64, error) {
	return listSitemapParts(o.env.DB.Read(ctx))
}

// Sitemap implements site.Pages.
func (o *Output) Sitemap(ctx context.Context, part int64) (mapped []site.SitemapEntry, err error) {
	entries, err := listSitemapPart(o.env.DB.Read(ctx), part)
	if err == nil {
		entries, err = withoutRemoved(ctx, o.env, entries, func(e entry) model.UUID { return e.owner })
	}
	for _, e := range entries {
		mapped = append(mapped, site.SitemapEntry{URL: site.DocumentURL(e.path), Changed: timeOf(e.version)})
	}
	return mapped, err
}

// timeOf returns when a message with a version was sent, or zero for an outside presenter's version that is no plausible time.
func timeOf(version int64) time.Time {
	sent := time.UnixMicro(version)
	if sent.Year() < 2000 || time.Until(sent) > time.Hour {
		return time.Time{}
	}
	return sent
}

// withoutRemoved drops from a list, which has been read already, the documents whose deletes the output has yet to apply.
func withoutRemoved[T any](ctx context.Context, env *output.Env, list []T, owner func(T) model.UUID) ([]T, error) {
	ids := make([]model.UUID, len(list))
	for i, item := range list {
		ids[i] = owner(item)
	}
	removed, err := env.Removed(ctx, ids...)
	if err != nil {
		return nil, err
	}
	slices.Sort(removed)
	return slices.DeleteFunc(list, func(item T) bool {
		_, found := slices.BinarySearch(removed, owner(item))
		return found
	}), nil
}
