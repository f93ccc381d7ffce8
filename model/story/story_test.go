package story_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

func id(n int) model.UUID { return model.UUID(fmt.Sprintf("00000000-0000-4000-8000-%012d", n)) }

// withIDs makes a UUID of each #1 to #9.
func withIDs(text string) string {
	return regexp.MustCompile(`#\d\b`).ReplaceAllStringFunc(text, func(short string) string { return string(id(int(short[1] - '0'))) })
}

// doc takes an object's members.
func doc(t testing.TB, members string) *model.Document {
	parsed, err := model.ParseDocument([]byte(withIDs("{" + members + "}")))
	require.NoError(t, err, members)
	return parsed
}

// read makes document 1 a message, with some entries in one group of dependencies.
func read(t testing.TB, members string, dependencies ...string) *story.Story {
	message := &model.Message{UUID: id(1), Content: doc(t, members),
		Dependencies: []byte(withIDs(`{"embeds":[` + strings.Join(dependencies, ",") + `]}`))}
	message.Recipes, message.RecipeErrors = message.Content.Recipes(message.UUID)
	return story.Of(message)
}

func resolved(n int, members string) string {
	return fmt.Sprintf(`{"uuid":%q,"status":"ok","content":{%s}}`, id(n), members)
}

func pageOf(t testing.TB, s *story.Story) *story.Page {
	page, err := s.Page(t.Context())
	require.NoError(t, err)
	return page
}

// words is the text of all that a page shows.
func words(page *story.Page) string {
	all := page.StandfirstHTML
	for _, notice := range page.Notices {
		all += "<br>" + notice
	}
	all += page.Lead + page.Body + "<br>"
	for _, part := range page.Parts {
		all += part.Body
	}
	text := markup.PlainText(all + page.Details)
	for _, fact := range page.Facts {
		text += " | " + fact.Label + ": " + fact.Value
	}
	for _, group := range page.Links {
		text += " | " + group.Title + ":"
		for _, link := range group.Links {
			text += " " + strings.TrimSpace(link.Title+" "+markup.PlainText(link.Details))
		}
	}
	return strings.TrimPrefix(text, " | ")
}

func TestEachFormatReadsTheSame(t *testing.T) {
	t.Parallel()
	for _, members := range []string{
		`"title":" Tides\nturn","type":"http://www.ft.com/ontology/content/Note","basePath":"/sea/tides","standfirst":"At last",` +
			`"bodyXML":"<body><p>High water</p></body>",
			"publishedDate":"2025-03-01T09:00:00Z","lastModified":"2026-01-01T00:00:00Z",` +
			`"leadImages":[{"image":{"binaryUrl":"https://example.com/sea"}}]`,
		`"title":"Tides turn","document_type":"Note","base_path":"/sea/tides","description":"<p>At last</p>",` +
			`"first_published_at":"2025-03-01T10:00:00.000+01:00",
			"public_updated_at":"2026-01-01T00:00:00Z","details":{"body":[{"content_type":"text/govspeak","content":"High *water*"}],` +
			`"image":{"url":"https://example.com/sea"}}`,
		`"title":null,"webTitle":"Tides turn","type":"Note","id":"sea/tides","webPublicationDate":"2025-03-01 09:00:00",
			"fields":{"standfirst":"<p>At <b>last</b></p>","thumbnail":"https://example.com/sea"},` +
			`"blocks":{"body":[{"bodyHtml":"<p>High</p><p>water</p>"}]}`,
	} {
		s := read(t, members)
		path, err := story.Path(s.Content, id(1))
		require.NoError(t, err)
		want := []string{"Tides turn", "Note", "/sea/tides", "2025-03-01T09:00:00Z"}
		assert.Equal(t, want, []string{s.Title, s.Type, s.Path, s.Published.UTC().Format(time.RFC3339)})
		assert.Equal(t, want, []string{story.Title(s.Content), story.Type(s.Content), path,
			story.Published(s.Content).UTC().Format(time.RFC3339)})
		assert.Equal(t, []string{"At last", "High water", "https://example.com/sea"},
			[]string{s.Standfirst, markup.PlainText(pageOf(t, s).Body), s.Picture().URL})
	}
}

