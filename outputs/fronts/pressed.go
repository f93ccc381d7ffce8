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
	// Removed marks a file that stands in for a deleted one: see publish.
	Removed bool `json:"removed,omitzero"`
	// WrittenAt makes each write's ETag new, so a late writer's condition cannot come true again.
	WrittenAt time.Time `json:"writtenAt,omitzero"`
}

type pressedCollection struct {
	ID             string         `json:"id"`
	DisplayName    string         `json:"displayName"`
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
	SupportingContent []card     `json:"supportingContent"`
}

type cardHeader struct {
	Headline string `json:"headline"`
	URL      string `json:"url"`
	Kicker   string `json:"kicker"`
}

type cardBody struct {
	TrailText string `json:"trailText"`
	Byline    string `json:"byline"`
	Image     string `json:"image"`
	Group     group  `json:"group"`
	IsBoosted bool   `json:"isBoosted,omitzero"`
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

func (f *pressedFront) hidden() bool {
	var properties frontConfig
	return json.Unmarshal(f.FrontProperties, &properties) != nil || properties.IsHidden
}
