package story_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story"
)

const (
	imageSet = `{"uuid":"#2","status":"ok","content":{"members":[{"uuid":"#3"}]},"dependencies":{"members":[
		{"uuid":"#3","status":"ok","content":{"binaryUrl":"https://i.example/c","title":"Cranes","description":"Three",` +
		`"copyright":{"notice":"© Us"}}}]}}`
	embedded = `<ft-content data-embedded='true' url='http://api.ft.com/content/#2'></ft-content>`
)

func TestTheFTsElementsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ body, want string }{
		{
			"<p>See</p>" + embedded,
			`<p>See</p><figure><img src="https://i.example/c" alt="Three" loading="lazy"><figcaption>Cranes <span ` +
				`class="credit">© Us</span></figcaption></figure>`,
		},
		{`<content id='#5'>a report</content>`, `<a href="/pages/content/#5">a report</a>`},
		{`<content id='#4'/>, too`, `<a href="/pages/tugs">Tugs</a>, too`},
		{
			`<pull-quote><pull-quote-text><p>Full</p></pull-quote-text><pull-quote-source>A pilot</pull-quote-source></pull-quote>`,
			`<blockquote class="pull-quote"><div><p>Full</p></div><cite>A pilot</cite></blockquote>`,
		},
		{
			`<big-number><big-number-headline>9</big-number-headline><big-number-intro>tugs</big-number-intro></big-number>`,
			`<div class="big-number"><strong>9</strong><div>tugs</div></div>`,
		},
		{
			`<related url='http://api.ft.com/content/#4'><title>More <b>news</b></title></related>`,
			`<aside class="box"><h3>More <b>news</b></h3><p><a href="/pages/tugs">Read more</a></p></aside>`,
		},
		{
			`<table><tr><td colspan='2'>Cell</td></tr></table><new-thing>Kept</new-thing>`,
			`<table tabindex="0"><tr><td colspan="2">Cell</td></tr></table><div>Kept</div>`,
		},
		{`<content data-embedded='true' id='#6'/>`, `<div><p>Dynamic</p></div>`},
	} {
		page := pageOf(t, read(t, `"bodyXML":"<body>`+test.body+`</body>"`, imageSet, resolved(4, `"title":"Tugs","basePath":"/tugs"`),
			resolved(6, `"blocks":[{"valueXML":"<p>Dynamic</p>"}]`)))
		assert.EqualValues(t, withIDs(test.want), page.Body)
		assert.Empty(t, page.Problems, test.body)
	}
}

func TestTheMainImageIsTwoHopsAwayAndIsShownOnce(t *testing.T) {
	t.Parallel()
	s := read(t, `"mainImage":"#2","bodyXML":"<body>`+embedded+`</body>"`, imageSet)
	assert.Equal(t, story.Picture{URL: "https://i.example/c", Alt: "Three", Caption: "Cranes", Credit: "© Us"}, s.Picture())
	assert.Empty(t, pageOf(t, s).Body)
}

func TestAnExpandedPictureGoesWhenItIsRemoved(t *testing.T) {
	t.Parallel()
	const set = `{"id":"http://api.ft.com/content/#2","members":[{"id":"http://api.ft.com/content/#3",` +
		`"binaryUrl":"https://i.example/copy"}]}`
	const article = `"mainImage":` + set + `,"embeds":[` + set + `],"bodyXML":"<p>See</p>` + embedded + `"`
	assert.Contains(t, pageOf(t, read(t, article)).Body, "https://i.example/copy")
	assert.Equal(t, "https://i.example/copy", read(t, article).Picture().URL)
	for _, removed := range []string{`{"uuid":"#2","status":"withheld"}`, `{"uuid":"#3","status":"missing","removed":true}`} {
		s := read(t, article, removed)
		assert.EqualValues(t, "<p>See</p>", pageOf(t, s).Body, removed)
		assert.Empty(t, s.Picture(), removed)
		assert.Empty(t, pageOf(t, s).Problems, removed)
	}
	assert.Equal(t, []string{withIDs("#2 is embedded, but has not been published")},
		pageOf(t, read(t, `"bodyXML":"`+embedded+`"`)).Problems)
}

func TestWhatIsNoArticleShowsItsOwnWords(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ members, want string }{
		{
			`"type":"Video","standfirst":"Tugs","description":"A day on board.","transcript":"<p>Cast off.</p>"`,
			"Tugs A day on board. Transcript Cast off.",
		},
		{
			`"type":"ContentPackage","description":"<p>All our reports.</p>","unpublishedContentDescription":"<p>Ferries</p>"`,
			"All our reports. Coming next Ferries",
		},
		{`"type":"Content","webUrl":"https://a.example/tugs"`, "Read the whole story"},
		{`"title":"Tugs","standfirst":"Two more","topper":{"headline":"Pulling power","standfirst":"Two more"}`, "Two more Pulling power"},
	} {
		assert.Equal(t, test.want, words(pageOf(t, read(t, test.members))))
	}
}