func TestADocumentHasOneIdentity(t *testing.T) {
	t.Parallel()
	const govuk, guardian = `"schema_name":"guide",`, `"webTitle":"A",`
	groups := [][]string{
		{`"uuid":"#1"`, `"id":"http://www.ft.com/thing/#1"`, govuk + `"content_id":"#1","locale":"EN"`, guardian + `"uuid":"#1","id":"a"`},
		{govuk + `"content_id":"#1","locale":"cy"`, govuk + `"content_id":"#1","locale":"CY","base_path":"/b"`},
		{govuk + `"base_path":"/a"`, govuk + `"base_path":"/a/","content_id":null`},
		{guardian + `"id":"a"`, guardian + `"id":"/a"`},
		{guardian + `"id":"a","fields":{"internalComposerCode":"c1"}`, guardian + `"id":"b","fields":{"internalComposerCode":"c1"}`},
	}
	groupOf := map[model.UUID]int{}
	for i, group := range groups {
		for _, members := range group {
			found, err := story.Identify(doc(t, members))
			require.NoError(t, err)
			groupOf[found] = i
		}
	}
	assert.Equal(t, map[model.UUID]int{
		id(1): 0, "f20e8266-ef43-5165-96af-d1184b47937f": 1, "14edfb20-c14c-51fb-8597-847f4f49cfb1": 2,
		"df977c0c-5b8f-5089-8485-e0c130dfa48f": 3, "8284bd81-b2e2-5e44-b334-bf1abf7ad32a": 4,
	}, groupOf, "stored UUIDs must not change")

	for members, member := range map[string]string{`"uuid":7`: "uuid is not", `"id":"a"`: "id does not end",
		govuk + `"content_id":"x"`: "content_id is not", `"webTitle":"A"`: "id is missing"} {
		_, err := story.Identify(doc(t, members))
		assert.ErrorContains(t, err, member)
	}
}

func TestNames(t *testing.T) {
	t.Parallel()
	assert.Subset(t, story.Names(doc(t, `"webTitle":"A","id":"sea/a","fields":{"internalPageCode":7,"internalContentCode":"8"}`), id(1)),
		[]string{"/sea/a", "sea/a", "internal-code/page/7", "internal-code/content/8"})
	assert.Equal(t, []string{"/a", string(id(2))}, story.Names(doc(t, `"schema_name":"guide","content_id":"#2","base_path":"/a/"`), id(1)))
	assert.Equal(t, []string{"/a.cy"}, story.Names(doc(t, `"schema_name":"guide","content_id":"#2","base_path":"/a.cy","locale":"cy"`),
		id(1)))
	assert.Equal(t, "publication", story.SchemaName(doc(t, `"schema_name":"publication","document_type":"guidance"`)))
}

func TestImpliedDependencies(t *testing.T) {
	t.Parallel()
	declared := func(members string, shown bool) (found []string) {
		for _, group := range story.Declared(doc(t, members), nil, shown) {
			for _, reference := range group.References {
				found = append(found,
					strings.TrimSpace(fmt.Sprint(group.Name, " ", string(reference.UUID[35:]), " ", reference.View.Follow)))
			}
		}
		return found
	}
	ft := `"dependencies":{"related":["#5"]},"mainImage":"#2",` +
		`"bodyXML":"<content id='#3' type='http://www.ft.com/ontology/content/ImageSet'/>` +
		`<ft-content url='http://api.ft.com/content/#4'>a link needs none</ft-content>"`
	assert.Equal(t, []string{"related 5"}, declared(ft, false))
	assert.Equal(t, []string{"related 5", "mainImage 2 members", "embeds 3 members"}, declared(ft, true))
	assert.Equal(t, []string{"parent 2 parent", "taxons 3", "embeds 4"},
		declared(`"schema_name":"guide","content_id":"#1","details":{"body":"[Contact:#4]"},
		"links":{"parent":["#2"],"taxons":[{"content_id":"#3"}],"available_translations":[{"content_id":"#1"}]}`, false))
}

