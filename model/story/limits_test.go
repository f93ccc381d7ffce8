package story_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

func TestAnInterruptedPageIsComposedAgainAndThenShared(t *testing.T) {
	t.Parallel()
	s := read(t, `"body":"Some *words*"`)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Page(ended)
	require.ErrorIs(t, err, context.Canceled)

	var readers sync.WaitGroup
	pages := make([]*story.Page, 4)
	for i := range pages {
		readers.Go(func() { pages[i], _ = s.Page(t.Context()) })
	}
	readers.Wait()
	assert.EqualValues(t, "<p>Some <em>words</em></p>", pages[0].Body)
	assert.Same(t, pages[0], pages[3])
}

func TestMarkdownsLimitIsTheDocuments(t *testing.T) {
	t.Parallel()
	part := fmt.Sprintf(`{"body":%q}`, strings.Repeat("*a* b\n\n", 20_000))
	page := pageOf(t, read(t, `"parts":[`+strings.Repeat(part+",", 7)+part+`]`))
	assert.Contains(t, page.Parts[0].Body[:20], "<em>a</em>")
	assert.Contains(t, page.Parts[7].Body[:20], "*a* b")
	assert.Len(t, page.Problems, 1)
}

func TestNoUnpublishedBlockHidesAtTheEndOfALongList(t *testing.T) {
	t.Parallel()
	public := story.Public(doc(t, `"blocks":{"body":[`+strings.Repeat("{},", 30_000)+`{"published":false,"bodyHtml":"secret"}]}`))
	assert.NotContains(t, string(public.Raw), "secret")
}

// Any value may stand under any name that a reader knows.
func TestNoShapeBreaksAReader(t *testing.T) {
	t.Parallel()
	names := strings.Fields(
		`details links parent body parts blocks main elements assets type imageTypeData listTypeData items atoms data fields tags ` +
			`members embeds mainImage
		content_id id title url attachments content content_type metadata redirects routes published dataSource options next_node ` +
			`image recipes leadImages steps`)
	scalars := []string{`null`, `false`, `-1`, `""`, `"#2"`, `"image"`, `"<b>a<script>"`, `"[Contact:#2] {{embed:content_block:#2/a}}"`,
		`"javascript:x"`, `"2026-01-01"`, `"/a"`}
	random := rand.New(rand.NewPCG(1, 2))
	var members func(depth int) string
	members = func(depth int) string {
		var written []string
		for _, i := range random.Perm(len(names))[:depth*3] {
			value := scalars[random.IntN(len(scalars))]
			if random.IntN(3) > 0 {
				value = "{" + members(depth-1) + "}"
			}
			if random.IntN(3) == 0 {
				value = "[" + value + "]"
			}
			written = append(written, `"`+names[i]+`":`+value)
		}
		return strings.Join(written, ",")
	}
	for i := range 450 {
		s := read(t, []string{``, `"schema_name":"a",`, `"webTitle":"a",`}[i%3]+members(4), resolved(2, members(3)))
		story.Declared(s.Content, nil, true)
		s.Names()
		page := pageOf(t, s)
		require.NotRegexp(t, `<script|="javascript`, fmt.Sprint(page.Body, page.Details, page.Lead, page.Notices, page.Parts))
	}
}

// BenchmarkArticle reads 10 KB of HTML in each format: for the core, for a list, and for its page.
func BenchmarkArticle(b *testing.B) {
	body := fmt.Sprintf("%q",
		strings.Repeat(`<p>`+strings.Repeat("The tide turned at noon. ", 16)+`<a href="https://example.com/more">More</a>.</p>`, 22))
	for name, members := range map[string]string{
		"ft": `"uuid":"#1","title":"Tides","publishedDate":"2026-01-01T00:00:00Z","bodyXML":` + body,
		"govuk": item + `"base_path":"/tides","first_published_at":"2026-01-01T00:00:00Z","links":{"parent":["#2"]},"details":{"body":` +
			body + `}`,
		"guardian": report +
			`"webPublicationDate":"2026-01-01T00:00:00Z","fields":{"trailText":"Tides"},"blocks":{"body":[{"published":true,"bodyHtml":` +
			body + `}]}`,
	} {
		message := &model.Message{UUID: id(1), Content: doc(b, members)}
		b.Run(name+"/core", func(b *testing.B) {
			for b.Loop() {
				_, _ = story.Identify(message.Content)
				story.Names(message.Content, message.UUID)
				story.Release(message.Content, story.Published(message.Content))
				story.Declared(story.Public(message.Content), nil, true)
			}
		})
		b.Run(name+"/list", func(b *testing.B) {
			for b.Loop() {
				story.Of(message)
			}
		})
		b.Run(name+"/page", func(b *testing.B) {
			for b.Loop() {
				pageOf(b, story.Of(message))
			}
		})
	}
}
