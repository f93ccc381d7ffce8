package story_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story"
)

const item = `"schema_name":"generic","content_id":"#1","title":"Harbour",`

func TestDetailsShowTheirProseAndNoMachineValues(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ details, want string }{
		{
			`"introductory_paragraph":"<p>Pay here.</p>","more_information":"<p>It takes a day.</p>",
				"transaction_start_link":"https://pay.example",
				"will_continue_on":"the port's site","department_analytics_profile":"UA-1","lgsl_code":4`,
			"Pay here. Start now on the port's site More information It takes a day.",
		},
		{
			`"opening_date":"2026-01-02T09:30:00+01:00","ways_to_respond":{"postal_address":"1 Quay\r\nPort"},"tags":{"topics":["a/b"]},
				"political":true,"government":{"title":"last government","slug":"x","current":false}`,
			"This was published under the last government Ways to respond Write to 1 Quay Port | Opening date: 2 January 2026, 09:30",
		},
		{
			`"nodes":[{"kind":"question","slug":"q","title":"Is it long?","options":[{"label":"no","slug":"no","next_node":"o"}]},
				{"kind":"outcome","slug":"o","title":"East quay","body":"<p>Call first.</p>"}]`,
			"Is it long? no East quay Call first.",
		},
		{
			`"step_by_step_nav":{"title":"Harbour","steps":[{"title":"Buy a boat","logic":"or","contents":[{"type":"paragraph",
				"text":"Any will do."},
				{"type":"list","style":"choice","contents":[{"href":"/b","text":"Register it","context":"£25"}]}]}]}`,
			"Or: Buy a boat Any will do. Register it £25",
		},
		{
			`"metadata":{"vessel_type":["fishing-vessel"],"occurred":"2025-03-04","bulk_published":false,"hidden_indexable_content":"x"},
				"max_cache_time":10,"headers":[{"text":"Summary","id":"summary"}]`,
			"Vessel type: Fishing vessel | Occurred: 4 March 2025",
		},
		{
			`"blocks":[{"type":"big_number","number":"£750m","label":"on ropes"},{"type":"card","card_content":{"blocks":[{"type":"govspeak",
				"content":[{"content_type":"text/govspeak","content":"##Tugs"}]}]}}],"boat_counts":{"tugs":3}`,
			"on ropes £750m Tugs Boat counts Tugs: 3",
		},
		{
			`"phone_numbers":[{"title":"Desk","number":"0100 200 300","open_hours":"<p>Weekdays</p>"}]`,
			"Phone Desk Telephone: 0100 200 300 Opening times Weekdays",
		},
		{
			`"change_history":[{"note":"First published.","public_timestamp":"2026-01-02T00:00:00+01:00"}]`,
			"Updates to this page 2 January 2026 First published.",
		},
		{
			`"alert_status":["avoid_all_travel_to_parts"],"parts":[{"slug":"a","title":"A","body":"^Calm^"}]`,
			"The advice is against all travel to parts of the country. Calm",
		},
		{
			`"collection_groups":[{"title":"Charts","body":"<p>All of them.</p>","documents":["#2","#3"]}]`,
			"Charts All of them. North chart",
		},
		{
			`"dress_code":"Wear something warm","internal_note":"Not for any reader","card":{"title":"Tugs","status":"live",` +
				`"body":"Two today."}`,
			"Tugs Two today. Status: Live | Dress code: Wear something warm",
		},
		{
			`"scotland_availability":{"type":"unavailable"},"metadata":{"port":[{"label":"North quay"}]}`,
			"Port: North quay | Scotland availability: Not available",
		},
		{
			`"images":[{"id":"a.png","url":"https://i.example/a.png"}],
				"blocks":[{"image":{"caption":"Dawn","sources":{"desktop":"[Image: a.png]"}}}]`,
			"Dawn",
		},
		{`"never_seen":[{"heading":"Ropes","small_print":"Coil them after use."}]`, "Never seen Ropes Small print: Coil them after use."},
		{
			`"body":"[Attachment:a.pdf]","attachments":[{"id":"1","title":"Plan","url":"https://f.example/a.pdf","file_size":2048,
				"number_of_pages":1},{"id":"2","title":"Answer","url":"/answer","attachment_type":"html"}]`,
			"Plan (PDF, 2 KB, 1 page) Attachments Answer (HTML)",
		},
	} {
		page := pageOf(t, read(t, item+`"details":{`+test.details+`}`, resolved(2, `"title":"North chart"`)))
		assert.Equal(t, test.want, words(page))
		assert.Empty(t, page.Problems, test.details)
	}
}

