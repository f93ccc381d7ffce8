package story_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model/story"
)

const report = `"webTitle":"Regatta","id":"sport/regatta",`

func TestEveryKindOfElementIsShown(t *testing.T) {
	t.Parallel()
	const assets = `"assets":[{"type":"image","file":"https://i.example/s","typeData":{"width":"140"}},{"type":"image",` +
		`"file":"https://i.example/l","typeData":{"width":1000}}]`
	for _, test := range []struct{ element, want string }{
		{`"type":"text","textTypeData":{"html":"<p>Away</p>"}`, `<p>Away</p>`},
		{
			`"type":"pullquote","pullquoteTypeData":{"html":"Go","attribution":"A cox"}`,
			`<blockquote class="pull-quote"><p>Go</p><cite>A cox</cite></blockquote>`,
		},
		{
			`"type":"image",` + assets + `,"imageTypeData":{"caption":"Oars","credit":"Us"}`,
			`<img src="https://i.example/l" alt="" loading="lazy"><figcaption>Oars <span class="credit">Us</span>`,
		},
		{
			`"type":"rich-link","richLinkTypeData":{"url":"https://a.example","linkText":"Tides","linkPrefix":"Related:"}`,
			`Related: <a href="https://a.example">Tides</a>`,
		},
		{
			`"type":"video","videoTypeData":{"html":"<iframe src='https://v.example/1'></iframe>","caption":"The finish"}`,
			`<a href="https://v.example/1">View this on v.example</a></span><figcaption>The finish`,
		},
		{
			`"type":"audio","assets":[{"mimeType":"audio/mpeg","file":"https://a.example/1.mp3"}],"audioTypeData":{}`,
			`<audio src="https://a.example/1.mp3"`,
		},
		{
			`"type":"list","listTypeData":{"items":[{"title":"First","elements":[{"textTypeData":{"html":"<p>Won</p>"}}]}]}`,
			`<h2>First</h2><p>Won</p>`,
		},
		{`"type":"contentatom","contentAtomTypeData":{"atomId":"q","atomType":"qanda"}`, `<h3>Why row?</h3><p>It is fun.</p>`},
		{
			`"type":"witness","witnessTypeData":{"html":"<p>Seen</p>","caption":"Dawn","description":"From the pier"}`,
			`<figcaption>Dawn From the pier`,
		},
		{
			`"type":"cartoon","cartoonTypeData":{"variants":[{"images":[{"file":"https://i.example/1"},{"file":"https://i.example/2"}]}],` +
				`"caption":"Oars"}`,
			`example/1" alt="" loading="lazy"></figure><figure><img src="https://i.example/2"`,
		},
		{
			`"type":"product","productTypeData":{"primaryHeading":"Best oar","role":"inline","productCtas":[{"url":"https://s.example",
				"price":"£40","retailer":"Chandlers"}],
				"customAttributes":[{"name":"Wood","value":"Ash"}],"content":[{"type":"text","textTypeData":{"html":"<p>Light</p>"}}]}`,
			`<h3>Best oar</h3><p><a href="https://s.example">£40 · Chandlers</a></p><p>Wood: Ash</p><p>Light</p>`,
		},
		{
			`"type":"hologram","hologramTypeData":{"url":"https://h.example","caption":"A kind that the schema does not have"}`,
			`View this hologram</a></span><figcaption>A kind`,
		},
	} {
		page := pageOf(t, read(t, report+`"blocks":{"body":[{"elements":[{`+test.element+`}]}],"main":{"id":"q"}},
			"atoms":{"qandas":[{"id":"q","atomType":"qanda","data":{"qanda":{"title":"Why row?","item":{"body":"<p>It is fun.</p>"}}}}]}`))
		assert.Contains(t, page.Body, test.want)
		assert.Empty(t, page.Problems, test.element)
	}
	assert.Equal(t, []string{`an element of the type "form" has nothing that can be shown`},
		pageOf(t, read(t, report+`"blocks":{"body":[{"elements":[{"type":"form"}]}]}`)).Problems)
}

