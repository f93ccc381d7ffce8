package story

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// maxShapeDepth is deeper than any element nests.
const maxShapeDepth = 6

var (
	headingName = regexp.MustCompile(`(?i)(heading|title)$`)
	// wordsName matches the members whose value is for readers even if it is one word.
	wordsName = regexp.MustCompile(`(?i)(name|value|text|label|price|retailer)$`)
)

// byShape is the fallback for an element of an unknown kind that has no media, such as a product's review. It writes the texts, pictures,
// links and elements within the element, in order.
func (b guardianBody) byShape(m members) {
	b.depth++
	for i := 0; i < min(len(m.Object), maxElements) && b.depth <= maxShapeDepth; i++ {
		b.Charge(len(m.Object[i].Value))
		for _, value := range listOf(m.Object[i].Value) {
			if b.Stopped() {
				return
			}
			b.shaped(rawjson.Text(m.Object[i].Name), value)
		}
	}
}

func (b guardianBody) shaped(name string, value jsontext.Value) {
	text, m := strings.TrimSpace(bodyOf(value)), membersOf(value)
	switch {
	case m.has("file"):
		b.picture(Picture{m.line("file"), m.line("alt"), m.plain("caption"), m.line("credit")})
	case m.has("type") && elementsOf([]members{m})[0].Object != nil:
		b.elements(elementsOf([]members{m}))
	case m.has("url"):
		b.In("p", func() {
			b.Link(m.line("url"), joined(" · ", m.lines("title", "text", "label", "price", "retailer")...))
		})
		b.prose(m.text("description"))
	case m.has("name") && m.has("value"):
		b.Put("p", m.line("name")+": "+m.code("value"))
	case m.Object != nil:
		b.byShape(m)
	case text == "" || markup.IsAddress(text) && !strings.Contains(text, " "):
	case headingName.MatchString(name):
		b.Put("h3", plain(text))
	case strings.Contains(text, " ") || wordsName.MatchString(name):
		b.prose(text)
	}
}