func TestDetailsLeadToTheirVideosPicturesAndSites(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ details, want string }{
		{`"youtube_video":{"id":"a1","alt_text":"The quay"}`, `<a href="https://www.youtube.com/watch?v=a1">The quay</a>`},
		{`"organisation_govuk_status":{"status":"exempt","url":"https://port.example"}`, `>https://port.example</a>`},
		{
			`"body":"See\r\n!@2","attachments":[{"id":"2"},{"title":"Plan","url":"/plan.pdf"}]`,
			`<span class="embed"><a href="/plan.pdf">Plan</a>`,
		},
		{`"body":"<p>!@1</p>","attachments":[{"title":"Plan","url":"/plan.pdf"}]`, `<p><span class="embed"><a href="/plan.pdf">Plan</a>`},
		{`"body":"Add [Fraction:1/2] a cup"`, `<sup>1</sup>⁄<sub>2</sub> a cup`},
		{`"body":"!!2","images":[{"url":"https://i.example/a"},{"url":"https://i.example/b"}]`, `<img src="https://i.example/b"`},
		{
			`"body":"[Tides](https://f.example/tide table.pdf) [Up](/a \"The top\")"`,
			`tide%20table.pdf">Tides</a> <a href="/pages/a" title="The top">`,
		},
	} {
		page := pageOf(t, read(t, item+`"details":{`+test.details+`}`))
		assert.Contains(t, page.Body+page.Details, test.want)
		assert.Empty(t, page.Problems, test.details)
	}
}

func TestWhatDetailsCannotShowIsReported(t *testing.T) {
	t.Parallel()
	page := pageOf(t, read(t, item+`"details":{"body":"[InlineAttachment:lost.pdf]","flavour":"salt_water"}`))
	assert.Empty(t, words(page))
	assert.Equal(t, []string{`a body embeds "lost.pdf", which is not among details.attachments`,
		"flavour is not shown, since its value looks like a code"}, page.Problems)
}

func TestAWithdrawnPageSaysSoAndLeavesOtherPagesLists(t *testing.T) {
	t.Parallel()
	const linked = item + `"links":{"parent":["#2"]},`
	page := pageOf(t,
		read(t, linked+`"withdrawn_notice":{"explanation":"<p>It <em>silted</em> up.</p>","withdrawn_at":"2026-04-02T09:00:00Z"}`))
	assert.Equal(t, "This page was withdrawn on 2 April 2026 It silted up.", words(page))
	assert.NotContains(t, page.LinksTo, story.Relation{Kind: "children", Target: id(2)})

	page = pageOf(t, read(t, linked+`"withdrawn_notice":{}`))
	assert.Empty(t, words(page))
	assert.Contains(t, page.LinksTo, story.Relation{Kind: "children", Target: id(2)})
}

func TestACopyIsShownOnlyForATargetThatWasNeverKnown(t *testing.T) {
	t.Parallel()
	const links = item + `"links":{"ordered_related_items":[{"content_id":"#2","title":"Copy","base_path":"/copy"}]},
		"details":{"body":"[embed:link:#2]"}`
	for dependency, want := range map[string]string{
		``:                                 "Copy | Related content: Copy",
		`{"uuid":"#2","status":"missing"}`: "Copy | Related content: Copy",
		resolved(2, `"title":"Current"`):   "Current | Related content: Current",
		`{"uuid":"#2","status":"missing","removed":true}`:                          "",
		`{"uuid":"#2","status":"withheld"}`:                                        "",
		resolved(2, `"title":"Old","schema_name":"gone"`):                          "",
		resolved(2, `"title":"New","schema_name":"a","publication_state":"draft"`): "",
	} {
		assert.Equal(t, want, words(pageOf(t, read(t, links, dependency))), dependency)
	}
}

func TestBreadcrumbsFollowCopiesAndStopAtARemovedParent(t *testing.T) {
	t.Parallel()
	const links = item +
		`"links":{"parent":[{"content_id":"#2","title":"Near","base_path":"/near","links":{"parent":[{"content_id":"#3","title":"Root",` +
		`"base_path":"/"}]}}]}`
	near := story.Link{Title: "Near", URL: "/pages/near"}
	assert.Equal(t, []story.Link{{Title: "Root", URL: "/pages/"}, near}, pageOf(t, read(t, links)).Breadcrumbs)
	assert.Equal(t, []story.Link{near}, pageOf(t, read(t, links, `{"uuid":"#3","status":"withheld"}`)).Breadcrumbs)
}

func TestTheLeadPictureIsFoundAmongAnItemsImages(t *testing.T) {
	t.Parallel()
	s := read(t, item+`"details":{"images":[{"url":"/inline.jpg"},{"type":"sidebar","sources":{"mobile":"/side.jpg"}},
		{"type":"lead","caption":"The slip","credit":"Us","sources":{"s300":"/300.jpg","s960":"/960.jpg","s216":"/216.jpg"}}]}`)
	assert.Equal(t, story.Picture{URL: "/960.jpg", Caption: "The slip", Credit: "Us"}, s.Picture())
	assert.EqualValues(t, `<figure><img src="/side.jpg" alt="" loading="lazy"></figure>`, pageOf(t, s).Details)
}

func TestExpandedLinksAreShownAndDependedOn(t *testing.T) {
	t.Parallel()
	s := read(t, item+`"expanded_links":{"parent":[{"content_id":"#2","title":"Boats","base_path":"/boats"}]}`)
	assert.Equal(t, []story.Link{{Title: "Boats", URL: "/pages/boats"}}, pageOf(t, s).Breadcrumbs)
	assert.Equal(t, id(2), story.Declared(s.Content, nil, false)[0].References[0].UUID)
}
