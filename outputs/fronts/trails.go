package fronts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/rawjson"
)

// collectionFile leaves its trails unread, so that a bad one costs only itself. Draft is nil where it is absent.
type collectionFile struct {
	Live   []jsontext.Value `json:"live"`
	Draft  []jsontext.Value `json:"draft,omitzero"`
	Treats []jsontext.Value `json:"treats"`
	// These take the place of the config's.
	DisplayName       optional `json:"displayName,omitzero"`
	Href              optional `json:"href,omitzero"`
	TargetedTerritory optional `json:"targetedTerritory,omitzero"`
}

func (c collectionFile) trails(s stage) (member string, trails []jsontext.Value) {
	if s == draft && c.Draft != nil {
		return "draft", c.Draft
	}
	return "live", c.Live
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
		AtomID           optional         `json:"atomId"`
		IsBreaking       optional         `json:"isBreaking"`
		ExcludeFromRSS   optional         `json:"excludeFromRss"`
		// BoostLevel is newer than IsBoosted, and ImageAdjust older than both that and ImageHide.
		BoostLevel  optional `json:"boostLevel"`
		ImageAdjust optional `json:"imageAdjust"`
	} `json:"meta"`

	unreadable error
}

// optional is a string or a flag, as text. A value of another kind is "", and does not cost its trail or its file.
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
func checkCollection(data []byte) error {
	var file collectionFile
	if err := decodeObject(data, "", &file); err != nil {
		return err
	}
	return cmp.Or(checkTrails("/live", file.Live, true), checkTrails("/draft", file.Draft, true), checkTrails("/treats", file.Treats, true))
}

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
