package fronts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// collectionFile is a collection's file. Its trails stay encoded, so that a bad trail spoils only itself. Draft is nil if it is absent.
type collectionFile struct {
	Live   []jsontext.Value `json:"live"`
	Draft  []jsontext.Value `json:"draft,omitzero"`
	Treats []jsontext.Value `json:"treats"`
	// These members override the config's.
	DisplayName       optional `json:"displayName,omitzero"`
	Href              optional `json:"href,omitzero"`
	TargetedTerritory optional `json:"targetedTerritory,omitzero"`
}

// role is how a list of trails is used: how many cards it gives, and whether the cards have supporting links.
type role struct {
	most       int
	supporting bool
}

var (
	asCards      = role{maxCards, true}
	asTreats     = role{maxCards, false}
	asSupporting = role{maxSupporting, false}
	// asBackfill is cut to size once the repeats are out.
	asBackfill = role{maxTrails, true}
)

// trailList has the first trails of a list, and counts the rest.
type trailList struct {
	trails []trail
	unread int
}

// decode reads ten times as many trails as there is room for, since some may have no story to show.
func (as role) decode(raws []jsontext.Value) trailList {
	trails := make([]trail, min(len(raws), maxTrails, 10*as.most))
	for i := range trails {
		t := &trails[i]
		t.unreadable = decodeObject(raws[i], "", t)
		if t.unreadable != nil {
			*t = trail{ID: t.ID, unreadable: t.unreadable}
			continue
		}
		if t.snapType() == "" {
			t.storyName = model.CleanName(t.ID)
		}
		if as.supporting {
			t.supporting = asSupporting.decode(t.Meta.Supporting)
		}
	}
	return trailList{trails, len(raws) - len(trails)}
}

// storyNames lists the names of the trails' stories, including those of supporting links.
func (l trailList) storyNames() (names []string) {
	for i := range l.trails {
		if l.trails[i].storyName != "" {
			names = append(names, l.trails[i].storyName)
		}
		names = append(names, l.trails[i].supporting.storyNames()...)
	}
	return names
}

type trail struct {
	ID   string `json:"id"`
	Meta struct {
		Headline         string           `json:"headline"`
		TrailText        string           `json:"trailText"`
		Byline           string           `json:"byline"`
		Href             string           `json:"href"`
		ImageSrc         string           `json:"imageSrc"`
		ImageReplace     bool             `json:"imageReplace"`
		ImageHide        bool             `json:"imageHide"`
		CustomKicker     string           `json:"customKicker"`
		ShowKickerCustom bool             `json:"showKickerCustom"`
		IsBoosted        bool             `json:"isBoosted"`
		Group            group            `json:"group"`
		Supporting       []jsontext.Value `json:"supporting"`
		SnapType         string           `json:"snapType"`
		SnapURI          string           `json:"snapUri"`
		SnapHeight       jsontext.Value   `json:"snapHeight"`
		AtomID           optional         `json:"atomId"`
		IsBreaking       optional         `json:"isBreaking"`
		ExcludeFromRSS   optional         `json:"excludeFromRss"`
		// BoostLevel is newer than IsBoosted, and ImageAdjust older than both that and ImageHide.
		BoostLevel  optional `json:"boostLevel"`
		ImageAdjust optional `json:"imageAdjust"`
	} `json:"meta"`

	// storyName is the clean id. It is "" for a snap, and for a trail that cannot be read.
	storyName  string
	supporting trailList
	unreadable error
}

func (t trail) snapType() string { return strings.ToLower(text(t.Meta.SnapType)) }

// optional is a string or a flag, as text. A value of another kind reads as "", and does not make its trail or its file unreadable.
type optional string

func (o *optional) UnmarshalJSON(data []byte) error {
	*o = optional(text(rawjson.Text(data)))
	if string(data) == "true" {
		*o = "true"
	}
	return nil
}

func (o optional) is(words ...string) bool { return slices.Contains(words, strings.ToLower(string(o))) }

// group is a story's size, from standard to huge. It is written as a string, and also read as a number.
type group int

const (
	standard group = iota
	big
	veryBig
	huge
)

func (g group) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `"%d"`, g), nil }

// UnmarshalJSON takes any group that it does not know as standard.
func (g *group) UnmarshalJSON(data []byte) error {
	*g = group(max(0, slices.Index([]string{"0", "1", "2", "3"}, strings.Trim(string(data), `" `))))
	return nil
}

// checkCollection is stricter than pressing: it refuses a file with any trail that cannot be read.
func checkCollection(data []byte) (file collectionFile, err error) {
	if err := decodeObject(data, "", &file); err != nil {
		return file, err
	}
	liveErr, draftErr := checkTrails("/live", file.Live, true), checkTrails("/draft", file.Draft, true)
	return file, cmp.Or(liveErr, draftErr, checkTrails("/treats", file.Treats, true))
}

// checkTrails returns an error for the first trail that cannot be read. With withSupporting, it also checks each trail's supporting trails.
func checkTrails(list jsontext.Pointer, trails []jsontext.Value, withSupporting bool) error {
	for i, raw := range trails {
		var t trail
		at := list.AppendToken(fmt.Sprint(i))
		err := decodeObject(raw, at, &t)
		if err == nil && withSupporting {
			err = checkTrails(at+"/meta/supporting", t.Meta.Supporting, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
