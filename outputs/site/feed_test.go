package site_test

import (
	"encoding/xml"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/site"
	"post-publication-combiner/test/testbed"
)

func TestAFeedIsDatedByItsStoriesAndKeepsTheirTextAsText(t *testing.T) {
	t.Parallel()
	published := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	body, err := site.Frame{Name: "Daily", Addresses: ownAddresses}.RenderFeed(site.Feed{
		Title: "UK", URL: site.FrontFeedURL("uk"), PageURL: site.FrontURL("uk"),
		Entries: []site.FeedEntry{
			{Teaser: site.Teaser{URL: "https://other.example/story"}},
			{
				Teaser: site.Teaser{Title: "<b>A & B</b>", URL: "/pages/a", Standfirst: "Quinces.", Published: published},
				UUID:   testbed.ID(1), Updated: published.Add(-time.Hour), Sponsor: "Paid for by Acme",
			},
		},
	})
	require.NoError(t, err)

	type entry struct {
		ID      string `xml:"id"`
		Title   string `xml:"title"`
		Updated string `xml:"updated"`
		Summary string `xml:"summary"`
	}
	var feed struct {
		entry
		Entries []entry `xml:"entry"`
	}
	require.NoError(t, xml.Unmarshal(body, &feed))
	assert.Equal(t, entry{origin + "/feeds/fronts/uk.atom", "UK | Daily", "2026-03-01T09:00:00Z", ""}, feed.entry)
	assert.Equal(t, []entry{
		{"https://other.example/story", "Untitled", "1970-01-01T00:00:00Z", ""},
		{"urn:uuid:" + string(testbed.ID(1)), "<b>A & B</b>", "2026-03-01T09:00:00Z", "Paid for by Acme. Quinces."},
	}, feed.Entries)
	assert.Contains(t, string(body), `href="`+origin+`/a"`)
}
