package story_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

func tree(nodes string) string {
	return `"bodyTree":{"type":"body","version":1,"children":[` + nodes + `]}`
}

// node has a type, perhaps with further members, and some children.
func node(kind string, children ...string) string {
	return `{"type":` + kind + `,"children":[` + strings.Join(children, ",") + `]}`
}

func text(value string) string { return `{"type":"text","value":"` + value + `"}` }

func TestEveryKindOfNodeInATreeIsShown(t *testing.T) {
	t.Parallel()
	paragraph := node(`"paragraph"`, text("Calm"))
	for _, c := range [][2]string{
		{node(`"paragraph"`, text("1 <b> &amp; "), node(`"strong"`, text("2")), `{"type":"break"}`, node(`"link","url":"/a"`, text("3"))),
			`<p>1 &lt;b&gt; &amp;amp; <strong>2</strong><br><a href="/pages/a">3</a></p>`},
		{node(`"heading","level":"chapter","fragmentIdentifier":"tides"`, text("Tides")), `<h2 id="tides">Tides</h2>`},
		{node(`"list","ordered":true`, node(`"list-item"`, paragraph)), `<ol><li><p>Calm</p></li></ol>`},
		{`{"type":"pullquote","text":"Full","source":"A pilot"}`, `<blockquote class="pull-quote"><p>Full</p><cite>A pilot</cite>`},
		{`{"type":"big-number","number":"9","description":"tugs"}`, `<div class="big-number"><strong>9</strong><p>tugs</p>`},
		{`{"type":"image-set","id":"#2"}`, `<img src="https://i.example/c" alt="Three" loading="lazy"><figcaption>Cranes`},
		{`{"type":"layout-image","id":"https://i.example/l","alt":"A","caption":"Dawn","credit":"Us"}`, `Dawn <span class="credit">Us`},
		{`{"type":"recommended","id":"#4","heading":"In depth"}`, `<h3>In depth</h3><p><a href="/pages/tugs">Tugs</a>`},
		{node(`"recommended-list"`, `{"type":"recommended","id":"#4","teaserTitleOverride":"Pull"}`), `<a href="/pages/tugs">Pull</a>`},
		{`{"type":"flourish","id":"12","flourishType":"story","description":"Tides"}`, `flourish.studio/story/12/" class="embed">Tides`},
		{`{"type":"vimeo-video","url":"https://v.example/1"}`, `<a href="https://v.example/1" class="embed">View this video</a>`},
		{`{"type":"tweet","id":"https://t.example/1"}`, `href="https://t.example/1" class="embed">View this tweet`},
		{`{"type":"clip-set","id":"#7","caption":"Away","clips":[{"dataSource":[{"binaryUrl":"https://v.example/a.mp4"}]}]}`,
			`<video src="https://v.example/a.mp4"`},
		{node(`"table"`, node(`"table-body"`, node(`"table-row"`, node(`"table-cell","heading":true,"columnSpan":2`, text("A")))),
			node(`"table-footer"`, text("Source"))), `<tr><th colspan="2">A</th></tr></tbody><tfoot><tr><td colspan="100">Source`},
		{node(`"timeline","title":"So far"`, node(`"timeline-event","title":"May"`, paragraph)), `<h3>So far</h3><div><h4>May</h4><p>Calm`},
		{node(`"in-numbers"`, `{"type":"definition","term":"3","description":"tugs"}`), `<dl><dt>3</dt><dd>tugs</dd></dl>`},
		{node(`"added-next-year","title":"New","copy":"Words"`, paragraph), `<h3>New</h3><p>Words</p><p>Calm</p>`},
	} {
		page := pageOf(t, read(t, tree(c[0]), imageSet, resolved(4, `"title":"Tugs","basePath":"/tugs"`)))
		assert.Contains(t, page.Body, c[1])
		assert.Empty(t, page.Problems, c[0])
	}
	page := pageOf(t, read(t, tree(`{"type":"custom-code-component","id":"#5"}`)))
	assert.Equal(t, []string{`a node of bodyTree of the type "custom-code-component" cannot be shown`}, page.Problems)
}

func TestATreeDependsOnWhatItEmbedsAndShowsNoRemovedCopy(t *testing.T) {
	t.Parallel()
	article := tree(`{"type":"image-set","id":"#2","picture":{"caption":"Dawn","fallbackImage":{"id":"#3","url":"https://i.example/copy"}}},
		{"type":"recommended","id":"#4","teaser":{"title":"Copied title"}}`)
	var ids []model.UUID
	for _, reference := range story.Declared(doc(t, article), nil, true)[0].References {
		ids = append(ids, reference.UUID)
		assert.True(t, reference.View.Copied)
	}
	assert.ElementsMatch(t, []model.UUID{id(2), id(3), id(4)}, ids)
	assert.Equal(t, "Dawn Copied title", words(pageOf(t, read(t, article))))
	for _, removed := range []string{`{"uuid":"#2","status":"withheld"}`, `{"uuid":"#3","status":"missing","removed":true}`} {
		assert.Empty(t, words(pageOf(t, read(t, article, removed, `{"uuid":"#4","status":"withheld"}`))))
	}
}

func TestACollectionIsHeadedAsOne(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "Collection", read(t, `"items":[{"uuid":"#2"}]`).Heading())
	assert.Equal(t, "Untitled", read(t, `"type":"Article"`).Heading())
}