func TestAnEmbedThatOnlyAScriptFillsIsReported(t *testing.T) {
	t.Parallel()
	const embed = `{"embedTypeData":{"html":"<div id='poll'></div><script src='https://p.example'></script>"}}`
	page := pageOf(t, read(t, report+`"blocks":{"body":[{"elements":[`+embed+`]}]}`))
	assert.Equal(t, []string{`an element of the type "embed" has nothing that can be shown`}, page.Problems)
}

func TestEveryKindOfAtomIsShown(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ atom, want string }{
		{
			`"atomType":"quiz","data":{"quiz":{"content":{"questions":[{"questionText":"Port?","answers":[{"answerText":"left",` +
				`"weight":1}]}]}}}`,
			"Questions Port? Answers left",
		},
		{
			`"atomType":"timeline","title":"Oars","data":{"timeline":{"events":[{"title":"Built","date":0,"toDate":86400000,
				"body":"<p>Of ash.</p>"},{"title":"Lost","date":0,"dateFormat":"year"}]}}`,
			"Oars Built 1 January 1970 to 2 January 1970 Of ash. Lost 1970",
		},
		{
			`"atomType":"chart","defaultHtml":"<div><svg/></div>","data":{"chart":{"furniture":{"headline":"Wins","source":"The club"},
				"tabularData":{"columnHeaders":["Eights"],"rowHeaders":["2025"],"rowData":[[1.5]]}}}`,
			"Wins Eights 2025 1.5 The club",
		},
		{`"atomType":"cta","data":{"cta":{"btnText":"Join","trackingCode":"Spring 26"}}`, "Join"},
		{`"defaultHtml":"<p>Both views</p>","data":{"name":"Views","viewpoints":[]}`, "Both views"},
	} {
		for _, body := range []string{
			`"blocks":{"body":[{"elements":[{"contentAtomTypeData":{"atomId":"a"}}]}]}`,
			`"fields":{"body":"<figure><gu-atom data-atom-id='a'><div> </div></gu-atom></figure>"}`,
		} {
			page := pageOf(t, read(t, report+body+`,"atoms":{"some":[{"id":"a",`+test.atom+`}]}`))
			assert.Equal(t, test.want, words(page))
			assert.Empty(t, page.Problems, test.atom)
		}
	}
}

func TestAnAtomHasItsPictureOrIsReported(t *testing.T) {
	t.Parallel()
	page := pageOf(t, read(t, report+`"atoms":{"profiles":[{"id":"p","atomType":"profile",`+
		`"data":{"profile":{"headshot":{"assets":[{"file":"https://i.example/h"}]}}}}],
		"interactives":[{"id":"i","atomType":"interactive","data":{"interactive":{"html":"<div id='map'></div>"}}}]}`))
	assert.EqualValues(t, `<aside class="box"><figure><img src="https://i.example/h" alt="" loading="lazy"></figure></aside>`, page.Body)
	assert.Equal(t, []string{"the interactive atom i has nothing that can be shown"}, page.Problems)
}

func TestAPlaceholderIsFilledOnlyIfItIsEmpty(t *testing.T) {
	t.Parallel()
	page := pageOf(t, read(t, report+`"fields":{"body":"<figure data-canonical-url='https://c.example' data-alt='Tides'></figure>`+
		`<gu-atom data-atom-id='a'>Its own</gu-atom><gu-atom data-atom-id='a'/><script><gu-atom data-atom-id='a'/></script>"},
		"atoms":{"some":[{"id":"a","defaultHtml":"Filled <gu-atom data-atom-id='a'></gu-atom>"}]}`))
	assert.Equal(t, "Tides Its own Filled", words(page))
	assert.Contains(t, page.Body, `<a href="https://c.example">`)
}

