package site

import (
	"cmp"
	"encoding/xml"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// FeedType is the Content-Type of an Atom feed.
const FeedType = "application/atom+xml; charset=utf-8"

// ErrNoFeeds answers for every feed while there is no SITE_URL, since a feed's links must be whole.
var ErrNoFeeds = web.Errorf(http.StatusNotFound, "there are no feeds, since SITE_URL is not set")

// Feed is a list of stories. URL is the feed's route, and PageURL the route of the same list as a page.
type Feed struct {
	// Title is "" for the feed of the whole site.
	Title, Description string
	URL, PageURL       string
	Entries            []FeedEntry
}

// FeedEntry is one story of a feed. It has no UUID if it is a link to another site.
type FeedEntry struct {
	Teaser
	UUID    model.UUID
	Updated time.Time
	// Sponsor is the label of a story that someone has paid for.
	Sponsor string
}

// atomFeed is a document of RFC 4287.
type atomFeed struct {
	XMLName  xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID       string      `xml:"id"`
	Title    string      `xml:"title"`
	Subtitle string      `xml:"subtitle,omitempty"`
	Updated  time.Time   `xml:"updated"`
	Author   atomPerson  `xml:"author"`
	Links    []atomLink  `xml:"link"`
	Entries  []atomEntry `xml:"entry"`
}

type atomEntry struct {
	ID        string      `xml:"id"`
	Title     string      `xml:"title"`
	Links     []atomLink  `xml:"link"`
	Published string      `xml:"published,omitempty"`
	Updated   time.Time   `xml:"updated"`
	Author    *atomPerson `xml:"author"`
	Summary   string      `xml:"summary,omitempty"`
}

type atomPerson struct {
	Name string `xml:"name"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

// RenderFeed returns an Atom document, which is the same for as long as its stories are. It needs an Origin.
func (f Frame) RenderFeed(feed Feed) ([]byte, error) {
	self, undated := f.Absolute(feed.URL), time.Unix(0, 0).UTC()
	document := atomFeed{
		ID: self, Title: f.Name, Subtitle: feed.Description, Updated: undated, Author: atomPerson{f.Name},
		Links: []atomLink{{"self", self}, {"alternate", f.Absolute(feed.PageURL)}},
	}
	if feed.Title != "" {
		document.Title = feed.Title + " | " + f.Name
	}
	for _, e := range feed.Entries {
		entry := f.atomEntry(e)
		entry.Updated = slices.MaxFunc([]time.Time{e.Updated, e.Published, undated}, time.Time.Compare).UTC().Truncate(time.Second)
		if entry.Updated.After(document.Updated) {
			document.Updated = entry.Updated
		}
		document.Entries = append(document.Entries, entry)
	}
	body, err := xml.Marshal(document)
	return append([]byte(xml.Header), body...), err
}

func (f Frame) atomEntry(e FeedEntry) atomEntry {
	address := f.Absolute(e.URL)
	entry := atomEntry{ID: address, Title: cmp.Or(e.Title, "Untitled"), Links: []atomLink{{"alternate", address}},
		Published: instant(e.Published), Summary: e.Standfirst}
	if e.UUID != "" {
		entry.ID = "urn:uuid:" + string(e.UUID)
	}
	if e.Image != "" {
		entry.Links = append(entry.Links, atomLink{"enclosure", f.Absolute(e.Image)})
	}
	if e.Byline != "" {
		entry.Author = &atomPerson{e.Byline}
	}
	if e.Sponsor != "" {
		entry.Summary = strings.TrimSpace(e.Sponsor + ". " + entry.Summary)
	}
	return entry
}
