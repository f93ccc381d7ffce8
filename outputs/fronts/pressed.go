package fronts

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
)

// pressedFront is a pressed file.
type pressedFront struct {
	ID      string `json:"id"`
	SEOData struct {
		ID          string `json:"id"`
		WebTitle    string `json:"webTitle"`
		Title       string `json:"title"`
		Description string `json:"description"`
	} `json:"seoData"`
	FrontProperties jsontext.Value      `json:"frontProperties"`
	Collections     []pressedCollection `json:"collections"`
	// Sections are the other fronts, which only the home page lists.
	Sections []section `json:"sections,omitempty"`
	// Removed marks a file that stands in for a deleted one: see Output.prepare.
	Removed bool `json:"removed,omitzero"`
	// WrittenAt makes each write's ETag new, so a late writer's condition cannot come true again.
	WrittenAt time.Time `json:"writtenAt,omitzero"`
}

type section struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

type pressedCollection struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName"`
	// Href is set where the collection's file has one, in place of the config's.
	Href string `json:"href,omitempty"`
	// URL is where the heading leads. It is "" where the href is dead.
	URL            string         `json:"url,omitempty"`
	CollectionType string         `json:"collectionType"`
	Config         jsontext.Value `json:"config"`
	Curated        []card         `json:"curated"`
	Backfill       []card         `json:"backfill"`
	Treats         []card         `json:"treats"`
}

// The types of card.
const (
	curatedContent = "CuratedContent"
	linkSnap       = "LinkSnap"
	latestSnap     = "LatestSnap"
)

type card struct {
	Type              string     `json:"type"`
	UUID              model.UUID `json:"uuid,omitempty"`
	Header            cardHeader `json:"header"`
	Card              cardBody   `json:"card"`
	Embed             *snapEmbed `json:"embed,omitzero"`
	SupportingContent []card     `json:"supportingContent"`
}

type cardHeader struct {
	Headline string `json:"headline"`
	URL      string `json:"url"`
	Kicker   string `json:"kicker"`
}

type cardBody struct {
	// TrailText is plain. TrailHTML is the same with its formatting, where it has any.
	TrailText string `json:"trailText"`
	TrailHTML string `json:"trailTextHtml,omitempty"`
	Byline    string `json:"byline"`
	Image     string `json:"image"`
	// ImageReplaced is set where Image is the editor's, and not the story's.
	ImageReplaced bool  `json:"imageReplaced,omitzero"`
	Group         group `json:"group"`
	IsBoosted     bool  `json:"isBoosted,omitzero"`
	// Sponsor is the label of a story that someone has paid for.
	Sponsor   string    `json:"sponsor,omitempty"`
	Published time.Time `json:"webPublicationDate,omitzero"`
	Updated   time.Time `json:"lastModified,omitzero"`
	// Withdrawn is set for a story whose page says that it is no longer current.
	Withdrawn      bool `json:"withdrawn,omitzero"`
	ExcludeFromRSS bool `json:"excludeFromRss,omitzero"`
}

// stories lists the documents that cards and their supporting links show.
func stories(cards ...card) (ids []model.UUID) {
	for _, c := range cards {
		if c.UUID != "" {
			ids = append(ids, c.UUID)
		}
		ids = append(ids, stories(c.SupportingContent...)...)
	}
	return ids
}

func (f *pressedFront) stories() (ids []model.UUID) {
	for _, c := range f.Collections {
		ids = append(ids, stories(slices.Concat(c.Curated, c.Backfill, c.Treats)...)...)
	}
	return ids
}

// lacksSectionOf reports whether an earlier pressing linked to a front that this pressing does not.
func (f *pressedFront) lacksSectionOf(earlier *pressedFront) bool {
	kept := map[string]bool{}
	for _, s := range f.Sections {
		kept[s.URL] = true
	}
	return slices.ContainsFunc(earlier.Sections, func(s section) bool { return !kept[s.URL] })
}

// lacksEmbedOf reports whether an earlier pressing had an embed that this pressing does not.
func (f *pressedFront) lacksEmbedOf(earlier *pressedFront) bool {
	kept := map[string]bool{}
	for _, embed := range f.embeds() {
		kept[embed.URL] = true
	}
	return slices.ContainsFunc(earlier.embeds(), func(embed *snapEmbed) bool { return !kept[embed.URL] })
}

func (f *pressedFront) embeds() (embeds []*snapEmbed) {
	for _, collection := range f.Collections {
		for _, c := range slices.Concat(collection.Curated, collection.Backfill) {
			if c.Embed != nil {
				embeds = append(embeds, c.Embed)
			}
		}
	}
	return embeds
}

// embeddedHTML is what the front has from an address, or "".
func (f *pressedFront) embeddedHTML(address string) string {
	for _, embed := range f.embeds() {
		if embed.URL == address && embed.HTML != "" {
			return embed.HTML
		}
	}
	return ""
}

func (f *pressedFront) hidden() bool {
	var properties frontConfig
	return json.Unmarshal(f.FrontProperties, &properties) != nil || properties.IsHidden
}
