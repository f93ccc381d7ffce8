package site_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

const id = "0b1f6c1e-5d0a-4c56-9a55-3f1f6f0f7a10"

func TestEachPublishersShapeReadsTheSame(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{
		`{"title":" Tides\nturn","standfirst":"At last","bodyXML":"<body><p>High water</p></body>","publishedDate":"2025-03-01T09:00:00Z",
			"mainImage":"` + id + `","leadImages":[{"image":{"binaryUrl":"https://example.com/sea"}}]}`,
		`{"title":"Tides turn","description":"At last","first_published_at":"2025-03-01T10:00:00.000+01:00",
			"details":{"body":[{"content_type":"text/govspeak","content":"High *water*"}],"image":{"url":"https://example.com/sea"}}}`,
		`{"title":null,"webTitle":"Tides turn","fields":{"standfirst":"<p>At <b>last</b></p>","thumbnail":"https://example.com/sea"},"webPublicationDate":"2025-03-01 09:00:00",
			"blocks":{"body":[{"bodyHtml":"<p>High</p>"},{"bodyHtml":"<p>water</p>"}]}}`,
	} {
		c := site.ContentOf([]byte(shape))
		assert.Equal(t, []string{"Tides turn", "At last", "High water", "2025-03-01T09:00:00Z", "https://example.com/sea"},
			[]string{c.Title(), c.Standfirst(), site.PlainText(c.Body()), c.Published().UTC().Format(time.RFC3339), c.Image().URL}, shape)
	}
}

func TestPlainTextIsWhatAReaderSees(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"<p>un<b>believ</b>able</p><p>R&amp;D</p><script>hidden()</script>":      "unbelievable R&D",
		"# Head\r\n\r\n[a link](https://example.com) [Contact:" + id + "] 1 < 2": "Head a link 1 < 2",
	} {
		assert.Equal(t, want, site.PlainText(body))
	}
}

func basePath(text string) (string, error) {
	return site.ContentOf(fmt.Appendf(nil, `{"basePath":%q}`, text)).BasePath(id)
}

func TestABasePathHasOneSpelling(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": "/content/" + id, "/": "/", "\thelp//tax/\n": "/help/tax", "/../admin": "/admin", "/100%": "/100%",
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
	for _, seed := range []string{"/help", "//example.com/a", `/\example.com`, "/a/../../b", "/%2e%2e/x", "/%252F", "/a?b#c", "http://h/%zz", "/e\u0301"} {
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

		link, err := url.Parse(site.PageURL(path))
		require.NoError(t, err)
		followed := (&url.URL{Scheme: "http", Host: "news.example", Path: "/pages/from"}).ResolveReference(link)
		require.Equal(t, []string{"news.example", "/pages" + path, "", ""}, []string{followed.Host, followed.Path, followed.RawQuery, followed.Fragment})
		require.False(t, strings.ContainsAny(site.PageURL(path), "\\\"<> \r\n"))
	})
}

func TestTheMastheadLinksOnlyToWhatIsServed(t *testing.T) {
	t.Parallel()
	document, err := site.Frame{Name: "<Daily>", Search: true}.Render(site.Page{Title: "A & B"})
	require.NoError(t, err)
	assert.Contains(t, string(document), "<title>A &amp; B | &lt;Daily&gt;</title>")
	assert.Contains(t, string(document), `href="`+site.SearchURL)
	assert.NotContains(t, string(document), `href="`+site.HomeURL)
}

func TestMarkdownThatWouldStallTheParserIsShownAsText(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		strings.Repeat(">", 50_000), strings.Repeat("- ", 50_000), strings.Repeat("[a](", 50_000), strings.Repeat("*a* b\n\n", 50_000),
		strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + strings.Repeat("\nx", 1000),
		strings.Repeat("- ", 150) + "a" + strings.Repeat("\n", 40_000), "[a]: /" + strings.Repeat("x", 500_000) + strings.Repeat("\n\n[a]", 5000),
	} {
		converted, err := site.UnsafeHTML(body + "<end>")
		require.ErrorIs(t, err, site.ErrIntricate, body[:20])
		assert.True(t, strings.HasSuffix(converted, "&lt;end&gt;"))
	}
	_, err := site.UnsafeHTML(strings.Repeat("A long report, with *stress* and [a link](/there). "+strings.Repeat("Plain words. ", 30)+"\n\n", 5000))
	assert.NoError(t, err)
}
