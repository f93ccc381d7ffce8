package fronts

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

// feedsURL is where the fronts' feeds are.
const feedsURL = site.FeedsURL + "fronts/"

func (o *Output) serveFeed(w http.ResponseWriter, r *http.Request) error {
	if o.frame.Origin == "" {
		return site.ErrNoFeeds
	}
	given, isFeed := strings.CutSuffix(web.Param(r, "*"), ".atom")
	path, err := cleanID(given)
	if !isFeed || err != nil || path != given { // Only the one spelling is purged.
		return errNoFront
	}
	return o.serve(w, r, path, variant{live, site.FeedType, liveCaching})
}

// renderFeed lists the front's stories once each, in the page's order and with the editors' words.
func (o *Output) renderFeed(front *pressedFront) ([]byte, error) {
	feed := site.Feed{
		Title: front.SEOData.WebTitle, Description: front.SEOData.Description, URL: site.FrontFeedURL(front.ID), PageURL: o.routeOf(front),
	}
	listed := map[model.UUID]bool{"": true}
	for _, collection := range front.Collections {
		var config collectionConfig
		_ = json.Unmarshal(collection.Config, &config) // It was read when the front was pressed.
		for _, c := range slices.Concat(collection.Curated, collection.Backfill) {
			if listed[c.UUID] || config.ExcludeFromRSS.is("true") || c.Card.ExcludeFromRSS {
				continue
			}
			listed[c.UUID] = true
			if c.Card.Withdrawn {
				c.Header.Headline = search.WithdrawnTitle(c.Header.Headline)
			}
			teaser := site.Teaser{
				Title: c.Header.Headline, URL: rooted(c.Header.URL), Standfirst: c.Card.TrailText, Byline: c.Card.Byline,
				Image: rooted(c.Card.Image), Published: c.Card.Published,
			}
			entry := site.FeedEntry{Teaser: teaser, UUID: c.UUID, Updated: c.Card.Updated, Sponsor: c.Card.Sponsor}
			feed.Entries = append(feed.Entries, entry)
		}
	}
	return o.frame.RenderFeed(feed)
}
