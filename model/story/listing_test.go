package story_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story"
)

func TestOnlyAStoryBelongsInLists(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]bool{
		`"type":"Article"`: true,
		`"type":"Video"`:   true,
		`"type":"image"`:   false,
		`"types":["http://www.ft.com/ontology/content/ImageSet"]`: false,
		`"items":[{"uuid":"#2"}]`:                                 false,
		`"title":"Our pick","items":["#2"]`:                       true,
		`"webTitle":"A cartoon","type":"picture"`:                 true,
		`"schema_name":"contact","base_path":"/contact/tax"`:      true,
		`"schema_name":"contact"`:                                 false,
		`"schema_name":"content_block_pension"`:                   false,
		`"schema_name":"redirect","base_path":"/a"`:               false,
	} {
		assert.Equal(t, want, read(t, members).IsStory(), members)
	}
}

func TestAStoryHasOneDateAtItsPublishersOffset(t *testing.T) {
	t.Parallel()
	s := read(t, item+`"first_published_at":"2016-02-29T09:00:00Z","public_updated_at":"2012-01-01T00:00:00Z",
		"details":{"first_public_at":"2013-05-23T00:00:00+01:00"}`)
	assert.Equal(t, "2013-05-23", s.Published.Format(time.DateOnly))
	assert.Equal(t, s.Published, story.Published(s.Content))
	assert.Equal(t, s.Published, s.Updated())
	assert.Equal(t, 2021, read(t, `"publishedDate":"2020-01-01","lastModified":"2021-01-01"`).Updated().Year())
}

func TestAStorySaysThatItIsWithdrawnOrNotToBeIndexed(t *testing.T) {
	t.Parallel()
	s := read(t, item+`"withdrawn_notice":{},"details":{"no_index":false}`)
	assert.False(t, s.IsWithdrawn() || s.NoIndex())
	s = read(t, item+`"withdrawn_notice":{"withdrawn_at":"2026-01-01"},"details":{"no_index":true}`)
	assert.True(t, s.IsWithdrawn() && s.NoIndex())
}

func TestOrganisationsComeFromCopiesAndFromTargets(t *testing.T) {
	t.Parallel()
	s := read(t, item+`"links":{"organisations":["#2"],"primary_publishing_organisation":["#2","#4","#5","#6"],"taxons":["#7"]},
		"expanded_links":{"organisations":[{"content_id":"#2","title":"Ports Office","base_path":"/org/ports",`+
		`"details":{"acronym":"PO"}}]}`,
		resolved(4, `"title":"Swyddfa","base_path":"/org/lights.cy","locale":"cy"`), `{"uuid":"#5","status":"withheld"}`)
	assert.Equal(t, []story.Organisation{
		{ID: string(id(2)), Slug: "ports", Name: "Ports Office", Acronym: "PO"},
		{ID: string(id(4)), Slug: "lights", Name: "Swyddfa"},
		{ID: string(id(6))},
	}, s.Organisations())
}

func TestAStoryOfAnotherChannelKeepsOnlyItsRecipes(t *testing.T) {
	t.Parallel()
	const feast = `{"channelId":"feast","fields":{"isAvailable":true}}`
	for channels, onSite := range map[string]bool{
		``:    true,
		feast: false,
		feast + `,{"channelId":"open","fields":{"isAvailable":true}}`:  true,
		feast + `,{"channelId":"open","fields":{"isAvailable":false}}`: false,
	} {
		members := `"webTitle":"Scones","id":"food/scones","recipes":[{"id":"scones"}],"channels":[` + channels + `]`
		s := read(t, members)
		assert.Equal(t, onSite, s.IsPage(), channels)
		assert.Len(t, s.Recipes(), 1)
		assert.Equal(t, onSite, len(read(t, `"title":"Links to it"`, resolved(2, members)).Targets()) == 1, channels)
	}
}