func basePath(text string) (string, error) {
	content, err := model.ParseDocument(fmt.Appendf(nil, `{"basePath":%q}`, text))
	if err != nil {
		return "", err
	}
	return story.Path(content, id(1))
}

func TestABasePathHasOneSpelling(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": "/content/" + string(id(1)), "/": "/", "\thelp//tax/\n": "/help/tax", "/../admin": "/admin", "/100%": "/100%",
		"/caf%C3%A9": "/café", "/cafe\u0301": "/café", "https://example.com/Help?x=1": "/Help",
	} {
		path, err := basePath(text)
		require.NoError(t, err)
		assert.Equal(t, want, path)
	}
	_, err := basePath("/a%0D%0Ab")
	assert.ErrorContains(t, err, "control character")
}

func FuzzBasePath(f *testing.F) {
	for _, seed := range []string{"/help", "//example.com/a", `/\example.com`, "/a/../../b", "/%2e%2e/x", "/%252F", "/a?b#c",
		"http://h/%zz", "/e\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := basePath(text)
		if err != nil {
			return
		}
		again, err := model.CleanPath(path)
		require.NoError(t, err)
		require.Equal(t, path, again)

		link, err := url.Parse(markup.PageURL(path))
		require.NoError(t, err)
		followed := (&url.URL{Scheme: "http", Host: "news.example", Path: "/pages/from"}).ResolveReference(link)
		require.Equal(t, []string{"news.example", "/pages" + path, "", ""},
			[]string{followed.Host, followed.Path, followed.RawQuery, followed.Fragment})
		require.False(t, strings.ContainsAny(markup.PageURL(path), "\\\"<> \r\n"))
	})
}

func TestAPhoneLinkCallsOnlyTheNumber(t *testing.T) {
	t.Parallel()
	for phone, want := range map[string]string{
		"0300 200 1900": "tel:03002001900", "+44 (0)20 7946 0000 (option 2)": "tel:+442079460000",
		"Call (020) 7946-0000 9am to 5pm": "tel:02079460000",
		"0100 111 or 0100 222":            "tel:0100111", "+1 (202) 555.0100": "tel:+12025550100", "closed": "",
	} {
		assert.EqualValues(t, want, story.Contact{Phones: []string{phone}}.Links()[0].URL, phone)
	}
}

func TestALocaleGivesALanguageAndADirection(t *testing.T) {
	t.Parallel()
	for locale, want := range map[string]string{"cy": "cy", "ar": "ar rtl", "dr": "fa-AF rtl", "pa": "pa", "pa-pk": "pa-Arab-PK rtl",
		"es-419": "es-419", "yi": "yi rtl", `\"><`: ""} {
		language := read(t, `"schema_name":"guide","locale":"`+locale+`"`).Language
		assert.Equal(t, want, strings.TrimSpace(language+" "+story.Direction(language)))
	}
}

func TestEntitiesInHeadlinesAndNamesAreDecodedOnce(t *testing.T) {
	t.Parallel()
	s := read(t, `"title":"R&amp;D &amp;lt; <b>","byline":"O&#39;Desk","annotations":[{"prefLabel":"Q&amp;A"}]`)
	assert.Equal(t, []string{"R&D &lt; <b>", "O'Desk", "Q&A"}, []string{s.Title, s.Byline, s.Topics()[0].Title})
	s = read(t, `"webTitle":"A","fields":{"headline":"<i>Tosca</i> &lt;live&gt;","byline":"Arts &amp; books"}`)
	assert.Equal(t, []string{"Tosca <live>", "Arts & books"}, []string{s.Title, s.Byline})
}