func TestALiveBlogHasItsTimesItsSponsorAndItsTags(t *testing.T) {
	t.Parallel()
	s := read(t, report+`"type":"liveblog","fields":{"trailText":"<b>Live:</b> oars &amp; sails"},
		"tags":[{"id":"a/b","type":"paid-content","webTitle":"Boats","activeSponsorships":[{"sponsorshipType":"paid-content",`+
		`"sponsorName":"Ropes Ltd"}]},
			{"id":"tracking/desk","type":"tracking","webTitle":"Desk 4"}],
		"blocks":{"body":[{"title":"Off","firstPublishedDate":"2026-03-01T12:30:00+01:00","attributes":{"keyEvent":true},`+
		`"bodyHtml":"<p>Away.</p>"}]}`)
	assert.Equal(t, "Live: oars & sails Paid content. Paid for by Ropes Ltd 1 March 2026, 12:30 Key event Off Away.", words(pageOf(t, s)))
	assert.Contains(t, pageOf(t, s).StandfirstHTML, "<b>Live:</b>")
	assert.Equal(t, []story.Topic{{Title: "Boats", Tag: "a/b"}}, s.Topics())
	assert.Equal(t, []string{"a/b", "tracking/desk"}, s.Tags())
}

func recipeElement(recipe string) string {
	return fmt.Sprintf(`{"type":"recipe","recipeTypeData":{"recipeJson":%q}}`, recipe)
}

func TestNothingOfAnUnpublishedBlockIsPublic(t *testing.T) {
	t.Parallel()
	secret := `{"id":"b2","published":"false","bodyHtml":"<p>secret</p>","elements":[{"contentAtomTypeData":{"atomId":"x1"}},` +
		recipeElement(`{"id":"r","title":"secret"}`) + `]}`
	s := read(t, report+`"fields":{"body":"<p>open secret</p>","bodyText":"open secret","main":"secret","thumbnail":"https://i.example/t"},
		"elements":[{"relation":"main","type":"image","assets":[{"file":"https://i.example/secret"}]}],"atoms":{"qandas":[{"id":"x1",`+
		`"title":"secret"}]},
		"blocks":{"main":`+secret+`,"body":[`+secret+
		`,{"id":"b1","published":true,"bodyHtml":"<p>open</p>"}],"requestedBodyBlocks":{"body:latest":[`+secret+`]}}`)
	assert.NotContains(t, string(s.Content.Raw), "secret")
	assert.Equal(t, "open", words(pageOf(t, s)))
	assert.Equal(t, "https://i.example/t", s.Picture().URL)
	assert.Empty(t, s.Message.Recipes)
	assert.Same(t, s.Content, story.Public(s.Content))
}

func TestARecipeNamesItsContributorInAnyFormat(t *testing.T) {
	t.Parallel()
	for _, format := range []string{report, `"uuid":"#1","title":"Regatta",`} {
		recipes := pageOf(t, read(t, format+`"tags":[{"id":"profile/cook","webTitle":"A Cook"}],
			"recipes":[{"id":"r","title":"Buns","contributors":[{"type":"contributor","tagId":"profile/cook"}]}]`)).Recipes
		require.Len(t, recipes, 1)
		assert.Equal(t, "A Cook", recipes[0].Byline)
	}
}

func TestARecipeIsReadWhole(t *testing.T) {
	t.Parallel()
	recipes := pageOf(t,
		read(t, report+`"blocks":{"body":[{"elements":[`+recipeElement(`{"id":"r","title":"Buns","suitableForDietIds":["vegan"],
		"featuredImage":{"url":"https://i.example/b"},"serves":[{"amount":{"min":8,"max":8},"unit":"buns"}],`+
			`"timings":[{"qualifier":"cook-time","durationInMins":{"min":20,"max":25}}],
		"ingredients":[{"recipeSection":"Dough","ingredientsList":[{"amount":{"min":1,"max":1.5},"unit":"tsp","prefix":"dried",`+
			`"name":"yeast","suffix":"sifted"},
			{"amount":{"min":null},"name":"Seeds","optional":true}]}],"instructions":[{"description":"Bake."}]}`)+`]}]}`)).Recipes
	require.Len(t, recipes, 1)
	assert.Equal(t, []story.IngredientGroup{{Title: "Dough", Items: []string{"1–1½ tsp dried yeast, sifted", "Seeds (optional)"}}},
		recipes[0].Ingredients)
	assert.Equal(t, []story.Fact{{Label: "Cook", Value: "20–25 min"}, {Label: "Makes", Value: "8 buns"}, {Label: "Diet", Value: "vegan"}},
		recipes[0].Facts)
	assert.Equal(t, "https://i.example/b", recipes[0].Image.URL)
}
