package pages

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/site"
)

// page is what the store holds at a path. Its JSON is that of /api/pages and of page.schema.json.
type page struct {
	BasePath  string         `json:"basePath"`
	UUID      model.UUID     `json:"uuid"`
	Type      string         `json:"type"`
	Title     string         `json:"title"`
	HTML      string         `json:"html"`
	Analytics jsontext.Value `json:"analytics"`
	Version   int64          `json:"version"`

	slug, description, language string
	card                        card
	// unlisted keeps the page out of the sitemap and the latest stories, and withdrawn only out of the latest stories.
	unlisted, withdrawn bool
	// listing and lists are set once the page's lists are filled in. lists is the digest of their entries.
	listing listing
	lists   model.Digest
}

// analytics is the "analytics" member of a page that this service renders. An outside presenter's page may have more members.
type analytics struct {
	Type          string   `json:"type"`
	Section       string   `json:"section"`
	Tags          []string `json:"tags"`
	PublishedDate string   `json:"publishedDate,omitempty"`
	LastModified  string   `json:"lastModified,omitempty"`
}

func (p *page) encode() ([]byte, error) { return json.Marshal(p, jsontext.AllowInvalidUTF8(true)) }

// packed lists the members that have no column. Only the last may hold a NUL.
func (p *page) packed(analytics *string) []*string {
	return []*string{&p.Type, &p.Title, &p.description, &p.language, analytics, &p.HTML}
}

// pack joins and compresses the members that have no column, so that serving a page needs no JSON decoding, which would cost more than the
// query. The digest covers all that the page and its card show, except the version.
func (p *page) pack() ([]byte, model.Digest) {
	joined := buffers.Get(len(p.HTML) + len(p.Analytics) + 1<<10)
	defer func() { buffers.Put(joined) }()
	for _, member := range p.packed(new(string(p.Analytics))) {
		joined = append(append(joined, *member...), 0)
	}
	digest := model.DigestOf(joined, []byte(p.card.Byline), []byte(p.card.Image), []byte(p.card.ImageAlt),
		fmt.Append(nil, p.card.NoIndex, p.unlisted, p.withdrawn))
	return buffers.Compress(joined[:len(joined)-1]), digest
}

func (p *page) unpack(data []byte) error {
	joined, err := s2.Decode(nil, data)
	var analytics string
	members := p.packed(&analytics)
	values := bytes.SplitN(joined, []byte{0}, len(members))
	if err != nil || len(values) != len(members) {
		return errors.Join(errors.New("a stored page is damaged"), err)
	}
	for i, member := range members {
		*member = string(values[i])
	}
	p.Analytics = jsontext.Value(analytics)
	return nil
}

var wholeDocument = regexp.MustCompile(`(?i)^\s*<(!doctype|html)[\s>]`)

// document puts the page into the site's frame, unless its presenter has written a frame of its own.
func (p *page) document(frame site.Frame) ([]byte, error) {
	if p.slug == printSlug {
		return p.framed(frame, site.Page{NoIndex: true})
	}
	return p.framed(frame, site.Page{
		URL: site.DocumentURL(p.BasePath), Image: p.card.Image, ImageAlt: p.card.ImageAlt, NoIndex: p.card.NoIndex,
		Article: &site.Article{Byline: p.card.Byline, Section: p.card.Section, Published: p.card.Published, Modified: p.card.Modified},
	})
}

// notice is document for the explanation of a page that has gone.
func (p *page) notice(frame site.Frame) ([]byte, error) {
	return p.framed(frame, site.Page{NoIndex: true})
}

func (p *page) framed(frame site.Frame, head site.Page) ([]byte, error) {
	if wholeDocument.MatchString(strings.TrimPrefix(p.HTML, "\uFEFF")) {
		return []byte(frame.Relink(p.HTML)), nil
	}
	head.Title = p.Title
	head.Description = p.description
	head.Language = p.language
	head.Direction = story.Direction(p.language)
	head.CSS = stylesheet
	head.Body = template.HTML(p.HTML) //nolint:gosec // It is a presenter's, never an editor's.
	return frame.Render(head)
}
