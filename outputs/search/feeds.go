package search

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

// feedLength is how many stories the site's feed and a tag's have.
const feedLength = 30

var errNoFeed = web.Errorf(http.StatusNotFound, "there is no such feed")

// WithdrawnTitle is a story's title in a feed, which has no other place for its WithdrawnLabel.
func WithdrawnTitle(title string) string { return "[" + WithdrawnLabel + "] " + title }

// serveFeed lists the newest stories with a tag, or with "" those of the whole site.
func (x *Index) serveFeed(w http.ResponseWriter, r *http.Request, tag string) error {
	if x.frame.Origin == "" {
		return site.ErrNoFeeds
	}
	query, _ := ParseQuery(url.Values{}, Newest) // There is nothing to be wrong.
	feed := site.Feed{URL: site.SiteFeedURL, PageURL: site.HomeURL}
	if tag != "" {
		query.filters = []condition{hasTerm(label(tagged, tag))}
		feed = site.Feed{URL: site.TagFeedURL(tag), PageURL: site.TopicURL(tag)}
	}
	newest, err := x.search(r.Context(), request{Query: query, page: 1, size: feedLength, uncounted: true})
	if err != nil {
		return err
	}
	if tag != "" {
		if len(newest.results) == 0 {
			return errNoFeed
		}
		feed.Title = topicName(tag, newest.results)
	}
	for _, found := range newest.results {
		title := cmp.Or(found.Title, found.BasePath)
		if found.WithdrawalNotice {
			title = WithdrawnTitle(title)
		}
		feed.Entries = append(feed.Entries, site.FeedEntry{
			UUID: found.UUID, Updated: found.Updated,
			Teaser: site.Teaser{
				Title: title, URL: found.URL(x.frame), Standfirst: cmp.Or(found.Standfirst, found.Excerpt.String()),
				Byline: found.Byline, Image: found.Image, Published: found.Published,
			},
			Sponsor: found.Sponsor,
		})
	}
	body, err := x.frame.RenderFeed(feed)
	if err != nil {
		return err
	}
	return web.Resource{ContentType: site.FeedType, CacheControl: cacheControl, Body: body}.Serve(w, r)
}

func (x *Index) serveTagFeed(w http.ResponseWriter, r *http.Request) error {
	tag, isFeed := strings.CutSuffix(web.Param(r, "*"), ".atom")
	if !isFeed || strings.TrimSpace(tag) == "" {
		return errNoFeed
	}
	return x.serveFeed(w, r, tag)
}
