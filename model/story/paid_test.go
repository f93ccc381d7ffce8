package story_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story"
)

func TestAPaidStoryShowsItsHeadlineStandfirstAndPictureOnly(t *testing.T) {
	t.Parallel()
	const picture = "https://i.example/a.jpg"
	for _, members := range []string{
		`"accessLevel":"premium","title":"Profit","standfirst":"It doubled","description":"secret","image":"` + picture + `",
			"bodyXML":"<p>secret</p>","summary":{"bodyXML":"secret"},"parts":[{"slug":"a","body":"secret"}],"transcript":"secret",
			"recipes":[{"id":"a","title":"secret"}],"addedNextYear":"secret"`,
		`"webTitle":"Profit","fields":{"membershipAccess":"paid-members-only","standfirst":"It doubled","body":"secret",` +
			`"bodyText":"secret"},
			"blocks":{"main":{"elements":[{"type":"image","assets":[{"file":"` + picture + `"}]},
				{"type":"text","textTypeData":{"html":"secret"}}]},
			"body":[{"bodyHtml":"secret"}]},"atoms":{"guides":[{"defaultHtml":"secret"}]}`,
		`"schema_name":"guide","accessLevel":"subscribed","title":"Profit","description":"It doubled",
			"details":{"image":{"url":"` + picture + `"},"body":"secret"}`,
	} {
		s := read(t, members)
		page := pageOf(t, s)
		assert.Equal(t, []string{"Profit", "It doubled", picture}, []string{s.Title, s.Standfirst, s.Picture().URL})
		assert.Contains(t, page.Body, "The rest of this story is for ")
		assert.NotContains(t, fmt.Sprint(page, string(s.Content.Raw)), "secret")
		assert.Empty(t, s.Recipes())
		assert.Contains(t, words(pageOf(t, story.Whole(s.Message))), "secret")

		dependant := read(t, `"title":"Links to it"`, resolved(2, members))
		assert.Equal(t, "Profit", dependant.Targets()[0].Title)
		assert.NotContains(t, string(dependant.Targets()[0].JSON()), "secret")
		assert.Contains(t, string(story.Whole(dependant.Message).Targets()[0].JSON()), "secret")
	}
}

func TestAStoryIsFreeUnlessItSaysOtherwise(t *testing.T) {
	t.Parallel()
	for level, paid := range map[string]bool{`" Free "`: false, `""`: false, `null`: false, `"registered"`: true, `2`: true} {
		assert.Equal(t, paid, read(t, `"accessLevel":`+level).Paid, level)
	}
}

func TestOnlyAViewThatMayTakePaidTextAsksWhetherItIs(t *testing.T) {
	t.Parallel()
	dependant := doc(t, `"dependencies":[{"uuid":"#2","fields":["title"]},{"uuid":"#3","fields":["body"]},"#4"]`)
	references := story.Declared(dependant, nil, true)[0].References
	assert.Equal(t, []string{"title"}, references[0].View.Fields)
	assert.Contains(t, references[1].View.Fields, "accessLevel")
	assert.Nil(t, references[2].View.Fields)
	assert.Equal(t, []string{"body"}, story.Declared(dependant, nil, false)[0].References[1].View.Fields)
}
