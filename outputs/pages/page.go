package pages

import (
	"bytes"
	"errors"
	"html/template"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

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
}

// analytics is that of a page made here. An outside presenter's may have more.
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

// pack joins and compresses. Serving a page then needs no JSON decoding, which would cost more than the look-up.
func (p *page) pack() []byte {
	var joined []byte
	for _, member := range p.packed(new(string(p.Analytics))) {
		joined = append(append(joined, *member...), 0)
	}
	return s2.Encode(nil, joined[:len(joined)-1])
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
	if wholeDocument.MatchString(strings.TrimPrefix(p.HTML, "\uFEFF")) {
		return []byte(p.HTML), nil
	}
	return frame.Render(site.Page{
		Title: p.Title, Description: p.description, Language: p.language, Direction: story.Direction(p.language),
		CSS: template.CSS(stylesheet), Body: template.HTML(p.HTML), //nolint:gosec // Both are a presenter's, never an editor's.
	})
}
