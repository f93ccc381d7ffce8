package pages

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxImageBytes is the longest address of a picture that a card takes.
const maxImageBytes = 2 << 10

// card is what a list, or a link that is shared, shows of a page. It is stored as JSON, and is small whatever the page's size.
type card struct {
	// Version is the page's version. It shows a stale card, since the first release writes pages without touching their cards.
	Version    int64     `json:"version"`
	Title      string    `json:"title"`
	Standfirst string    `json:"standfirst,omitempty"`
	Byline     string    `json:"byline,omitempty"`
	Section    string    `json:"section,omitempty"`
	Image      string    `json:"image,omitempty"`
	ImageAlt   string    `json:"imageAlt,omitempty"`
	Published  time.Time `json:"published,omitzero"`
	Modified   time.Time `json:"modified,omitzero"`
	NoIndex    bool      `json:"noIndex,omitzero"`
}

func short(text string) string { return fmt.Sprintf("%.300s", text) }

func cardOf(v *View) card {
	c := card{
		Version: v.Version, Title: short(v.Title), Standfirst: short(v.Standfirst), Byline: short(v.Byline), Section: short(v.Section),
		Published: v.Published, Modified: v.Modified, NoIndex: v.story.NoIndex(),
	}
	if len(v.Image.URL) <= maxImageBytes {
		c.Image = v.Image.URL
		c.ImageAlt = short(v.Image.Alt)
	}
	return c
}

// outsideCard takes what it can from an outside presenter's analytics.
func outsideCard(p page) card {
	var given analytics
	_ = json.Unmarshal(p.Analytics, &given) // The schema has checked it.
	c := card{Version: p.Version, Title: short(p.Title), Section: short(given.Section)}
	c.Published, _ = time.Parse(time.RFC3339, given.PublishedDate) // A time that cannot be read is left out.
	c.Modified, _ = time.Parse(time.RFC3339, given.LastModified)
	return c
}

// encode returns the card as JSON, or "" if it has a time that JSON cannot hold.
func (c card) encode() string {
	encoded, err := json.Marshal(c, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return ""
	}
	return string(encoded)
}

// decodeCard returns the zero card unless the encoded card belongs to the page's version.
func decodeCard(encoded string, version int64) (c card) {
	if json.Unmarshal([]byte(encoded), &c) != nil || c.Version != version {
		return card{}
	}
	return c
}
